"""What the network's kernels read and write."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.memory import aligned_zeros
from offcoder.models.lm.products import GROUP, QUAD, TILE, TILE_WORDS, Inputs, new_inputs

MATRIX = np.dtype([(field, np.int64) for field in ("start", "first_scale", "tiles", "groups")])
QUERIES_KEYS_VALUES, ATTENDED, GATE_AND_UP, DOWN, MATRICES_IN_A_LAYER = range(5)
PAGE = GROUP
"""The positions whose values make one group."""
MOST_ROWS = PAGE
RESIDUES, FINE_RESIDUES = 16**2, 16**3


class Shape(NamedTuple):
    """Every width is padded with zeros to whole groups."""

    layers: int
    width: int
    heads: int
    key_heads: int
    head_width: int
    inner_width: int
    tokens: int
    symbols: int
    """The tokens, and then a symbol for each byte that has no token."""
    true_width: int
    epsilon: float
    attention_scale: float

    @property
    def attending_width(self) -> int:
        """Of the queries, keys and values."""
        return (self.heads + 2 * self.key_heads) * self.head_width

    @property
    def row_width(self) -> int:
        return -(-self.symbols // RESIDUES) * RESIDUES


class Weights(NamedTuple):
    shape: Shape
    matrices: np.ndarray
    """Those of each layer, then the output's, then the embedding."""
    tiles: np.ndarray
    scales: np.ndarray
    norms: np.ndarray
    turns: np.ndarray
    """For each pair of a head, the cosine and sine of one position's angle."""


class Past(NamedTuple):
    """For each layer, key head and stream: a ring of pages of keys, then one of values."""

    streams: int
    pages: int
    tiles: np.ndarray
    bytes: np.ndarray
    """The same memory."""
    scales: np.ndarray
    firsts: np.ndarray
    """The key and value of the first token, which stays in sight for ever."""


def new_past(shape: Shape, streams: int, pages: int) -> Past:
    heads = streams * shape.layers * shape.key_heads
    tiles = aligned_zeros(heads * 2 * pages * shape.head_width // TILE * TILE_WORDS, np.int32)
    return Past(
        streams,
        pages,
        tiles,
        tiles.view(np.int8),
        aligned_zeros(heads * 2 * pages * PAGE, np.float32),
        aligned_zeros(heads * 2 * shape.head_width, np.float32),
    )


class Batch(NamedTuple):
    """Each row is a token at some position of some stream."""

    tokens: np.ndarray
    streams: np.ndarray
    positions: np.ndarray
    rotations: np.ndarray
    """For each row: by its position, and by its distance from the first token."""
    states: np.ndarray
    products: np.ndarray
    inputs: Inputs
    inner: Inputs
    masses: np.ndarray
    fine_residues: np.ndarray
    residues: np.ndarray
    """The sums of the masses whose symbols end in the same three digits, and in the same two."""


def _floats(rows: int, *shape: int) -> np.ndarray:
    return aligned_zeros(rows * int(np.prod(shape)), np.float32).reshape(rows, *shape)


def new_batch(shape: Shape) -> Batch:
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
        masses=_floats(MOST_ROWS, shape.row_width),
        fine_residues=_floats(MOST_ROWS, FINE_RESIDUES),
        residues=_floats(MOST_ROWS, RESIDUES),
    )


class Scratch(NamedTuple):
    """One thread's own."""

    tile: np.ndarray
    heads: np.ndarray
    scores: np.ndarray
    inputs: Inputs
    first_weights: np.ndarray
    units: np.ndarray


def new_scratch(shape: Shape, pages: int) -> Scratch:
    inputs = new_inputs(QUAD * max(pages, shape.head_width // GROUP))
    heads, scores = _floats(QUAD, shape.head_width), _floats(QUAD, pages * PAGE)
    return Scratch(_floats(QUAD, TILE), heads, scores, inputs, *_floats(2, 4 * QUAD))
