"""The Pitman-Yor process: a seen symbol weighs its count less a discount.

A new symbol is any of the unseen, uniformly. Once none is left its mass is lost, so the estimator
sums to less than 1 and is not time-consistent.
"""

from typing import NamedTuple

import numpy as np

from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.discounts import EACH_SYMBOL, LANES, TOTAL, DiscountRule
from offcoder.estimators.machinery.profile import Profile, distinct
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.exact import log, log_gamma
from offcoder.kernels.vectors import Vector, load, with_lane

LARGEST_STRENGTH = 1e9


class PitmanYorRule(NamedTuple):
    discount: float
    strength: float

    def score(self, profile: Profile) -> float:
        if profile.n == 0:
            return 0.0
        total = log_gamma(self.strength + 1) - log_gamma(self.strength + profile.n)
        total -= log(float(profile.d))
        for k in range(1, distinct(profile)):
            total += log((self.strength + self.discount * k) / (profile.d - k))
        once = log_gamma(1 - self.discount)
        for j in range(len(profile.counts)):
            if profile.counts[j] > 1:
                total += profile.sizes[j] * (log_gamma(profile.counts[j] - self.discount) - once)
        return total

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        if profile.n == 0:
            masses[0] = 1.0
            return 1.0
        for j in range(len(masses)):
            masses[j] = profile.sizes[j] * (profile.counts[j] - self.discount)
        if profile.counts[len(masses) - 1] == 0:
            masses[len(masses) - 1] = self.strength + self.discount * distinct(profile)
        return 1.0 / (profile.n + self.strength)

    def discounts(self, order: int, sums: Vector) -> Vector:
        return with_lane(load(EACH_SYMBOL, 0, LANES) * self.discount, TOTAL, self.strength)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""

    def recount(self, order: int, count: int) -> None:
        """It keeps no counts of its own."""

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """It fits nothing."""


class PitmanYor(Estimator):
    """Takes a discount from each count, and gives it and a strength to the unseen"""

    def __init__(self, d: int, discount: float = 0.5, strength: float = 1.0) -> None:
        super().__init__(d)
        if isinstance(discount, str) or not 0 <= discount < 1:
            raise SettingsError(f"discount must be a number from 0 to below 1, not {discount!r}")
        if isinstance(strength, str) or not -discount < strength <= LARGEST_STRENGTH:
            raise SettingsError(
                f"strength must be a number above {0 - discount:g}, "
                f"and at most {LARGEST_STRENGTH:g}, not {strength!r}"
            )
        self._rule = PitmanYorRule(float(discount), float(strength))
        self.effort = 4

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(self._rule)

    def discounts(self, orders: int) -> DiscountRule:
        return self._rule

    def n1_bound(self, n: int) -> float:
        """No row sums to more than 1."""
        return 0.0
