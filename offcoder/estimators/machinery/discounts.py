"""Discount rules: a symbol seen r times, of n, keeps (r − discount) / (n + strength).

A discount is a linear function of the *features* of r. So the share of any set of symbols follows
from the sum of their features, which `ngram` keeps.

| Lane | Feature | Its weight in a vector of discounts |
|---|---|---|
| 0 to 4 | Whether r is 1, 2, 3, 4 or 5 | The discount of that count |
| LARGER | Whether r is more | Theirs |
| GROWTH | About 4 (√r − 1) | A further discount for each unit |
| TOTAL | r | The strength |
"""

from math import sqrt
from typing import Protocol

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.jit import inline
from offcoder.kernels.vectors import Vector, load, with_lane

LARGER, GROWTH, TOTAL, FEATURES = 5, 6, 7, 8
LANES = vectors.width(FEATURES)
EACH_SYMBOL = np.array([1.0] * GROWTH + [0.0] * (FEATURES - GROWTH))
"""The same discount for every count."""
TABLED = 128


@inline
def growth(count: int) -> int:
    return max(int(sqrt(16.0 * count)) - 4, 0)


SMALL = np.array(
    [
        [min(r, GROWTH) == lane + 1 for lane in range(GROWTH)] + [growth(r), r]
        for r in range(TABLED)
    ],
    np.int32,
)


@inline
def features_of(count: int) -> Vector:
    if count < TABLED:
        return load(SMALL, FEATURES * count, LANES)
    large = load(SMALL, FEATURES * (TABLED - 1), LANES)
    return with_lane(with_lane(large, GROWTH, growth(count)), TOTAL, count)


class DiscountRule(Protocol):
    def discounts(self, order: int, sums: Vector) -> Vector:
        """For a context of `order` symbols, whose symbols' features add up to `sums`."""

    def recount(self, order: int, count: int) -> None:
        """Notice that a context of this order counts a symbol that it has seen `count` times."""

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """Learn from the gradient, by this context's discounts, of the latest log-probability."""
