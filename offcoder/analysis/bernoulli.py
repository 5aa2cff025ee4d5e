"""Bayes against MDL and maximum likelihood on Bernoulli sequences (Poland and Hutter)."""

from dataclasses import dataclass, field, replace
from math import isqrt, lgamma, log
from typing import Any

import numpy as np

from offcoder import progress
from offcoder.analysis.intervals import Interval, interval_sum, intervals
from offcoder.coder.sources import as_symbols
from offcoder.errors import LimitError, SettingsError
from offcoder.estimators.machinery.source_classes import find_class
from offcoder.spec import whole_number

METHODS = ("bayes", "mdl", "ml")
DEVIATIONS = 5
"""Counts further than this many √t from the mean have, by Hoeffding, less than e^-50 in all."""
MOST_TERMS = 4e9
TIE = 1e-14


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


def _log_likelihoods(thetas: Any, ones: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(ones, ones * np.log(thetas), 0) + np.where(
            zeros, zeros * np.log1p(-thetas), 0
        )


def _estimates(thetas: np.ndarray, weights: np.ndarray, ones: np.ndarray, zeros: np.ndarray) -> Any:
    """A row for each method. Where no θ explains the counts, the prior decides."""
    likelihoods = _log_likelihoods(thetas[:, None], ones, zeros)
    likelihoods[:, np.isneginf(likelihoods).all(axis=0)] = 0
    joint = likelihoods + np.log(weights)[:, None]
    posterior = np.exp(joint - joint.max(axis=0))

    def best(scores: np.ndarray) -> np.ndarray:
        top = scores.max(axis=0)
        return thetas[np.argmax(scores >= top - TIE * np.abs(top), axis=0)]

    return np.array([thetas @ posterior / posterior.sum(axis=0), best(joint), best(likelihoods)])


def bernoulli_estimates(class_: str, sequence: Any) -> dict[str, np.ndarray]:
    """Each method's estimate of θ after 0, 1, ..., n symbols of `sequence`."""
    thetas, weights = _bernoulli_class(class_)
    if isinstance(sequence, str):
        sequence = [int(bit) if bit in "01" else bit for bit in "".join(sequence.split())]
    ones = np.concatenate([[0], as_symbols(sequence, 2).cumsum(dtype=np.int64)])
    zeros = np.arange(len(ones)) - ones
    parts = progress.slices("estimating", len(ones), 1 + (1 << 20) // len(thetas))
    rows = np.hstack([_estimates(thetas, weights, ones[part], zeros[part]) for part in parts])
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
    losses = np.empty((len(METHODS), steps))
    for t in range(steps):
        reach = DEVIATIONS * (isqrt(t) + 1)
        ones = np.arange(max(0, round(t * theta) - reach), min(t, round(t * theta) + reach) + 1)
        orders = log_factorials[t] - log_factorials[ones] - log_factorials[t - ones]
        chances = np.exp(orders + _log_likelihoods(np.float64(theta), ones, t - ones))
        losses[:, t] = (_estimates(thetas, weights, ones, t - ones) - theta) ** 2 @ chances
        progress.report("summing", t + 1, steps)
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
