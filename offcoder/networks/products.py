"""Products of matrices in 8 bits, whose bits depend on no CPU, thread or batch.

A matrix has a scale for each row, and is stored in *tiles* of 32 rows: for each word of four
columns, that word of every row. An input has a scale for each *group* of 64 numbers. The sum over a
group is an exact integer, and the groups are added as float32 in their order.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.dots import add_dots, excess
from offcoder.kernels.exact import rounded
from offcoder.kernels.jit import inline, kernel, outlined, uint64
from offcoder.kernels.machine import prefetch_far
from offcoder.kernels.memory import CACHE_LINE, aligned_zeros
from offcoder.kernels.vectors import Vector, convert, load, load_spread, store

GROUP, TILE, QUAD = 64, 32, 4
"""A tile meets a quad of inputs at a time."""
GROUP_WORDS = GROUP // 4
LINE_WORDS = CACHE_LINE // 4
TILE_WORDS = TILE * GROUP_WORDS
"""Of one tile, for each group."""
GROUP_LANES, TILE_LANES, QUAD_LANES = map(vectors.width, (GROUP, TILE, QUAD))
PRODUCT_LANES = vectors.width(QUAD * TILE)
LARGEST, FAINTEST = 127.0, 1e-20


class Inputs(NamedTuple):
    """Group `g` of input `i` has the place `(i // QUAD * groups + g) * QUAD + i % QUAD`."""

    bytes: np.ndarray
    words: np.ndarray
    """The same memory."""
    scales: np.ndarray
    first_sums: np.ndarray


def new_inputs(places: int) -> Inputs:
    octets = aligned_zeros(places * GROUP, np.int8)
    scales, first_sums = aligned_zeros(places, np.float32), aligned_zeros(places, np.int32)
    return Inputs(octets, octets.view(np.int32), scales, first_sums)


@inline
def place_of(row: int, group: int, groups: int) -> int:
    return ((row >> 2) * groups + group) * QUAD + (row & (QUAD - 1))


@inline
def largest_magnitude(values: Vector) -> float:
    return max(-vectors.least(vectors.minimum(values, 0 - values)), FAINTEST)


@inline
def put_group(inputs: Inputs, place: int, values: Vector) -> None:
    size = largest_magnitude(values)
    whole = rounded(values * (LARGEST / size))
    store(inputs.bytes, place * GROUP, convert(whole, np.int8))
    inputs.scales[uint64(place)] = size * (1 / LARGEST)
    inputs.first_sums[uint64(place)] = -excess() * vectors.total(whole)


@inline
def row_size(values: np.ndarray, start: int, groups: int) -> float:
    size = FAINTEST
    for group in range(groups):
        size = max(size, largest_magnitude(load(values, start + group * GROUP, GROUP_LANES)))
    return size


@outlined
def put_row(values: np.ndarray, groups: int, tiles: np.ndarray, first: int, spare: Inputs) -> float:
    """Write a row of a tile, whose first word is at `first`, and return its scale."""
    size = row_size(values, 0, groups)
    for group in range(groups):
        whole = rounded(load(values, group * GROUP, GROUP_LANES) * (LARGEST / size))
        store(spare.bytes, 0, convert(whole, np.int8))
        for k in range(GROUP_WORDS):
            tiles[uint64(first + group * TILE_WORDS + k * TILE)] = spare.words[k]
    return size * (1 / LARGEST)


@kernel
def put_rows(rows: np.ndarray, tiles: np.ndarray, scales: np.ndarray, spare: Inputs) -> None:
    groups = rows.shape[1] // GROUP
    for i in range(len(rows)):
        first = i // TILE * groups * TILE_WORDS + i % TILE
        scales[i] = put_row(rows[i], groups, tiles, first, spare)


@inline
def group_product(
    tiles: np.ndarray, start: int, inputs: Inputs, place: int, ahead: int, pace: int
) -> Vector:
    """A tile times a quad, over one group. Meanwhile words from `ahead` are fetched at `pace`."""
    sums = load_spread(inputs.first_sums, place, QUAD_LANES, TILE_LANES)
    for k in range(GROUP_WORDS):
        prefetch_far(tiles, ahead + k * pace)
        words = load(tiles, start + k * TILE, TILE_LANES)
        sums = add_dots(sums, words, inputs.words, place * GROUP_WORDS + k, GROUP_WORDS)
    return convert(sums, np.float32) * load_spread(inputs.scales, place, QUAD_LANES, TILE_LANES)
