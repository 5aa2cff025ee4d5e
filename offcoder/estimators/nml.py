"""Normalized maximum likelihood (Shtarkov 1987): each string's best likelihood, over their sum."""

from math import e
from typing import Any, NamedTuple

import numpy as np

from offcoder.estimators.dirichlet import DirichletRule
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import LANES
from offcoder.kernels.exact import log
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.vectors import Vector, convert, load, store, with_lane

SERIES_FROM = 128
SMALL_GAINS = np.array([(r + 1) ** (r + 1) / r**r for r in range(SERIES_FROM)])


@inline
def _series_gain(r: Any) -> Any:
    """(r + 1)^(r + 1) / r^r, to double precision from SERIES_FROM on."""
    middle = r + 0.5
    inverse = 1.0 / middle
    square = inverse * inverse
    return e * (middle - inverse * (1 / 24 + square * (13 / 5760 + square * (737 / 2903040))))


@inline
def _gain(r: int) -> float:
    return SMALL_GAINS[uint64(r)] if r < SERIES_FROM else _series_gain(r)


@inline
def _gains(counts: np.ndarray, start: int) -> Vector:
    """Of some falling counts."""
    gains = convert(load(counts, start, LANES), np.float64)
    if counts[uint64(start)] >= SERIES_FROM:
        gains = _series_gain(gains)
    if counts[uint64(start + len(LANES) - 1)] < SERIES_FROM:
        for i in range(len(LANES)):
            if counts[uint64(start + i)] < SERIES_FROM:
                gains = with_lane(gains, i, SMALL_GAINS[uint64(counts[uint64(start + i)])])
    return gains


class NmlRule(NamedTuple):
    def score(self, profile: Profile) -> float:
        total = 0.0
        for j in range(len(profile.counts)):
            if profile.counts[j]:
                total += profile.sizes[j] * profile.counts[j] * log(profile.counts[j] / profile.n)
        return total

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        whole = len(masses) - len(masses) % len(LANES)
        for start in range(0, whole, len(LANES)):
            sizes = convert(load(profile.sizes, start, LANES), np.float64)
            store(masses, start, sizes * _gains(profile.counts, start))
        for j in range(whole, len(masses)):
            masses[uint64(j)] = profile.sizes[uint64(j)] * _gain(profile.counts[uint64(j)])
        return 1.0 / _gain(profile.n)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class FrequencyRule(NamedTuple):
    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for j in range(len(masses)):
            masses[j] = profile.sizes[j] * float(profile.counts[j])
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


@kernel
def log_shtarkov_sum(n: int, d: int) -> float:
    """ln of the sum of the best likelihoods, by Kontkanen and Myllymäki's recurrence in d."""
    ratio, term, k = 1.0, 1.0, 0  # S(n, 2) = Σ_k n! / ((n - k)! n^k)
    while k < n and term > 1e-20:
        term *= (n - k) / n
        ratio += term
        k += 1
    total = 0.0
    for size in range(1, d):
        total += log(ratio)
        ratio = 1.0 + n / (size * ratio)
    return total


class Nml(Estimator):
    """Normalized maximum likelihood"""

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(NmlRule())

    def log_scale(self, n: int) -> float:
        return -log_shtarkov_sum(n, self.d)

    def limit(self) -> ReadyRule:
        return ReadyRule(DirichletRule(0.5))

    def fitted(self) -> ReadyRule:
        return ReadyRule(FrequencyRule())
