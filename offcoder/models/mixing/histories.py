"""Bit histories: what one context remembers of one decision, as a small number.

A history is (zeros, ones, last bits). Each bit discounts the count of its opposite, so that
recent bits matter more. Histories are numbered by the fewest bits that reach them, which makes
the number a measure of how much would be lost by forgetting it.
"""

import functools
from typing import NamedTuple

import numpy as np

STATES = 1024
"""Room for every history."""
HIGHEST_COUNT = 40
UNDISCOUNTED = 3
SHORT = 12
"""Histories with at most this many counts keep their last three bits, and the others one."""


class Histories(NamedTuple):
    following: np.ndarray
    """At `2 * state + bit`."""
    zeros: np.ndarray
    ones: np.ndarray


def _after(history: tuple[int, int, int], bit: int) -> tuple[int, int, int]:
    *counts, last = history
    counts[bit] = min(counts[bit] + 1, HIGHEST_COUNT)
    if counts[1 - bit] > UNDISCOUNTED:
        counts[1 - bit] = UNDISCOUNTED + (counts[1 - bit] - UNDISCOUNTED) * 3 // 5
    return counts[0], counts[1], (2 * last + bit) & (7 if sum(counts) <= SHORT else 1)


@functools.cache
def histories() -> Histories:
    found, numbers = [(0, 0, 0)], {(0, 0, 0): 0}
    following = np.zeros(2 * STATES, np.uint16)
    for state, history in enumerate(found):
        for bit in 0, 1:
            if (after := _after(history, bit)) not in numbers:
                numbers[after] = len(found)
                found.append(after)
            following[2 * state + bit] = numbers[after]
    zeros, ones, _ = np.array(found + [(0, 0, 0)] * (STATES - len(found))).T
    return Histories(following, zeros, ones)
