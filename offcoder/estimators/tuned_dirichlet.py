"""A two-part code: name the best α of nine, then code with that Dirichlet estimator."""

from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from offcoder.estimators.dirichlet import log_dirichlet
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import first_best, rebase
from offcoder.estimators.machinery.states import LONGEST
from offcoder.kernels import vectors
from offcoder.kernels.exact import exp, log, log_gamma
from offcoder.kernels.jit import inline, kernel
from offcoder.kernels.vectors import load, store

ALPHAS = np.array([1 / (1 << k) for k in range(9)])
LOG_CHOICES = log(len(ALPHAS))
AFTER_THE_FIRST = vectors.width(len(ALPHAS) - 1)
OUT_OF_THE_RACE = -0.75
"""For each halving between two α, one symbol at most doubles the ratio of their likelihoods."""
SERIES_FROM = 64
"""From this count on, and this many symbols for each of the alphabet, all α nearly agree."""


@kernel
def _tabulate(rising: np.ndarray, scale: float) -> None:
    for r in range(len(rising)):
        for k, alpha in enumerate(ALPHAS):
            rising[r, k] = log_gamma(r + scale * alpha) - log_gamma(scale * alpha)


@inline
def _scale(memory: np.ndarray, profile: Profile, k: int) -> float:
    return (exp(memory[k]) if memory[k] else 1.0) / (profile.n + profile.d * ALPHAS[k])


class TunedDirichletRule(NamedTuple):
    """Its memory is the log-likelihood of each α, relative to the best."""

    fitted: bool
    """Whether to predict with the best α so far, not the best for each next symbol."""
    rising: np.ndarray
    """ln α(α + 1)...(α + r - 1), for the lengths that a lattice scores by the million."""
    rising_total: np.ndarray
    """The same with dα for α."""

    def score(self, profile: Profile) -> float:
        best = -inf
        for k, alpha in enumerate(ALPHAS):
            if profile.n < len(self.rising):
                value = -self.rising_total[profile.n, k]
                for j in range(len(profile.counts)):
                    value += profile.sizes[j] * self.rising[profile.counts[j], k]
            else:
                value = log_dirichlet(profile, alpha)
            best = max(best, value)
        return best - LOG_CHOICES

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        best = first_best(memory)
        scale = _scale(memory, profile, best)
        for j in range(len(masses)):
            masses[j] = scale * profile.sizes[j] * (profile.counts[j] + ALPHAS[best])
        for k, alpha in enumerate(ALPHAS):
            if k != best and memory[k] > OUT_OF_THE_RACE * abs(k - best) and not self.fitted:
                scale = _scale(memory, profile, k)
                for j in range(len(masses)):
                    mass = scale * profile.sizes[j] * (profile.counts[j] + alpha)
                    masses[j] = mass if mass > masses[j] else masses[j]
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        r, n, d = profile.counts[chosen], profile.n, profile.d
        if r >= SERIES_FROM and n >= SERIES_FROM * d:
            # ln(a/b) = 2 artanh s, for each α against the first, with |s| below 1/128.
            alphas = load(ALPHAS, 1, AFTER_THE_FIRST)
            a, b = (r + alphas) * (n + d), (n + d * alphas) * (r + 1)
            s = (a - b) / (a + b)
            z = s * s
            gains = s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7))))
            others = load(memory, 1, AFTER_THE_FIRST) + gains
            top = max(memory[0], vectors.greatest(others))
            memory[0] -= top
            store(memory, 1, others - top)
        else:
            for k, alpha in enumerate(ALPHAS):
                memory[k] += log((r + alpha) / (n + d * alpha))
            rebase(memory)


class TunedDirichlet(Estimator):
    """Dirichlet with the best of nine alphas: a two-part code"""

    @cached_property
    def _tables(self) -> np.ndarray:
        tables = np.empty((2, LONGEST + 1, len(ALPHAS)))
        _tabulate(tables[0], 1.0)
        _tabulate(tables[1], float(self.d))
        return tables

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(TunedDirichletRule(False, *self._tables), (0.0,) * len(ALPHAS))

    def fitted(self) -> ReadyRule:
        return ReadyRule(TunedDirichletRule(True, *self._tables), (0.0,) * len(ALPHAS))
