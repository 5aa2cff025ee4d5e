"""Predict with the parameter that fits the past best."""

from offcoder.conversions.base import Conversion
from offcoder.estimators.base import Estimator
from offcoder.estimators.rule import Online


class Plugin(Conversion):
    """Predicts with the parameter fitted to the past"""

    spec = "plugin"
    goes_with = "fitted estimators"

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        self.start()

    def start(self) -> Online:
        if fitted := self.estimator.plugin():
            return fitted
        raise self.impossible("has no parameter for plugin to fit", "n1")
