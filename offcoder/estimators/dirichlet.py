"""Dirichlet estimators: add α to every count. Laplace's has α = 1, Krichevsky-Trofimov's ½."""

from typing import NamedTuple

import numpy as np

from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.exact import log_gamma
from offcoder.kernels.jit import inline

SMALLEST_ALPHA, LARGEST_ALPHA = 1e-12, 1e6


@inline
def log_dirichlet(profile: Profile, alpha: float) -> float:
    total = log_gamma(profile.d * alpha) - log_gamma(profile.n + profile.d * alpha)
    unseen = log_gamma(alpha)
    for j in range(len(profile.counts)):
        if profile.counts[j]:
            total += profile.sizes[j] * (log_gamma(profile.counts[j] + alpha) - unseen)
    return total


class DirichletRule(NamedTuple):
    alpha: float

    def score(self, profile: Profile) -> float:
        return log_dirichlet(profile, self.alpha)

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for j in range(len(masses)):
            masses[j] = profile.sizes[j] * (profile.counts[j] + self.alpha)
        return 1.0 / (profile.n + profile.d * self.alpha)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class Dirichlet(Estimator):
    """Adds alpha to every count"""

    time_consistent = True

    def __init__(self, d: int, alpha: float = 0.5) -> None:
        super().__init__(d)
        if isinstance(alpha, str) or not SMALLEST_ALPHA <= alpha <= LARGEST_ALPHA:
            raise SettingsError(
                f"alpha must be a number from {SMALLEST_ALPHA:g} to {LARGEST_ALPHA:g}, "
                f"not {alpha!r}"
            )
        self.alpha = float(alpha)

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(DirichletRule(self.alpha))


class Laplace(Dirichlet):
    """Adds 1 to every count"""

    def __init__(self, d: int) -> None:
        super().__init__(d, 1.0)


class KrichevskyTrofimov(Dirichlet):
    """Krichevsky-Trofimov: adds 1/2 to every count"""

    def __init__(self, d: int) -> None:
        super().__init__(d, 0.5)
