"""The conditionals of q_S summed over all continuations: at a horizon S, or in the limit."""

from offcoder.conversions import horizons, lattice
from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.ready import ReadyRule


class Lim(Conversion):
    """The marginals of q at a horizon, or their limit in closed form"""

    spec = "lim"
    goes_with = "any, given a horizon"

    def __init__(self, estimator: Estimator, horizon: int | None = None) -> None:
        super().__init__(estimator)
        self.horizon = horizon
        if horizon is None:
            self.start()
        else:
            self.spec = f"lim:horizon={horizons.checked_horizon(estimator, horizon)}"
            self.set_up_bytes = horizons.bytes_needed(estimator, horizon)

    def set_up_seconds(self, d: int) -> float:
        if self.horizon is None or self.estimator.time_consistent:
            return 0.0
        return horizons.building_seconds(self.estimator, d, self.horizon)

    def start(self) -> ReadyRule:
        if self.horizon is not None and not self.estimator.time_consistent:
            return lattice.over(self.estimator, self.horizon, "last", self.estimator.ratios())
        if limit := self.estimator.limit():
            return limit
        nearest = f"lim:horizon={horizons.default_horizon(self.estimator)}"
        raise self.impossible("has no known limit", nearest)

    def bound(self, n: int) -> float | None:
        if self.horizon is None or self.estimator.time_consistent:
            return self.estimator.limit_bound(n)
        return 0.0 if n == self.horizon else None
