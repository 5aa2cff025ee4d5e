"""From a folder of safetensors to weights in 8 bits, with a hash of all that was read."""

import functools
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.jit import kernel
from offcoder.kernels.memory import aligned_zeros, grown
from offcoder.networks.architecture import (
    Architecture,
    Unsupported,
    architecture_of,
    family_of,
    padded,
    rotary_table,
)
from offcoder.networks.families import Family
from offcoder.networks.matrices import in_a_head, matrices_of
from offcoder.networks.products import GROUP, GROUP_LANES, TILE, TILE_WORDS, new_inputs, put_rows
from offcoder.networks.state import MATRIX, Weights, output_matrix
from offcoder.networks.tensors import Tensors, as_floats
from offcoder.networks.vocabulary import Vocabulary
from offcoder.system import progress

NUMBERS_AT_ONCE = 1 << 17
SAMPLED_ROWS = 256
HASH_DIGITS = 32
UNUSED = "inv_freq", "masked_bias", "attn.bias", "attention.bias"
"""The ends of the names of tensors that only repeat what the configuration says."""


class Network(NamedTuple):
    weights: Weights
    vocabulary: Vocabulary
    hash: str
    was_untied: bool = False
    """Whether its configuration ties the head to the embedding, and it has another head."""
    commit: str | None = None
    """On the hub."""

    @property
    def architecture(self) -> Architecture:
        return self.weights.shape


def _layout(sizes: Architecture) -> np.ndarray:
    width = sizes.width
    layer = [(sizes.attending_width, width), (width, sizes.attended_width)]
    layer += [(sizes.up_width, width), (width, sizes.inner_width)]
    rows, columns = np.array(layer * sizes.layers + [(padded(sizes.tokens), width)] * 2).T
    matrices = np.zeros(len(rows), MATRIX)
    matrices["tiles"], matrices["groups"] = rows // TILE, columns // GROUP
    matrices["start"][1:] = (rows * columns // 4).cumsum()[:-1]
    matrices["first_scale"][1:] = rows.cumsum()[:-1]
    matrices[-1] = matrices[-1 - sizes.has_one_table]
    return matrices


def _norms(sizes: Architecture, family: Family, tensors: Tensors, kind: str) -> np.ndarray:
    names = [name.format(layer) for layer in range(sizes.layers) for name in family.norms]
    found = [tensors.take(f"{name}.{kind}", sizes.size) for name in [*names, family.last_norm]]
    return grown(np.array(list(map(as_floats, found))), len(found), sizes.width)


def _head_norms(sizes: Architecture, family: Family, tensors: Tensors) -> np.ndarray:
    names = [name.format(layer) for layer in range(sizes.layers) for name in family.head_norms]
    gains = np.zeros((len(names), sizes.head_width), np.float32)
    for row, name in zip(gains, names, strict=True):
        row[in_a_head(sizes)] = as_floats(tensors.take(f"{name}.weight", sizes.head_size))
    return gains


def _positions(sizes: Architecture, family: Family, tensors: Tensors) -> np.ndarray:
    if not family.positions:
        return np.zeros((0, sizes.width), np.float32)
    table = tensors.take(f"{family.positions}.weight", sizes.longest, sizes.size)
    return grown(as_floats(table), sizes.longest, sizes.width)


@kernel
def _absorb(rows: np.ndarray, norm: np.ndarray, biases: np.ndarray) -> None:
    """`norm` has a row to take from each, the gains and the shifts."""
    for i in range(len(rows)):
        for start in range(0, rows.shape[1], GROUP):
            row = vectors.load(rows[i], start, GROUP_LANES) - vectors.load(
                norm[0], start, GROUP_LANES
            )
            biases[i] += vectors.total(row * vectors.load(norm[2], start, GROUP_LANES))
            vectors.store(rows[i], start, row * vectors.load(norm[1], start, GROUP_LANES))


def _last_norm_for(head: np.ndarray, gains: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The last layer norm has a few huge gains, which would swamp the rounding of the head.

    So the head absorbs them. It also loses about its mean row, which changes no probability.
    """
    sample = as_floats(head[:: len(head) // SAMPLED_ROWS + 1])
    mean = grown(functools.reduce(np.add, sample) / np.float32(len(sample)), gains.shape[1])
    norm = np.array([mean, gains[-1], shifts[-1]])
    gains[-1], shifts[-1] = 1, 0
    return norm


def _weights(sizes: Architecture, family: Family, tensors: Tensors) -> Weights:
    matrices, spare = _layout(sizes), new_inputs(1)
    start, first_scale, count, groups = matrices[-1].tolist()
    tiles = aligned_zeros(start + count * groups * TILE_WORDS, np.int32)
    scales, biases = (aligned_zeros(first_scale + count * TILE, np.float32) for _ in range(2))
    shifts = np.zeros((0, sizes.width), np.float32)
    if sizes.has_layer_norm:
        gains, shifts = (_norms(sizes, family, tensors, kind) for kind in ("weight", "bias"))
    for number, matrix in enumerate(matrices_of(sizes, family, tensors)):
        start, first_scale, _, groups = matrices[number].tolist()
        biases[first_scale:][: len(matrix.biases)] = matrix.biases
        if absorbs := sizes.has_layer_norm and number == output_matrix(sizes):
            norm = _last_norm_for(matrix.weights, gains, shifts)
        rows_at_once = padded(NUMBERS_AT_ONCE // (groups * GROUP) + 1, TILE)
        for row in range(0, len(matrix.weights), rows_at_once):
            part = as_floats(matrix.weights[row : row + rows_at_once])
            part = grown(part, len(part), groups * GROUP)
            if absorbs:
                _absorb(part, norm, biases[first_scale + row :])
            words = tiles[start + row // TILE * groups * TILE_WORDS :]
            put_rows(part, words, scales[first_scale + row :], spare)
        progress.report("loading the network", number + 1, len(matrices))
    if not sizes.has_layer_norm:  # the hash takes these after the matrices
        gains = _norms(sizes, family, tensors, "weight")
    others = _head_norms(sizes, family, tensors), _positions(sizes, family, tensors)
    return Weights(
        sizes, matrices, tiles, scales, biases, gains, shifts, *others, rotary_table(sizes)
    )


def _has_its_own_head(family: Family, tensors: Tensors) -> bool:
    """For a network that is said to be tied. As in Transformers, the checkpoint decides."""
    names = f"{family.head}.weight", f"{family.embedding}.weight"
    head, embedding = map(tensors.unread.get, names)
    if head and not embedding:
        tensors.unread[names[1]] = tensors.unread.pop(names[0])
    if not (head and embedding):
        return False
    return not np.array_equal(as_floats(head.read()), as_floats(embedding.read()))


def load(folder: Path, may_untie: bool = True) -> Network:
    config = (folder / "config.json").read_bytes()
    sizes, tokenizer = architecture_of(json.loads(config)), (folder / "tokenizer.json").read_bytes()
    digest = hashlib.sha256(hashlib.sha256(config).digest() + hashlib.sha256(tokenizer).digest())
    family = family_of(json.loads(config))
    vocabulary = Vocabulary(tokenizer, sizes.tokens)
    tensors = Tensors(folder, digest, family.prefix)
    if unties := sizes.is_tied and may_untie and _has_its_own_head(family, tensors):
        sizes = sizes._replace(is_tied=False)
    weights = _weights(sizes._replace(symbols=len(vocabulary.pieces)), family, tensors)
    for name in tensors.unread:
        if name != f"{family.head}.weight" and not name.endswith(UNUSED):
            raise Unsupported(f"it has a tensor {name}, which {family.name} does not")
    return Network(weights, vocabulary, f"sha256-{digest.hexdigest()[:HASH_DIGITS]}", unties)
