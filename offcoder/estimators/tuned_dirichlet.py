"""A two-part code: name the best α of nine, then code with that Dirichlet estimator."""

from math import inf
from typing import NamedTuple

import numpy as np

from offcoder.estimators.base import Estimator
from offcoder.estimators.dirichlet import log_dirichlet
from offcoder.estimators.profile import Profile
from offcoder.estimators.rule import Online, first_best, rebase
from offcoder.kernels.exact import exp, log

ALPHAS = np.array([1 / (1 << k) for k in range(9)])
OUT_OF_THE_RACE = -12.0
"""One symbol changes the ratio of two likelihoods by at most 256², which is below e^12."""


class TunedDirichletRule(NamedTuple):
    """Its memory is the log-likelihood of each α, relative to the best."""

    fitted: bool
    """Whether to predict with the best α so far, not the best for each next symbol."""

    def score(self, profile: Profile) -> float:
        best = -inf
        for alpha in ALPHAS:
            best = max(best, log_dirichlet(profile, alpha))
        return best - log(float(len(ALPHAS)))

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for j in range(len(masses)):
            masses[j] = 0.0
        best = first_best(memory)
        for k, alpha in enumerate(ALPHAS):
            if k == best or (not self.fitted and memory[k] > OUT_OF_THE_RACE):
                scale = exp(memory[k]) / (profile.n + profile.d * alpha)
                for j in range(len(masses)):
                    mass = scale * profile.sizes[j] * (profile.counts[j] + alpha)
                    masses[j] = max(masses[j], mass)
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        for k, alpha in enumerate(ALPHAS):
            memory[k] += log((profile.counts[chosen] + alpha) / (profile.n + profile.d * alpha))
        rebase(memory)


class TunedDirichlet(Estimator):
    """Dirichlet with the best of nine alphas: a two-part code"""

    effort = 3

    def ratios(self, exact: bool = False) -> Online:
        return Online(TunedDirichletRule(False), (0.0,) * len(ALPHAS))

    def plugin(self) -> Online:
        return Online(TunedDirichletRule(True), (0.0,) * len(ALPHAS))
