"""What the network's kernels read and write."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.memory import aligned_zeros
from offcoder.networks.architecture import Architecture
from offcoder.networks.products import GROUP, QUAD, TILE, TILE_WORDS, Inputs, new_inputs

MATRIX = np.dtype([(field, np.int64) for field in ("start", "first_scale", "tiles", "groups")])
QUERIES_KEYS_VALUES, ATTENDED, GATE_AND_UP, DOWN, MATRICES_IN_A_LAYER = range(5)
PAGE = GROUP
"""The positions whose values make one group."""
MOST_ROWS = PAGE
RESIDUES, FINE_RESIDUES = 16**2, 16**3


class Weights(NamedTuple):
    shape: Architecture
    matrices: np.ndarray  # (4 * layers + 2,) of MATRIX
    """Where each lies: those of each layer, then the output's, then the embedding."""
    tiles: np.ndarray  # for each matrix (rows / TILE, columns / 4, TILE) words of 4 int8
    scales: np.ndarray  # for each matrix (rows,)
    norms: np.ndarray  # (2 * layers + 1, width)
    rotary: np.ndarray  # (head_width / 2, 2)
    """For each pair of a head, the cosine and sine of one position's angle."""


class KeyValueCache(NamedTuple):
    """A *ring* is the pages of keys, or of values, of one layer, key head and stream.

    The arrays are flat. `rings` stands for (layers, key_heads, streams, 2), the keys first.
    """

    streams: int
    pages: int
    tiles: (
        np.ndarray
    )  # (rings, pages) matrices: PAGE keys by head_width, or head_width by PAGE values
    bytes: np.ndarray  # the same memory
    scales: np.ndarray  # (rings, pages, PAGE)
    firsts: np.ndarray  # (rings, head_width)
    """The key and value of the first token, which stays in sight for ever."""


def cache_bytes(shape: Architecture, streams: int, pages: int) -> int:
    return 2 * streams * pages * PAGE * shape.layers * shape.key_heads * (shape.head_width + 4)


def new_cache(shape: Architecture, streams: int, pages: int) -> KeyValueCache:
    heads = streams * shape.layers * shape.key_heads
    tiles = aligned_zeros(heads * 2 * pages * shape.head_width // TILE * TILE_WORDS, np.int32)
    return KeyValueCache(
        streams,
        pages,
        tiles,
        tiles.view(np.int8),
        aligned_zeros(heads * 2 * pages * PAGE, np.float32),
        aligned_zeros(heads * 2 * shape.head_width, np.float32),
    )


class Batch(NamedTuple):
    """Each row is a token at some position of some stream."""

    tokens: np.ndarray  # (MOST_ROWS,)
    streams: np.ndarray  # (MOST_ROWS,)
    positions: np.ndarray  # (MOST_ROWS,)
    rotations: np.ndarray  # (MOST_ROWS, 2, head_width)
    """For each row: by its position, and by its distance from the first token."""
    states: np.ndarray  # (MOST_ROWS, width): the residual stream
    products: np.ndarray  # (MOST_ROWS, widest): queries, keys and values; or gates and ups
    inputs: Inputs  # (MOST_ROWS, widest) in int8: what the next matrix multiplies
    inner: Inputs  # (MOST_ROWS, inner_width) in int8: what the down matrix multiplies
    masses: np.ndarray  # (MOST_ROWS, symbols rounded up to RESIDUES): logits, then their exp
    fine_residues: np.ndarray  # (MOST_ROWS, FINE_RESIDUES)
    residues: np.ndarray  # (MOST_ROWS, RESIDUES)
    """The sums of the masses whose symbols end in the same three digits, and in the same two."""


def _floats(rows: int, *shape: int) -> np.ndarray:
    return aligned_zeros(rows * int(np.prod(shape)), np.float32).reshape(rows, *shape)


def new_batch(shape: Architecture) -> Batch:
    widest = max(shape.attending_width, 2 * shape.inner_width, shape.width)
    tokens, streams, positions = np.zeros((3, MOST_ROWS), np.int64)
    return Batch(
        tokens,
        streams,
        positions,
        rotations=_floats(MOST_ROWS, 2, shape.head_width),
        states=_floats(MOST_ROWS, shape.width),
        products=_floats(MOST_ROWS, widest),
        inputs=new_inputs(MOST_ROWS * widest // GROUP),
        inner=new_inputs(MOST_ROWS * widest // GROUP),
        masses=_floats(MOST_ROWS, -(-shape.symbols // RESIDUES) * RESIDUES),
        fine_residues=_floats(MOST_ROWS, FINE_RESIDUES),
        residues=_floats(MOST_ROWS, RESIDUES),
    )


class Scratch(NamedTuple):
    """One thread's own."""

    tile: np.ndarray  # (QUAD, TILE): one product of a tile
    heads: np.ndarray  # (QUAD, head_width): queries, then what they have attended to
    scores: np.ndarray  # (QUAD, pages * PAGE)
    inputs: Inputs  # QUAD queries, or their attention weights, in int8
    first_weights: np.ndarray  # (QUAD,): the attention to the first token
    units: np.ndarray  # (QUAD,): 1 over the sum of the attention weights


def new_scratch(shape: Architecture, pages: int) -> Scratch:
    inputs = new_inputs(QUAD * max(pages, shape.head_width // GROUP))
    heads, scores = _floats(QUAD, shape.head_width), _floats(QUAD, pages * PAGE)
    return Scratch(_floats(QUAD, TILE), heads, scores, inputs, *_floats(2, 4 * QUAD))
