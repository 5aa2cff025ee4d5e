"""Good-Turing as an offline estimator (Hutter 2014).

Three uniform choices: a partition of n, which symbols have which counts, and their order.
"""

from functools import cache
from math import e, log2, sqrt
from typing import NamedTuple

import numpy as np

from offcoder.estimators.dirichlet import DirichletRule
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.partitions import log_partitions
from offcoder.estimators.machinery.profile import Profile, log_multinomial
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.exact import LN2, log_factorial

SUMMED_TERMS = 1 << 20


@cache
def _summed_terms(count: int) -> np.ndarray:
    t = np.arange(count)
    return np.concatenate([[0], np.log2((2 * t + np.sqrt(2 * t) + 1) / (t + 1)).cumsum()])


class GoodTuringRule(NamedTuple):
    d: int

    def score(self, profile: Profile) -> float:
        assignments = log_factorial(self.d)
        for size in profile.sizes:
            assignments -= log_factorial(size)
        return -(assignments + log_multinomial(profile))

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        """Turing's (r + 1)(m_{r+1} + 1) for the class of count r."""
        counts, sizes = profile.counts, profile.sizes
        masses[0] = counts[0] + 1.0
        for above in range(len(masses) - 1):
            next_count = counts[above + 1] + 1
            masses[above + 1] = next_count * (sizes[above] * (counts[above] == next_count) + 1.0)
        return 1.0 / (profile.n + 1)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class GoodTuring(Estimator):
    """Uniform over partitions, assignments and orders"""

    counts_partitions = True

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(GoodTuringRule(self.d))

    def log_scale(self, n: int) -> float:
        return -log_partitions(n, n)

    def limit(self) -> ReadyRule:
        return ReadyRule(DirichletRule(1.0))

    def n1_bound(self, n: int) -> float:
        """The sum of log2 (2t + √(2t) + 1)/(t + 1), whose far terms are bounded by an integral."""
        near = min(n, SUMMED_TERMS)
        far = n - near + log2(e) * (sqrt(2 * n) - sqrt(2 * near))
        return float(_summed_terms(1 << near.bit_length())[near]) + far

    def limit_bound(self, n: int) -> float:
        return log_factorial(self.d) / LN2


class FiniteGoodTuring(GoodTuring):
    """Good-Turing over the partitions that can occur"""

    def log_scale(self, n: int) -> float:
        return -log_partitions(n, self.d)
