"""From a folder of safetensors to weights in 8 bits, with a hash of all that was read."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from offcoder.kernels.memory import aligned_zeros, grown
from offcoder.networks.architecture import (
    Architecture,
    Unsupported,
    architecture_of,
    padded,
    rotary_table,
)
from offcoder.networks.products import GROUP, TILE, TILE_WORDS, new_inputs, put_rows
from offcoder.networks.state import MATRIX, Weights
from offcoder.networks.tensors import Tensors, as_floats
from offcoder.networks.vocabulary import Vocabulary
from offcoder.system import progress

ROWS_AT_ONCE = 4 * TILE
HASH_DIGITS = 32
HEAD, EMBEDDING = "lm_head.weight", "model.embed_tokens.weight"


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


def _matrices(sizes: Architecture, tensors: Tensors) -> Iterator[np.ndarray]:
    """In the order of `Weights.matrices`. Each half of a head is padded apart."""
    width, inner, half = sizes.size, sizes.inner_size, sizes.head_size // 2

    def by_heads(matrix: np.ndarray) -> np.ndarray:
        halves = matrix.reshape(-1, half, width)
        return grown(halves, len(halves), padded(2 * half) // 2, width).reshape(-1, width)

    for layer in range(sizes.layers):
        attention, mlp = f"model.layers.{layer}.self_attn", f"model.layers.{layer}.mlp"
        heads = {"q": sizes.heads, "k": sizes.key_heads, "v": sizes.key_heads}
        parts = [
            tensors.take(f"{attention}.{p}_proj", n * 2 * half, width) for p, n in heads.items()
        ]
        yield by_heads(np.concatenate(parts, casting="no"))
        attended = tensors.take(f"{attention}.o_proj", width, sizes.heads * 2 * half)
        yield by_heads(attended.T).T
        parts = [tensors.take(f"{mlp}.{part}_proj", inner, width) for part in ("gate", "up")]
        groups = [grown(part, padded(inner), width).reshape(-1, GROUP, width) for part in parts]
        yield np.concatenate(groups, axis=1, casting="no").reshape(-1, width)
        yield tensors.take(f"{mlp}.down_proj", width, inner)
    for name in ["model.embed_tokens"] if sizes.is_tied else ["lm_head", "model.embed_tokens"]:
        yield tensors.take(name, sizes.tokens, width)


def _layout(sizes: Architecture) -> np.ndarray:
    width, head, inner = sizes.width, sizes.head_width, sizes.inner_width
    layer = [((sizes.heads + 2 * sizes.key_heads) * head, width), (width, sizes.heads * head)]
    layer += [(2 * inner, width), (width, inner)]
    rows, columns = np.array(layer * sizes.layers + [(padded(sizes.tokens), width)] * 2).T
    matrices = np.zeros(len(rows), MATRIX)
    matrices["tiles"], matrices["groups"] = rows // TILE, columns // GROUP
    matrices["start"][1:] = (rows * columns // 4).cumsum()[:-1]
    matrices["first_scale"][1:] = rows.cumsum()[:-1]
    matrices[-1] = matrices[-1 - sizes.is_tied]
    return matrices


def _weights(sizes: Architecture, tensors: Tensors) -> Weights:
    matrices, spare = _layout(sizes), new_inputs(1)
    start, first_scale, count, groups = matrices[-1].tolist()
    tiles = aligned_zeros(start + count * groups * TILE_WORDS, np.int32)
    scales = aligned_zeros(first_scale + count * TILE, np.float32)
    for number, matrix in enumerate(_matrices(sizes, tensors)):
        start, first_scale, _, groups = matrices[number].tolist()
        for row in range(0, len(matrix), ROWS_AT_ONCE):
            part = as_floats(matrix[row : row + ROWS_AT_ONCE])
            words = tiles[start + row // TILE * groups * TILE_WORDS :]
            put_rows(
                grown(part, len(part), groups * GROUP), words, scales[first_scale + row :], spare
            )
        progress.report("loading the network", number + 1, len(matrices))
    kinds = "input_layernorm", "post_attention_layernorm"
    names = [f"model.layers.{layer}.{kind}" for layer in range(sizes.layers) for kind in kinds]
    norms = np.array([as_floats(tensors.take(name, sizes.size)) for name in [*names, "model.norm"]])
    return Weights(
        sizes, matrices, tiles, scales, grown(norms, len(norms), sizes.width), rotary_table(sizes)
    )


def _has_its_own_head(tensors: Tensors) -> bool:
    """For a network that is said to be tied. As in Transformers, the checkpoint decides."""
    head, embedding = tensors.unread.get(HEAD), tensors.unread.get(EMBEDDING)
    if head and not embedding:
        tensors.unread[EMBEDDING] = tensors.unread.pop(HEAD)
    if not (head and embedding):
        return False
    return not np.array_equal(as_floats(head.read()), as_floats(embedding.read()))


def load(folder: Path, may_untie: bool = True) -> Network:
    config = (folder / "config.json").read_bytes()
    sizes, tokenizer = architecture_of(json.loads(config)), (folder / "tokenizer.json").read_bytes()
    digest = hashlib.sha256(hashlib.sha256(config).digest() + hashlib.sha256(tokenizer).digest())
    vocabulary, tensors = Vocabulary(tokenizer, sizes.tokens), Tensors(folder, digest)
    if unties := sizes.is_tied and may_untie and _has_its_own_head(tensors):
        sizes = sizes._replace(is_tied=False)
    weights = _weights(sizes._replace(symbols=len(vocabulary.pieces)), tensors)
    for name in tensors.unread:
        if name != HEAD and not name.endswith("inv_freq"):
            raise Unsupported(f"it has a tensor {name}, which Llama does not")
    return Network(weights, vocabulary, f"sha256-{digest.hexdigest()[:HASH_DIGITS]}", unties)
