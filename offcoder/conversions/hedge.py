"""The even mixture of `n1` and `lim`: on every string at most 1 bit behind the better."""

from typing import NamedTuple

import numpy as np

from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile, most_classes
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import Rule, total_mass
from offcoder.kernels.exact import exp, log


class HedgeRule(NamedTuple):
    """Mixes two rules that have no memory.

    Its own is the log of the ratio of their probabilities. That drifts by thousands and comes
    back, so it is never clamped.
    """

    first: Rule
    second: Rule
    first_masses: np.ndarray
    second_masses: np.ndarray
    totals: np.ndarray

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        first, second = self.first_masses[: len(masses)], self.second_masses[: len(masses)]
        self.first.weigh(memory[:0], profile, first)
        self.second.weigh(memory[:0], profile, second)
        self.totals[0], self.totals[1] = total_mass(profile, first), total_mass(profile, second)
        behind = exp(-abs(memory[0]))
        first_scale = (1.0 if memory[0] > 0 else behind) / self.totals[0]
        second_scale = (behind if memory[0] > 0 else 1.0) / self.totals[1]
        # A weight this small changes no sum, and denormal products would be slow.
        first_scale *= first_scale > 1e-200
        second_scale *= second_scale > 1e-200
        for j in range(len(masses)):
            masses[j] = first_scale * first[j] + second_scale * second[j]
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        first, second = self.first_masses[chosen], self.second_masses[chosen]
        memory[0] += log(first * self.totals[1] / (second * self.totals[0]))


class Hedge(Conversion):
    """The even mixture of n1 and lim"""

    spec = "hedge"
    goes_with = "those with plain lim"

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        self.depends_on_order = not estimator.time_consistent
        self.start()

    def start(self) -> ReadyRule:
        estimator, limit = self.estimator, self.estimator.limit()
        if limit is None:
            raise self.impossible("has no known limit to hedge with", "mix")
        if estimator.time_consistent:
            return limit
        ratios = estimator.ratios()
        assert not ratios.memory and not limit.memory
        room = most_classes(estimator.d, estimator.structure.labelled)
        rule = HedgeRule(ratios.rule, limit.rule, np.empty(room), np.empty(room), np.empty(2))
        return ReadyRule(rule, (0.0,))

    def bound(self, n: int) -> float | None:
        if self.estimator.time_consistent:
            return 0.0
        bounds = self.estimator.n1_bound(n), self.estimator.limit_bound(n)
        return min((1 + bound for bound in bounds if bound is not None), default=None)
