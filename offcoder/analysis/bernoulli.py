"""Bayes against MDL and maximum likelihood on Bernoulli sequences (Poland and Hutter)."""

from dataclasses import dataclass, field, replace
from math import lgamma, log
from typing import Any

import numpy as np

from offcoder.analysis.coins import DEVIATIONS, METHODS, coins_of, estimate, sum_losses
from offcoder.analysis.intervals import Interval, interval_sum, intervals
from offcoder.coder.given import as_symbols
from offcoder.errors import LimitError, SettingsError
from offcoder.estimators.machinery.source_classes import find_class
from offcoder.spec import whole_number
from offcoder.system import progress

MOST_TERMS = 4e10


@dataclass(frozen=True)
class Loss:
    """Expected square errors of one method's estimate of θ."""

    method: str
    cumulative_loss: float
    final_loss: float
    bound: float | None
    losses: np.ndarray = field(repr=False)
    """After 0, 1, ..., steps - 1 symbols."""
    interval_sum: float | None = None
    """For MDL, if the true θ is in the class: the sum in its bound."""
    intervals: list[Interval] = field(default_factory=list, repr=False)


def _bernoulli_class(spec: str) -> tuple[np.ndarray, np.ndarray]:
    sources, weights = find_class(spec)
    if sources.shape[1] != 2:
        raise SettingsError(f"the class has {sources.shape[1]} symbols, not 2")
    order = np.argsort(sources[:, 1], kind="stable")
    return sources[order, 1], weights[order]


def bernoulli_estimates(class_: str, sequence: Any) -> dict[str, np.ndarray]:
    """Each method's estimate of θ after 0, 1, ..., n symbols of `sequence`."""
    thetas, weights = _bernoulli_class(class_)
    if isinstance(sequence, str):
        sequence = [int(bit) if bit in "01" else bit for bit in "".join(sequence.split())]
    ones = np.concatenate([[0], as_symbols(sequence, 2).cumsum(dtype=np.int64)])
    coins, rows = coins_of(thetas, weights), np.empty((len(METHODS), len(ones)))
    for part in progress.slices("estimating", len(ones), len(ones)):
        estimate(coins, ones, part.start, part.stop, rows)
    return dict(zip(METHODS, rows, strict=True))


def bernoulli_losses(class_: str, theta: float, steps: int) -> list[Loss]:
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
    bayes, mdl, ml = (
        Loss(method, float(row.sum()), float(row[-1]), bounds.get(method), row)
        for method, row in zip(METHODS, losses, strict=True)
    )
    if own_weight:
        found = intervals(thetas, weights, theta)
        mdl = replace(mdl, interval_sum=interval_sum(found), intervals=found)
    return [bayes, mdl, ml]
