"""What every estimator offers to the conversions."""

from functools import lru_cache
from math import inf

import numpy as np

from offcoder import progress
from offcoder.estimators.profile import Profiles, profiles_of
from offcoder.estimators.rule import Online, score_all
from offcoder.estimators.states import Level, Structure, levels, longest_within
from offcoder.kernels.exact import log_binomial, log_sum
from offcoder.kernels.jit import kernel

SUM_EDGES = 1 << 26
"""The work spent on a sum over all strings before it counts as out of reach."""


class Estimator:
    """An offline estimator on `d` symbols: q_n(x) is its score of `x` times a scale for `n`."""

    spec: str
    structure = Structure.PARTITIONS
    time_consistent = False
    is_score = False
    """Whether the scale is 1 over the sum of the scores, and has no formula."""
    effort = 1
    """The time to score a state, relative to a simple formula."""
    python_code: str | None = None
    """The name to show for the user's code, if this runs any."""

    def __init__(self, d: int) -> None:
        self.d = d

    def ratios(self, exact: bool = False) -> Online:
        """The rule that weighs each symbol by the score of the string with it appended.

        With `exact`, its unit must be right too.
        """
        raise NotImplementedError

    def limit(self) -> Online | None:
        """The closed form of the `lim` conversion, if one is known."""
        return self.ratios() if self.time_consistent else None

    def plugin(self) -> Online | None:
        """The predictor with the parameter fitted to the past, if there is a parameter."""
        return None

    def n1_bound(self, n: int) -> float | None:
        """A proven bound on the regret of `n1` at length `n`, in bits."""
        return 0.0 if self.time_consistent else None

    def limit_bound(self, n: int) -> float | None:
        """A proven bound on the regret of `limit` at length `n`, in bits."""
        return 0.0 if self.time_consistent else None

    def scores(self, profiles: Profiles) -> np.ndarray:
        """The log score of each profile."""
        scores = np.empty(len(profiles.lengths))
        score_all(self.ratios().rule, profiles, scores)
        return scores

    def string_score(self, string: tuple[int, ...]) -> float:
        counts = np.bincount(np.array(string, np.int64), minlength=self.d)
        return float(self.scores(profiles_of(counts[None], self.structure.labelled))[0])

    def log_scale(self, n: int) -> float | None:
        """ln of the factor that all strings of length `n` share; None if out of reach."""
        return _log_reciprocal_sum(self, n) if self.is_score else 0.0

    def expect(self, evaluations: int) -> None:
        """Notice that this many states are about to be scored."""

    def level_scores(self, level: Level, n: int) -> np.ndarray:
        return self.scores(level.profiles)

    def summed_scale(self, level: Level, n: int) -> float:
        """`log_scale` of a score, from the level of length `n`."""
        return _negated(log_sum(self.level_scores(level, n) + level.log_strings))

    def level_log_probabilities(self, level: Level, n: int) -> np.ndarray:
        """ln q_n of one string of each state."""
        scores = self.level_scores(level, n)
        if self.is_score:
            return scores + _negated(log_sum(scores + level.log_strings))
        return scores + self.log_scale(n)


def _negated(log_total: float) -> float:
    return 0.0 if log_total == -inf else -log_total


@lru_cache(4096)
def _log_reciprocal_sum(estimator: Estimator, n: int) -> float | None:
    budget = SUM_EDGES // estimator.effort
    if estimator.d == 2 and estimator.structure.merged:
        return _negated(_log_binary_sum(estimator, n)) if n <= budget else None
    if n > longest_within(estimator.structure, estimator.d, budget // 4):
        return None
    for level, _ in levels(estimator.structure, estimator.d, n):
        last = level
    return estimator.summed_scale(last, n)


def _log_binary_sum(estimator: Estimator, n: int) -> float:
    parts = []
    # Slices of a fixed size, since the order of a sum can decide a coded bit.
    for part in progress.even_slices("normalizing", n + 1, 1 << 16):
        ones = np.arange(part.start, part.stop)
        counts = np.column_stack([n - ones, ones])
        terms = estimator.scores(profiles_of(counts, estimator.structure.labelled))
        _add_log_binomials(terms, n, part.start)
        parts.append(log_sum(terms))
    return log_sum(np.array(parts))


@kernel
def _add_log_binomials(terms: np.ndarray, n: int, start: int) -> None:
    for i in range(len(terms)):
        terms[i] += log_binomial(n, start + i)
