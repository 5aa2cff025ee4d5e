"""A choice among 15 outcomes, whose sums of masses are the lanes of one vector."""

import numpy as np

from offcoder.coder.interval import PRECISION, Coder, charge, decoding, edge, narrow
from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import count_ones
from offcoder.kernels.vectors import Vector

OUTCOMES = 15
EDGES = OUTCOMES + 1
EDGE_LANES = vectors.width(EDGES)
COUNTED = np.triu(np.ones((OUTCOMES, EDGES), np.float32), 1)
"""For each outcome, what counting it adds to the sums."""
INNER_EDGES = (1 << OUTCOMES) - 2
SHARE_BITS = 30
ONE_UNIT = 0.5**8
"""In shares: the most that the unit is worth which each outcome has of the range."""
ALL_SHARES = np.float32(1 << SHARE_BITS)


@inline
def _edge(coder: Coder, shares: np.ndarray, outcome: int) -> int:
    return edge(
        coder, int64(shares[uint64(outcome)]) << (PRECISION - SHARE_BITS), outcome, OUTCOMES
    )


@inline
def code_lane(coder: Coder, outcome: int, below: Vector, total: float, shares: np.ndarray) -> int:
    """Lane `i` of the float32 `below` is the mass of the outcomes before `i`.

    The last lane is `total`, but for rounding. `shares` is room for EDGES int32.
    """
    registers, scaled = coder.registers, below * (ALL_SHARES / total)
    vectors.store(shares, 0, vectors.convert(vectors.minimum(scaled, ALL_SHARES), np.int32))
    if decoding(coder):
        # A guess in floats is nearly always right, and the loops make it exact.
        edges, point = below * np.float32(registers.range), np.float32(registers.low) * total
        outcome = count_ones(vectors.at_most(edges, point) & INNER_EDGES)
    start, stop = _edge(coder, shares, outcome), _edge(coder, shares, outcome + 1)
    if decoding(coder):
        while registers.low < start:
            outcome -= 1
            start, stop = _edge(coder, shares, outcome), start
        while registers.low >= stop:
            if outcome == OUTCOMES - 1:
                registers.low = stop - 1
            else:
                outcome += 1
                start, stop = stop, _edge(coder, shares, outcome + 1)
    else:
        width = shares[uint64(outcome + 1)] - shares[uint64(outcome)]
        charge(coder, (width + ONE_UNIT) * 0.5**SHARE_BITS)
    narrow(coder, start, stop)
    return outcome
