"""Naive normalization: the ratios q(xa) / q(x), divided by their sum."""

from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.ready import ReadyRule


class N1(Conversion):
    """The ratios q(xa)/q(x), normalized"""

    spec = "n1"
    predicts_as_n1 = True

    def start(self) -> ReadyRule:
        return self.estimator.ratios()

    def bound(self, n: int) -> float | None:
        return self.estimator.n1_bound(n)
