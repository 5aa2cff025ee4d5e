"""Steps that a recipe may add to the engine. Without its state, each does as little as it can.

A kernel is compiled for the types of its states, so a stage that is absent costs no time.
"""

from typing import Any, NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import Coder
from offcoder.kernels.jit import inline, int64, method, uint64


class Absent(NamedTuple):
    """In place of any stage's state."""


@inline
def code_at(coder: Coder, squash: np.ndarray, step: int, bit: int) -> int:
    """Code `bit`, or decode one, by the log-odds at this step of the table."""
    return interval.code_bit(coder, bit, int64(squash[uint64(step)]) << interval.PRECISION - 32)


@method
def observe_more(stage: Any, journal: Any, past: Any, byte: int) -> None:
    """Bring the stage's features up to date, after those that every recipe has."""


@method
def prepare_decision(refiner: Any, last_bytes: int, node: int) -> int:
    """Before mixing. The result goes to `code_decision`."""
    return 0


@method
def code_decision(
    refiner: Any, coder: Coder, squash: np.ndarray, prepared: int, step: int, bit: int
) -> int:
    """Given the mixer's log-odds."""
    return code_at(coder, squash, step, bit)


@method
def paced(refiner: Any, number: int, change: Any, error: Any) -> Any:
    """How far this set of weights moves, where any other would move by `change`."""
    return change
