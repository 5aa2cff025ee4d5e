"""Modified Kneser-Ney (Chen and Goodman 1998): three discounts, from the counts of counts."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.discounts import EACH_SYMBOL, LANES, DiscountRule
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.sequential import Sequential
from offcoder.kernels.jit import inline
from offcoder.kernels.vectors import Vector, load, with_lane

COUNTED = 4
"""The counts of counts that the discounts take."""


@inline
def _discount(m: np.ndarray, r: int) -> float:
    """`m[r]` things were seen r times. Where too few were for the formula, it is r / 2."""
    if m[1] * m[r] * m[r + 1] > 0:
        estimate = r - (r + 1) * (m[1] / (m[1] + 2 * m[2])) * m[r + 1] / m[r]
        if 0 < estimate < r:
            return estimate
    return r / 2


class KneserNeyRule(NamedTuple):
    m: np.ndarray

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        counts, sizes, last = profile.counts, profile.sizes, len(masses) - 1
        if profile.n == 0:
            masses[0] = 1.0
            return 1.0
        for r in range(len(self.m)):
            self.m[r] = 0
        for j in range(max(last - COUNTED, 0), last + 1):
            if counts[j] <= COUNTED:
                self.m[counts[j]] = sizes[j]
        large = _discount(self.m, 3)
        for j in range(len(masses)):
            masses[j] = sizes[j] * (counts[j] - large)
        freed = large * (profile.d - self.m[0] - self.m[1] - self.m[2])
        for j in range(max(last - 2, 0), last + 1):
            if 1 <= counts[j] <= 2:
                discount = _discount(self.m, counts[j])
                masses[j], freed = sizes[j] * (counts[j] - discount), freed + sizes[j] * discount
        if counts[last]:
            return 1.0 / (profile.n - freed)
        masses[last] = freed
        return 1.0 / profile.n

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class PooledRule(NamedTuple):
    m: np.ndarray
    """For each order, the counts of counts of all its n-grams."""

    def discounts(self, order: int, sums: Vector) -> Vector:
        m = self.m[order]
        each = load(EACH_SYMBOL, 0, LANES) * _discount(m, 3)
        return with_lane(with_lane(each, 0, _discount(m, 1)), 1, _discount(m, 2))

    def recount(self, order: int, count: int) -> None:
        if count <= COUNTED:
            self.m[order, count] -= 1
            self.m[order, count + 1] += 1

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """It fits nothing."""


class KneserNey(Sequential):
    """Discounts for counts of 1, 2 and more, from the counts of counts"""

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(KneserNeyRule(np.zeros(COUNTED + 1)))

    def discounts(self, orders: int) -> DiscountRule:
        return PooledRule(np.zeros((orders, COUNTED + 2)))
