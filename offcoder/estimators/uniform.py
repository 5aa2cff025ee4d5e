"""The uniform estimator: every string of a length is as likely as any other."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.exact import log


class UniformRule(NamedTuple):
    d: int

    def score(self, profile: Profile) -> float:
        return -profile.n * log(float(self.d))

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for j in range(len(masses)):
            masses[j] = profile.sizes[j]
        return 1.0 / self.d

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """It needs only the counts."""


class Uniform(Estimator):
    """Every string is as likely as any other"""

    time_consistent = True

    def ratios(self, exact: bool = False) -> ReadyRule:
        return ReadyRule(UniformRule(self.d))
