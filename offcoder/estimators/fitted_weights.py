"""Jelinek and Mercer's interpolation (1980), with weights that are fitted online.

A context keeps a fixed part for its frequencies, however much it has seen. That suits counts on top
of a model that is far better than they are. Each order has a weight for each kind of context.
"""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.fitted_discounts import KINDS, kind_of
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.discounts import TOTAL, DiscountRule
from offcoder.kernels.vectors import Vector, lane, with_lane

FIRST_ODDS, LEAST_ODDS, MOST_ODDS = 25.0, 1e-3, 1e4
"""Against a context's own frequencies."""
FIRST_CURVATURE, LONGEST_STEP, LEAST_RATE = 0.3, 0.5, 0.1


class WeightsRule(NamedTuple):
    odds: np.ndarray
    curvatures: np.ndarray

    def discounts(self, order: int, sums: Vector) -> Vector:
        return with_lane(sums * 0.0, TOTAL, lane(sums, TOTAL) * self.odds[kind_of(order, sums)])

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """The step is in the logarithm of the odds."""
        kind = kind_of(order, sums)
        slope = lane(gradient, TOTAL) * lane(sums, TOTAL) * self.odds[kind]
        self.curvatures[kind] += slope * slope
        step = slope * (1 / self.curvatures[kind] + LEAST_RATE)
        odds = self.odds[kind] * (1 + min(max(step, -LONGEST_STEP), LONGEST_STEP))
        self.odds[kind] = min(max(odds, LEAST_ODDS), MOST_ODDS)

    def recount(self, order: int, count: int) -> None:
        """It keeps no counts of its own."""


class FittedWeights(Estimator):
    """For lm and ngram: a weight for each context's frequencies, fitted to the text as it goes"""

    needs_interpolation = True

    def discounts(self, orders: int) -> DiscountRule:
        return WeightsRule(
            np.full(KINDS * orders, FIRST_ODDS), np.full(KINDS * orders, FIRST_CURVATURE)
        )
