"""The plain ratios q(xa) / q(x). They have no regret, but a row need not sum to 1."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from offcoder.conversions.base import Conversion
from offcoder.conversions.horizons import building_seconds, largest_horizon
from offcoder.errors import LimitError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import Rule
from offcoder.estimators.machinery.states import LONGEST, layers
from offcoder.kernels.callback import Callback, Responder, ask
from offcoder.kernels.exact import exp
from offcoder.kernels.memory import record_type

MESSAGE = record_type(failed=np.bool_, n=np.int64, value=np.float64)
SCALE_SECONDS = 4e-5
"""Python computes the scale of each length."""


class RatioRule(NamedTuple):
    """The estimator's rule, with the change of scale from length n to n + 1 in its unit."""

    ratios: Rule
    scales: Callback

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        unit = self.ratios.weigh(memory, profile, masses)
        self.scales.message.n = profile.n
        return unit * exp(self.scales.message.value) if ask(self.scales) else unit

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        self.ratios.learn(memory, profile, chosen)


class _Scales(Responder):
    def __init__(self, estimator: Estimator) -> None:
        super().__init__(MESSAGE)
        self._estimator, self._formula = estimator, lru_cache(1 << 16)(estimator.log_scale)
        # A score is summed one layer after another: a sum of its own for each length would
        # take time in the square of the input.
        self._summed: list[float] = []
        self._layers = layers(estimator.structure, estimator.d, largest_horizon(estimator))

    def _log_scale(self, n: int) -> float:
        if not self._estimator.is_score:
            return self._formula(n) or 0.0
        for layer, _ in islice(self._layers, max(n + 1 - len(self._summed), 0)):
            self._summed.append(self._estimator.summed_scale(layer, len(self._summed)))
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

    def start(self) -> ReadyRule:
        ratios = self.estimator.ratios(exact=True)
        if self.normalized:
            return ratios
        scales = _Scales(self.estimator)
        return ReadyRule(
            RatioRule(ratios.rule, scales.callback), ratios.memory, (*ratios.responders, scales)
        )

    def step_seconds(self, d: int) -> float:
        return super().step_seconds(d) + (0 if self.normalized else SCALE_SECONDS + 2e-8 * d)

    def set_up_seconds(self, d: int) -> float:
        return building_seconds(self.estimator, d, LONGEST) if self.estimator.is_score else 0.0

    def bound(self, n: int) -> float:
        return 0.0
