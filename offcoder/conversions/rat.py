"""The plain ratios q(xa) / q(x). They have no regret, but a row need not sum to 1."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from offcoder.conversions.base import Conversion
from offcoder.conversions.lattice import largest_horizon
from offcoder.errors import LimitError
from offcoder.estimators.base import Estimator
from offcoder.estimators.callback import Host, Line, ask
from offcoder.estimators.profile import Profile
from offcoder.estimators.rule import Online, Rule, learn, weigh
from offcoder.estimators.states import levels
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
        self._estimator, self._formula = estimator, lru_cache(1 << 16)(estimator.log_scale)
        # A score is summed one level after another: a sum of its own for each length would
        # take time in the square of the input.
        self._summed: list[float] = []
        self._levels = levels(estimator.structure, estimator.d, largest_horizon(estimator))

    def _log_scale(self, n: int) -> float:
        if not self._estimator.is_score:
            return self._formula(n) or 0.0
        for level, _ in islice(self._levels, max(n + 1 - len(self._summed), 0)):
            self._summed.append(self._estimator.summed_scale(level, len(self._summed)))
        if n >= len(self._summed):
            raise LimitError(
                f"rat cannot normalize {self._estimator.spec} beyond {n - 1:,} symbols; n1 need not"
            )
        return self._summed[n]

    def answer(self) -> None:
        n = int(self.message["n"])
        self.message["value"] = self._log_scale(n + 1) - self._log_scale(n)


class Rat(Conversion):
    """The plain ratios q(xa)/q(x): codes only while they sum to at most 1"""

    spec = "rat"
    goes_with = "any, in order and mixing"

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
