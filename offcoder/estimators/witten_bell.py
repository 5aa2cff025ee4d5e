"""Witten and Bell's estimator (1991): each new symbol also counts once for those still unseen."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.discounts import EACH_SYMBOL, LANES, TOTAL, DiscountRule
from offcoder.estimators.machinery.profile import Profile, distinct
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.sequential import Sequential
from offcoder.kernels.vectors import Vector, load, total, with_lane


class WittenBellRule(NamedTuple):
    d: int

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for j in range(len(masses)):
            masses[j] = profile.sizes[j] * float(profile.counts[j])
        if distinct(profile) == self.d:
            return 1.0 / profile.n
        masses[len(masses) - 1] = novelty = max(distinct(profile), 1)
        return 1.0 / (profile.n + novelty)

    def discounts(self, order: int, sums: Vector) -> Vector:
        return with_lane(sums * 0.0, TOTAL, total(sums * load(EACH_SYMBOL, 0, LANES)))

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""

    def recount(self, order: int, count: int) -> None:
        """It keeps no counts of its own."""

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """It fits nothing."""


class WittenBell(Sequential):
    """The unseen weigh as many as the different symbols seen"""

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(WittenBellRule(self.d))

    def discounts(self, orders: int) -> DiscountRule:
        return WittenBellRule(self.d)
