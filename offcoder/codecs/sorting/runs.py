"""The thorough form's long runs in a transform: the rest of each is coded as one number.

A run stops at the end of its section at the latest, and often just there. Any other length is its
number of bits, and then the bits after the first.
"""

import numpy as np

from offcoder.coder.interval import Coder, code_uniform, decoding
from offcoder.coder.lanes import COUNTED, EDGE_LANES, EDGES, OUTCOMES, code_lane
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import bit_length, count_ones
from offcoder.kernels.vectors import at_most, convert, lane, load, store

MOST_BITS, TO_THE_END = OUTCOMES - 2, OUTCOMES - 1
"""The outcome MOST_BITS stands for all longer numbers too."""
COMPARISONS, FIRST_MASS = 3, 0.25
SLACK = EDGES
"""The symbols past the end of a transform that may be read and written."""


FIRST_TALLIES = np.tile(
    np.arange(EDGES, dtype=np.float32) * FIRST_MASS, COMPARISONS * (MOST_BITS + 1)
)
"""By the bits of the room, and whether the symbol's count is below, at or above the room."""


@inline
def _length(transform: np.ndarray, row: int, room: int) -> int:
    symbol, length, same = transform[uint64(row - 1)], 0, EDGES
    while same == EDGES and length < room:
        equal = at_most(convert(load(transform, row + length, EDGE_LANES) ^ symbol, np.int32), 0)
        same = count_ones(equal & ~(equal + 1))
        length += same
    return min(length, room)


@inline
def code_run(
    coder: Coder,
    tallies: np.ndarray,
    shares: np.ndarray,
    transform: np.ndarray,
    row: int,
    room: int,
    count: int,
) -> int:
    """How often the symbol before `row` repeats, at most `room` times. -1 stands for damage."""
    length = 0 if decoding(coder) else _length(transform, row, room)
    comparison = int64(count >= room) + int64(count > room)
    start = (COMPARISONS * min(bit_length(room), MOST_BITS) + comparison) * EDGES
    below = load(tallies, start, EDGE_LANES)
    outcome = TO_THE_END if length == room else min(bit_length(length), MOST_BITS)
    outcome = code_lane(coder, outcome, below, lane(below, OUTCOMES), shares)
    store(tallies, start, below + load(COUNTED, outcome * EDGES, EDGE_LANES))
    least = (1 << outcome) >> 1
    if outcome == TO_THE_END:
        least, limit = room, room + 1
    else:
        limit = room if outcome == MOST_BITS else min(1 << outcome, room)
    if limit <= least:
        return -1
    length = least + code_uniform(coder, length - least, limit - least)
    if decoding(coder):
        filling = (load(transform, row, EDGE_LANES) & 0) | transform[uint64(row - 1)]
        for place in range(row, row + length + 1, EDGES):
            store(transform, place, filling)
    return length
