"""The strongest recipe's last stage: a final map, and a rate of its own for each set of weights."""

from typing import Any, NamedTuple

import numpy as np

from offcoder.coder.interval import Coder
from offcoder.kernels.jit import int64, uint64
from offcoder.kernels.machine import GOLDEN, prefetch, wrapping_multiply_add
from offcoder.kernels.memory import aligned_zeros
from offcoder.models.mixing.stages import code_at

ROW_BITS, KNOTS, KNOT_BITS = 16, 16, 7
"""The last two bytes and the node hash to a row. It has a knot at every 128th step of log-odds."""
LOWEST = 1 << (KNOT_BITS - 1)
HIGHEST = LOWEST + ((KNOTS - 1) << KNOT_BITS) - 1
MAP_RATE = np.float32(6.4 / (1 << 32))
EAGERNESS, AGEING = np.float32(6), np.float32(0.003 / (1 << 32))
"""A new set moves 1 + EAGERNESS times as fast as an old one. It ages by the errors it has seen."""


class Refiner(NamedTuple):
    offsets: np.ndarray
    """What each knot adds to the log-odds."""
    ages: np.ndarray

    def prepare_decision(self, last_bytes: int, node: int) -> int:
        digest = wrapping_multiply_add(((last_bytes & 0xFFFF) << 8) | node, GOLDEN, 0)
        row = ((digest >> (64 - ROW_BITS)) & ((1 << ROW_BITS) - 1)) * KNOTS
        prefetch(self.offsets, row)
        return row

    def code_decision(self, coder: Coder, squash: np.ndarray, row: int, step: int, bit: int) -> int:
        place = min(max(step, LOWEST), HIGHEST) - LOWEST
        knot = row + (place >> KNOT_BITS)
        upper = np.float32(place & ((1 << KNOT_BITS) - 1)) * np.float32(1 / (1 << KNOT_BITS))
        lower = np.float32(1) - upper
        offset = self.offsets[uint64(knot)] * lower + self.offsets[uint64(knot + 1)] * upper
        step = min(max(step + int64(offset), 1), len(squash) - 1)
        bit = code_at(coder, squash, step, bit)
        change = np.float32((bit << 32) - squash[uint64(step)]) * MAP_RATE
        self.offsets[uint64(knot)] += change * lower
        self.offsets[uint64(knot + 1)] += change * upper
        return bit

    def paced(self, number: int, change: Any, error: Any) -> Any:
        age = self.ages[uint64(number)]
        self.ages[uint64(number)] = age + abs(error) * AGEING
        return change * (np.float32(1) + EAGERNESS / (np.float32(1) + age))


def new_refiner(sets: int) -> Refiner:
    return Refiner(aligned_zeros(KNOTS << ROW_BITS, np.float32), np.zeros(sets, np.float32))
