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
    same, other = min(history[bit] + 1, HIGHEST_COUNT), history[1 - bit]
    if other > UNDISCOUNTED:
        other = UNDISCOUNTED + (other - UNDISCOUNTED) * 3 // 5
    last = (2 * history[2] + bit) & (7 if same + other <= SHORT else 1)
    return (other, same, last) if bit else (same, other, last)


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
