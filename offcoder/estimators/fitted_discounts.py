"""Discounts and a strength that are fitted online, to the code length of the text so far.

Each order has a set for each kind of context. After a symbol, each number of the sets that took
part moves by its gradient over the sum of its past squared gradients: Newton's step, if they were
independent.
"""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.discounts import (
    EACH_SYMBOL,
    FEATURES,
    LANES,
    TOTAL,
    DiscountRule,
)
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.vectors import Vector, lane, load, maximum, minimum, store, total

FIRST = np.array([0.7, 1.0, 1.2, 1.3, 1.3, 1.3, 0.02, 0.5])
LEAST = np.array([0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.0, 0.0])
MOST = np.array([0.99, 1.7, 2.4, 2.9, 3.9, 4.5, 0.25, 200.0])
"""With these, every count keeps something."""
FIRST_CURVATURE = np.array([100.0, 30.0, 20.0, 20.0, 20.0, 20.0, 1000.0, 10.0])
SIZE_CLASS = np.searchsorted([2, 3, 4, 6, 10, 20, 60], range(61), "right")
VARIETIES = 4
KINDS = 8 * VARIETIES


@inline
def kind_of(order: int, sums: Vector) -> int:
    """It goes by the context's count, and how much of that was repeats."""
    n, distinct = lane(sums, TOTAL), total(sums * load(EACH_SYMBOL, 0, LANES))
    size = SIZE_CLASS[uint64(min(int64(n), len(SIZE_CLASS) - 1))]
    variety = 0 if distinct == 1 else 1 + int64(2 * distinct > n) + int64(5 * distinct > 4 * n)
    return KINDS * order + VARIETIES * size + variety


class FittedRule(NamedTuple):
    sets: np.ndarray
    curvatures: np.ndarray

    def discounts(self, order: int, sums: Vector) -> Vector:
        return load(self.sets, FEATURES * kind_of(order, sums), LANES)

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        start = FEATURES * kind_of(order, sums)
        curvature = load(self.curvatures, start, LANES) + gradient * gradient
        moved = load(self.sets, start, LANES) + gradient / curvature
        store(
            self.sets, start, minimum(maximum(moved, load(LEAST, 0, LANES)), load(MOST, 0, LANES))
        )
        store(self.curvatures, start, curvature)

    def recount(self, order: int, count: int) -> None:
        """It keeps no counts of its own."""


class FittedDiscounts(Estimator):
    """For ngram: discounts that are fitted to the text as it goes"""

    needs_interpolation = True

    def discounts(self, orders: int) -> DiscountRule:
        return FittedRule(np.tile(FIRST, KINDS * orders), np.tile(FIRST_CURVATURE, KINDS * orders))
