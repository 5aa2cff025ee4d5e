"""Stages: steps that a recipe may add to the engine.

A kernel is compiled for the types of its states, so a stage that is absent costs no time.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import Coder
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.models.mixing.features import Past
from offcoder.models.mixing.journal import Notes


class MoreFeatures(Protocol):
    def observe_more(self, journal: Notes, past: Past, byte: int) -> None:
        """Bring the stage's features up to date, after those that every recipe has."""


class NoMoreFeatures(NamedTuple):
    def observe_more(self, journal: Notes, past: Past, byte: int) -> None:
        pass


class Refinement(Protocol):
    def prepare_decision(self, last_bytes: int, node: int) -> int:
        """Before mixing. The result goes to `code_decision`."""

    def code_decision(
        self, coder: Coder, squash: np.ndarray, prepared: int, step: int, bit: int, /
    ) -> int:
        """Given the mixer's log-odds."""

    def paced(self, number: int, change: Any, error: Any) -> Any:
        """How far this set of weights moves, where any other would move by `change`."""


class NoRefinement(NamedTuple):
    def prepare_decision(self, last_bytes: int, node: int) -> int:
        return 0

    def code_decision(
        self, coder: Coder, squash: np.ndarray, prepared: int, step: int, bit: int
    ) -> int:
        return code_at(coder, squash, step, bit)

    def paced(self, number: int, change: Any, error: Any) -> Any:
        return change


@inline
def code_at(coder: Coder, squash: np.ndarray, step: int, bit: int) -> int:
    """Code `bit`, or decode one, by the log-odds at this step of the table."""
    return interval.code_bit(coder, bit, int64(squash[uint64(step)]) << (interval.PRECISION - 32))
