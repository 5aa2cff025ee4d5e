"""Bayes against MDL and maximum likelihood on Bernoulli sequences (Poland and Hutter)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import lgamma, log
from typing import Any, Self

import numpy as np

from offcoder.analysis.coins import DEVIATIONS, METHODS, coins_of, estimate, sum_losses
from offcoder.analysis.intervals import Interval, interval_sum, intervals
from offcoder.coder.given import as_symbols
from offcoder.errors import LimitError, SettingsError
from offcoder.estimators.machinery.source_classes import find_class
from offcoder.spec import whole_number
from offcoder.system import progress
from offcoder.tables.columns import ESTIMATE_COLUMNS, LOSS_COLUMNS, STEP_COLUMNS
from offcoder.tables.results import Arrays, Record, Results
from offcoder.tables.table import Row, Table

MOST_TERMS = 4e10


@dataclass(frozen=True)
class _Totals(Record):
    """The fields of a row. pandas takes all of a dataclass's, so the arrays are not among them."""

    method: str
    cumulative_loss: float
    final_loss: float
    bound: float | None
    interval_sum: float | None
    """For MDL, if the true θ is in the class: the sum in its bound."""

    @classmethod
    def table_of(cls, records: Sequence[Self], unit: str) -> Table:
        return Table(list(map(asdict, records)), LOSS_COLUMNS)


class Loss(_Totals):
    """Expected square errors of one method's estimate of θ, after 0, 1, ..., steps - 1 symbols."""

    def __init__(
        self, method: str, losses: np.ndarray, bound: float | None, intervals: list[Interval] | None
    ) -> None:
        total = None if intervals is None else interval_sum(intervals)
        super().__init__(method, float(losses.sum()), float(losses[-1]), bound, total)
        self.losses, self.intervals = losses, intervals or []


class Steps(Arrays):
    layout = Table([], STEP_COLUMNS)


class Losses(Results[Loss]):
    @property
    def by_step(self) -> Steps:
        """With a row for each method and each number `t` of symbols seen."""
        losses = np.array([loss.losses for loss in self])
        return Steps(
            method=np.repeat([loss.method for loss in self], losses.shape[1]),
            t=np.tile(np.arange(losses.shape[1]), len(self)),
            loss=losses.ravel(),
            cumulative_loss=losses.cumsum(axis=1).ravel(),
        )


class Estimates(Arrays):
    """An array for each method. Its tables also have the number `t` of symbols, and the last."""

    layout = Table([], ESTIMATE_COLUMNS)
    symbols: np.ndarray

    def fields(self) -> Row:
        last = np.array([None, *self.symbols.tolist()])
        return {"t": np.arange(len(last)), "symbol": last, **self}


def _bernoulli_class(spec: str) -> tuple[np.ndarray, np.ndarray]:
    sources, weights = find_class(spec)
    if sources.shape[1] != 2:
        raise SettingsError(f"the class has {sources.shape[1]} symbols, not 2")
    order = np.argsort(sources[:, 1], kind="stable")
    return sources[order, 1], weights[order]


def bernoulli_estimates(class_: str, sequence: Any) -> Estimates:
    """Each method's estimate of θ after 0, 1, ..., n symbols of `sequence`."""
    thetas, weights = _bernoulli_class(class_)
    if isinstance(sequence, str):
        sequence = [int(bit) if bit in "01" else bit for bit in "".join(sequence.split())]
    symbols = as_symbols(sequence, 2).astype(np.uint8)
    ones = np.concatenate([[0], symbols.cumsum(dtype=np.int64)])
    coins, rows = coins_of(thetas, weights), np.empty((len(METHODS), len(ones)))
    for part in progress.slices("estimating", len(ones), len(ones)):
        estimate(coins, ones, part.start, part.stop, rows)
    found = Estimates(zip(METHODS, rows, strict=True))
    found.symbols = symbols
    return found


def bernoulli_losses(class_: str, theta: float, steps: int) -> Losses:
    """The exact losses when the symbols are 1 with probability `theta`."""
    thetas, weights = _bernoulli_class(class_)
    if isinstance(theta, str) or not 0 <= theta <= 1:
        raise SettingsError(f"theta must be a number from 0 to 1, not {theta!r}")
    theta = float(theta)
    largest = int((MOST_TERMS / (len(thetas) + 2) * 3 / (4 * DEVIATIONS)) ** (2 / 3))
    if whole_number("steps", steps, 1, 1 << 62) > largest:
        raise LimitError(
            f"{steps} steps are too many for this class; the most that work is {largest}"
        )
    log_factorials = np.array([lgamma(k + 1) for k in range(steps)])
    coins, true = coins_of(thetas, weights), coins_of(np.array([theta]), np.ones(1))
    losses = np.zeros((len(METHODS), steps))
    for part in progress.slices("summing", steps, steps):
        sum_losses(coins, true, log_factorials, part.start, part.stop, losses)
    own_weight = weights[thetas == theta].sum()
    bounds = {"bayes": log(1 / own_weight)} if own_weight else {}
    found = {"mdl": intervals(thetas, weights, theta)} if own_weight else {}
    return Losses(
        Loss(method, row, bounds.get(method), found.get(method))
        for method, row in zip(METHODS, losses, strict=True)
    )
