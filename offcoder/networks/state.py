"""What the network's kernels read and write."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline
from offcoder.kernels.memory import aligned_zeros
from offcoder.networks.architecture import Architecture, padded
from offcoder.networks.products import GROUP, QUAD, TILE, Inputs, new_inputs

MATRIX = np.dtype([(field, np.int64) for field in ("start", "first_scale", "tiles", "groups")])
QUERIES_KEYS_VALUES, ATTENDED, UP, DOWN, MATRICES_IN_A_LAYER = range(5)
PAGE = GROUP
"""The positions whose values make one group."""
MOST_ROWS = PAGE
RESIDUES, FINE_RESIDUES = 16**2, 16**3
BANDS, BAND_BITS = 16, 4


class Weights(NamedTuple):
    shape: Architecture
    matrices: np.ndarray  # (4 * layers + 2,) of MATRIX
    """Where each lies: those of each layer, then the output's, then the embedding."""
    tiles: np.ndarray  # for each matrix (rows / TILE, columns / 4, TILE) words of 4 int8
    scales: np.ndarray  # for each matrix (rows,)
    biases: np.ndarray  # as the scales
    gains: np.ndarray  # (2 * layers + 1, width): of the norms
    shifts: np.ndarray  # the same, for layer norm
    head_gains: np.ndarray  # (2 * layers, head_width): of the norms of queries and keys, if any
    positions: np.ndarray  # (longest, width), if they are learnt
    rotary: np.ndarray  # (head_width / 2, 2)
    """For each pair of a head, the cosine and sine of one position's angle."""


class KeyValueCache(NamedTuple):
    """A *ring* is the pages of keys, or of values, of one layer, key head and stream.

    The arrays are flat. `rings` stands for (layers, key_heads, streams, 2), the keys first.
    """

    streams: int
    pages: int
    tiles: np.ndarray  # (rings, pages) matrices: keys (PAGE, head_width), values the reverse
    bytes: np.ndarray  # the same memory. Beside wide keys: (rings / 2, pages, PAGE, head_width)
    wide_keys: np.ndarray  # (rings / 2, pages, head_width, PAGE) of int16
    scales: np.ndarray  # (rings, pages, PAGE)
    firsts: np.ndarray  # (rings, head_width)
    """The key and value of the first token, which stays in sight for ever."""


@inline
def output_matrix(shape: Architecture) -> int:
    """The number of the output's matrix."""
    return shape.layers * MATRICES_IN_A_LAYER


def cache_bytes(shape: Architecture, streams: int, pages: int) -> int:
    each = (2 + shape.has_wide_keys) * shape.head_width + 8
    return streams * pages * PAGE * shape.layers * shape.key_heads * each


def new_cache(shape: Architecture, streams: int, pages: int) -> KeyValueCache:
    heads = streams * shape.layers * shape.key_heads
    numbers = heads * pages * PAGE * shape.head_width
    octets = aligned_zeros(numbers * (2 - shape.has_wide_keys), np.int8)
    return KeyValueCache(
        streams,
        pages,
        octets.view(np.int32),
        octets,
        aligned_zeros(numbers * shape.has_wide_keys, np.int16),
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
    normalized: np.ndarray  # (MOST_ROWS, width): the result of the latest norm
    products: np.ndarray  # (MOST_ROWS, widest): queries, keys and values; or gates and ups
    # Inputs of each width lie apart, since threads with other rows may be at other steps.
    inputs: Inputs  # (MOST_ROWS, width) in int8: `normalized`
    attended: Inputs  # (MOST_ROWS, attended_width) in int8: the heads' results
    inner: Inputs  # (MOST_ROWS, inner_width) in int8: what the down matrix multiplies
    masses: np.ndarray  # (MOST_ROWS, slots): logits, then their exp
    fine_residues: np.ndarray  # (MOST_ROWS, FINE_RESIDUES)
    residues: np.ndarray  # (MOST_ROWS, RESIDUES)
    """The sums of the masses whose symbols end in the same three digits, and in the same two."""


def slots_for(shape: Architecture) -> int:
    """The symbols and an escape, in bands of whole tiles."""
    return padded(shape.symbols + 1, BANDS * TILE)


def floats(rows: int, *shape: int) -> np.ndarray:
    return aligned_zeros(rows * int(np.prod(shape)), np.float32).reshape(rows, *shape)


def new_batch(shape: Architecture) -> Batch:
    widest = padded(max(shape.attending_width, shape.up_width))
    tokens, streams, positions = np.zeros((3, MOST_ROWS), np.int64)
    return Batch(
        tokens,
        streams,
        positions,
        rotations=floats(MOST_ROWS, 2, shape.head_width),
        states=floats(MOST_ROWS, shape.width),
        normalized=floats(MOST_ROWS, shape.width),
        products=floats(MOST_ROWS, widest),
        inputs=new_inputs(MOST_ROWS * shape.width // GROUP),
        attended=new_inputs(MOST_ROWS * shape.attended_width // GROUP),
        inner=new_inputs(MOST_ROWS * shape.inner_width // GROUP),
        masses=floats(MOST_ROWS, slots_for(shape)),
        fine_residues=floats(MOST_ROWS, FINE_RESIDUES),
        residues=floats(MOST_ROWS, RESIDUES),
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
    heads, scores = floats(QUAD, shape.head_width), floats(QUAD, pages * PAGE)
    return Scratch(floats(QUAD, TILE), heads, scores, inputs, *floats(2, 4 * QUAD))
