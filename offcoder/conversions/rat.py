"""The plain ratios q(xa) / q(x). They have no regret, but a row need not sum to 1."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from offcoder.conversions.base import Conversion
from offcoder.errors import LimitError
from offcoder.estimators.base import Estimator
from offcoder.estimators.callback import Host, Line, ask
from offcoder.estimators.profile import Profile
from offcoder.estimators.rule import Online, Rule, learn, weigh
from offcoder.kernels.exact import exp


class RatioRule(NamedTuple):
    """The estimator's rule, with the change of scale from length n to n + 1 in its unit."""

    ratios: Rule
    scales: Line

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        unit = weigh(self.ratios, memory, profile, masses)
        self.scales.message.n = profile.n
        return unit * exp(self.scales.message.value) if ask(self.scales) else unit

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        learn(self.ratios, memory, profile, chosen)


class _Scales(Host):
    def __init__(self, estimator: Estimator) -> None:
        super().__init__()
        self._name, self._log_scale = estimator.spec, lru_cache(1 << 16)(estimator.log_scale)

    def answer(self) -> None:
        n = int(self.message["n"])
        now, then = self._log_scale(n), self._log_scale(n + 1)
        if now is None or then is None:
            raise LimitError(f"rat cannot normalize {self._name} beyond {n:,} symbols; n1 need not")
        self.message["value"] = then - now


class Rat(Conversion):
    """The plain ratios q(xa)/q(x): codes only while they sum to at most 1"""

    spec = "rat"
    goes_with = "any, in the order model"

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        self.normalized = estimator.time_consistent

    def start(self) -> Online:
        ratios = self.estimator.ratios(exact=True)
        if self.normalized:
            return ratios
        scales = _Scales(self.estimator)
        return Online(RatioRule(ratios.rule, scales.line), ratios.memory, (*ratios.hosts, scales))

    def bound(self, n: int) -> float:
        return 0.0
