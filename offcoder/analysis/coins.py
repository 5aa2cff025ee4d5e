"""The estimates of Bayes, MDL and ML in a class of coins, and their expected losses."""

from math import exp, inf, sqrt
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, kernel, outlined

METHODS = ("bayes", "mdl", "ml")
DEVIATIONS = 5
"""Counts further than this many √t from the mean have, by Hoeffding, less than e^-50 in all."""
NEGLIGIBLE = 50.0
"""A coin this many nats behind the best changes no estimate."""
COUNTS_AT_ONCE = 64
"""Neighbouring counts of ones, whose estimates are first compared at the two ends."""
TIE = 1e-14


class Coins(NamedTuple):
    """By rising θ."""

    thetas: np.ndarray
    log_ones: np.ndarray
    log_zeros: np.ndarray
    log_weights: np.ndarray
    heaviest: float
    likelihoods: np.ndarray
    """Room for one of each."""


def coins_of(thetas: np.ndarray, weights: np.ndarray) -> Coins:
    with np.errstate(divide="ignore"):
        logs = np.log(thetas), np.log1p(-thetas), np.log(weights)
    return Coins(thetas, *logs, float(logs[2].max()), np.empty(len(thetas)))


@inline
def _likelihood(coins: Coins, coin: int, ones: int, zeros: int) -> float:
    of_ones = ones * coins.log_ones[coin] if ones else 0.0
    return of_ones + (zeros * coins.log_zeros[coin] if zeros else 0.0)


@inline
def _contenders(coins: Coins, ones: int, zeros: int) -> tuple[int, int, float, float]:
    """The range of the coins that matter, and the best likelihood and joint score.

    The likelihood falls on both sides of the frequency of ones, so the search goes outward.
    """
    frequency, first, stop = ones / max(ones + zeros, 1), 0, len(coins.thetas)
    while first < stop:
        middle = (first + stop) // 2
        first, stop = (middle + 1, stop) if coins.thetas[middle] < frequency else (first, middle)
    likeliest = best = -inf
    for step in 1, -1:
        coin = stop if step == 1 else first - 1
        while 0 <= coin < len(coins.thetas):
            coins.likelihoods[coin] = likelihood = _likelihood(coins, coin, ones, zeros)
            if likelihood + coins.heaviest < best - NEGLIGIBLE:
                break
            likeliest, best = (
                max(likeliest, likelihood),
                max(best, likelihood + coins.log_weights[coin]),
            )
            first, stop, coin = min(first, coin), max(stop, coin + 1), coin + step
    return first, stop, likeliest, best


@outlined
def _estimates(coins: Coins, ones: int, zeros: int) -> tuple[float, float, float]:
    """Where no θ explains the counts, the prior decides. Ties go to the smaller θ."""
    first, stop, likeliest, best = _contenders(coins, ones, zeros)
    if likeliest == -inf:
        first, stop, likeliest, best = _contenders(coins, 0, 0)
    total = mean = mdl = ml = 0.0
    for coin in range(stop - 1, first - 1, -1):
        theta, likelihood = coins.thetas[coin], coins.likelihoods[coin]
        joint = likelihood + coins.log_weights[coin]
        posterior = exp(joint - best)
        total, mean = total + posterior, mean + theta * posterior
        mdl = theta if joint >= best - TIE * abs(best) else mdl
        ml = theta if likelihood >= likeliest - TIE * abs(likeliest) else ml
    return mean / total, mdl, ml


@kernel
def estimate(coins: Coins, ones: np.ndarray, start: int, stop: int, rows: np.ndarray) -> None:
    """After each of these numbers of symbols, of which `ones[t]` are 1."""
    for t in range(start, stop):
        rows[0, t], rows[1, t], rows[2, t] = _estimates(coins, ones[t], t - ones[t])


@kernel
def sum_losses(
    coins: Coins, true: Coins, log_factorials: np.ndarray, start: int, stop: int, rows: np.ndarray
) -> None:
    """Add to `rows` the expected square errors at these steps. `true` has one coin."""
    theta = true.thetas[0]
    for t in range(start, stop):
        mean, reach = int(t * theta + 0.5), DEVIATIONS * (int(sqrt(t)) + 1)
        fewest, most = max(0, mean - reach), min(t, mean + reach)
        following = _estimates(coins, fewest, t - fewest)
        for first in range(fewest, most + 1, COUNTS_AT_ONCE):
            last = min(first + COUNTS_AT_ONCE, most)
            values, following = following, _estimates(coins, last, t - last)
            # Each estimate rises with the ones. The same at both ends, it is the same between.
            is_level = values == following
            if is_level and values == (theta, theta, theta):
                continue
            for ones in range(first, min(first + COUNTS_AT_ONCE, most + 1)):
                orders = log_factorials[t] - log_factorials[ones] - log_factorials[t - ones]
                chance = exp(orders + _likelihood(true, 0, ones, t - ones))
                values = values if is_level else _estimates(coins, ones, t - ones)
                for method, value in enumerate(values):
                    rows[method, t] += chance * (value - theta) ** 2
