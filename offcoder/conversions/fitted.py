"""The conversion that specs call `plugin`: predict with the parameter that fits the past best."""

from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.ready import ReadyRule


class Fitted(Conversion):
    """Predicts with the parameter fitted to the past"""

    spec = "plugin"
    goes_with = "fitted estimators"

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        self.start()

    def start(self) -> ReadyRule:
        if fitted := self.estimator.fitted():
            return fitted
        raise self.impossible("has no parameter for plugin to fit", "n1")
