"""Rules: the compiled form of an estimator or a conversion.

A rule is a NamedTuple of constants with the methods below. What it remembers of one context
beyond the counts lives in `memory`, a short array that the model keeps for it.
"""

from typing import Protocol

import numpy as np

from offcoder.estimators.machinery.profile import Profile, Profiles, profile_at
from offcoder.kernels import vectors
from offcoder.kernels.exact import exp, log
from offcoder.kernels.jit import inline, kernel, uint64

LANES = vectors.width(8)
LOG_FAINT = -650.0
FAINT = exp(LOG_FAINT)
TIE = 1e-10
"""Log-likelihoods this close are equal but for rounding."""


class Rule(Protocol):
    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        """Set `masses[j]` in proportion to the chance that the next symbol is in class `j`.

        An estimator's rule returns the unit that turns them into ratios of its score.
        """

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        """Update `memory` for a symbol of class `chosen`: after `weigh`, before it is counted."""


class Score(Protocol):
    """What the rule of an offline estimator has too."""

    def score(self, profile: Profile) -> float:
        """ln q(x), apart from a factor that depends on the length alone."""


@inline
def total_mass(profile: Profile, masses: np.ndarray) -> float:
    """The sum of `masses`. If that is 0, they are first made uniform."""
    count, total = len(masses), 0.0
    whole = count - count % len(LANES)
    if whole:
        sums = vectors.load(masses, 0, LANES)
        for start in range(len(LANES), whole, len(LANES)):
            sums = sums + vectors.load(masses, start, LANES)
        total = vectors.total(sums)
    for j in range(whole, count):
        total += masses[uint64(j)]
    if total > 0.0:
        return total
    for j in range(count):
        masses[j] = profile.sizes[j] / profile.d
    return 1.0


@inline
def to_mass(log_value: float) -> float:
    """e^log_value. Below FAINT, where that would underflow, a number that `log_mass` can undo.

    The coder gives all of those its smallest interval, and reported lengths stay exact.
    """
    return exp(log_value) if log_value >= LOG_FAINT else FAINT / (1.0 + (LOG_FAINT - log_value))


@inline
def log_mass(mass: float) -> float:
    return log(mass) if mass >= FAINT or mass == 0.0 else LOG_FAINT + 1.0 - FAINT / mass


@inline
def rebase(logs: np.ndarray) -> None:
    """Subtract the largest, so that long sums of logarithms keep their precision."""
    top = logs[0]
    for value in logs:
        top = max(top, value)
    if top > -np.inf:
        for k in range(len(logs)):
            logs[k] -= top


@inline
def first_best(logs: np.ndarray) -> int:
    """The first that ties with the largest, after `rebase`."""
    for k in range(len(logs)):
        if logs[k] >= -TIE:
            return k
    return 0


@kernel
def score_all(rule: Score, profiles: Profiles, scores: np.ndarray) -> None:
    for i in range(len(scores)):
        scores[i] = rule.score(profile_at(profiles, i))
