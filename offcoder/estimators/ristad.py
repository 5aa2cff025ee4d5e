"""Ristad's estimator: choose how many symbols occur, which, how often, then their order."""

from math import e, log2
from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile, distinct, log_multinomial
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.exact import log, log_binomial
from offcoder.kernels.jit import inline

NEGLIGIBLE = 1e-18


@inline
def _add_one(profile: Profile, masses: np.ndarray, unseen: float) -> None:
    """Weigh each seen symbol by its count plus 1, and all the unseen together by `unseen`."""
    for j in range(len(masses)):
        masses[j] = profile.sizes[j] * (profile.counts[j] + 1.0)
    if profile.counts[len(masses) - 1] == 0:
        masses[len(masses) - 1] = unseen


class RistadRule(NamedTuple):
    d: int

    def score(self, profile: Profile) -> float:
        n, d, used = profile.n, self.d, distinct(profile)
        if n == 0:
            return 0.0
        return -(
            log(float(min(n, d)))
            + log_binomial(d, used)
            + log_binomial(n - 1, used - 1)
            + log_multinomial(profile)
        )

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        n, d, used = profile.n, self.d, distinct(profile)
        if n == 0:
            masses[0] = 1.0
            return 1.0
        _add_one(profile, masses, used * (used + 1.0) / (n + 1 - used))
        return min(n, d) * (n + 1.0 - used) / (min(n + 1, d) * (n + 1.0) * n)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class SubsetLaplaceRule(NamedTuple):
    """The limit of Ristad's: Laplace on an unknown sub-alphabet of unknown size k."""

    d: int

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        n, d, used = profile.n, self.d, distinct(profile)
        if n == 0:
            masses[0] = 1.0
            return 1.0
        # The posterior of k has one peak: sum outwards from it until the terms vanish.
        peak = d if n == used else min(max(n * (used - 1) // (n - used), used), d)
        seen = unseen = 0.0
        k, term = peak, 1.0  # the posterior of k, over n + k
        while k <= d and term > NEGLIGIBLE:
            seen += term
            unseen += term * (k - used)
            term *= (k + 1.0) * k / ((k + 1.0 - used) * (n + k + 1))
            k += 1
        k, term = peak, 1.0
        while k > used and term > NEGLIGIBLE:
            k -= 1
            term *= (k + 1.0 - used) * (n + k + 1) / ((k + 1.0) * k)
            seen += term
            unseen += term * (k - used)
        _add_one(profile, masses, unseen / seen)
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class Ristad(Estimator):
    """Uniform over how many symbols, which, their counts and order"""

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(RistadRule(self.d))

    def limit(self) -> ReadyRule:
        return ReadyRule(SubsetLaplaceRule(self.d))

    def n1_bound(self, n: int) -> float:
        k = min(n, self.d)
        return log2((k + 1) * (k + 2) / (6 * k)) + 2 * log2(e) if n else 0.0
