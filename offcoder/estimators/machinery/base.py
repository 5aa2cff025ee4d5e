"""What every estimator offers to the conversions."""

from functools import lru_cache
from math import inf
from typing import Any, cast

import numpy as np

from offcoder.estimators.machinery.discounts import DiscountRule
from offcoder.estimators.machinery.profile import Profiles, profiles_of
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import Score, score_all
from offcoder.estimators.machinery.states import Layer, Structure, layers, longest_within
from offcoder.kernels.exact import log_binomial, log_sum
from offcoder.kernels.jit import kernel
from offcoder.spec import Spec, defaults_of
from offcoder.system import progress

SUM_EDGES = 1 << 26
"""The work spent on a sum over all strings before it counts as out of reach."""


class Estimator:
    """An offline estimator on `d` symbols: q_n(x) is its score of `x` times a scale for `n`."""

    spec: str
    full_spec: str
    """With every key that `spec` leaves to a default."""
    structure = Structure.PARTITIONS
    time_consistent = False
    is_score = False
    """Whether the scale is 1 over the sum of the scores, and has no formula."""
    is_sequential = False
    """Whether it is defined by its predictions, whose product is its score."""
    counts_partitions = False
    """Whether its score is Good-Turing's, which the counts of counts decide."""
    needs_interpolation = False
    effort = 1
    """The time to score a state, relative to a simple formula."""
    tolerance = 0.0
    """What its archives get, so that they open where its probabilities come out a little off."""
    python_code: str | None = None
    """The name to show for the user's code, if this runs any."""

    def __init__(self, d: int) -> None:
        self.d = d

    @classmethod
    def defaults(cls, spec: Spec) -> dict[str, Any]:
        """The values that keys take where `spec` leaves them out."""
        return defaults_of(cls, 1)

    def check(self) -> None:
        """Refuse what cannot work on `d` symbols. Before this, no code of the user's has run."""

    def step_seconds(self, d: int) -> float:
        """About the most that weighing `d` symbols takes, apart from any code of the user's."""
        return 1e-9 * (d if self.structure.labelled else min(d, 2048))

    def ratios(self, exact: bool = False) -> ReadyRule:
        """The rule that weighs each symbol by the score of the string with it appended.

        With `exact`, its unit must be right too.
        """
        raise NotImplementedError

    def limit(self) -> ReadyRule | None:
        """The closed form of the `lim` conversion, if one is known."""
        return self.ratios() if self.time_consistent else None

    def fitted(self) -> ReadyRule | None:
        """The predictor with the parameter fitted to the past, if there is a parameter."""
        return None

    def discounts(self, orders: int) -> DiscountRule | None:
        """Its rule for `ngram`, if it leaves each symbol its count less a discount."""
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
        score_all(cast(Score, self.ratios().rule), profiles, scores)
        return scores

    def string_score(self, string: tuple[int, ...]) -> float:
        counts = np.bincount(np.array(string, np.int64), minlength=self.d)
        return float(self.scores(profiles_of(counts[None], self.structure.labelled))[0])

    def log_scale(self, n: int) -> float | None:
        """ln of the factor that all strings of length `n` share; None if out of reach."""
        return _log_reciprocal_sum(self, n) if self.is_score else 0.0

    def expect(self, evaluations: int) -> None:
        """Notice that this many states are about to be scored."""

    def layer_scores(self, layer: Layer, n: int) -> np.ndarray:
        return self.scores(layer.profiles)

    def summed_scale(self, layer: Layer, n: int) -> float:
        """`log_scale` of a score, from the layer of length `n`."""
        return _negated(log_sum(self.layer_scores(layer, n) + layer.log_strings))

    def layer_log_probabilities(self, layer: Layer, n: int) -> np.ndarray:
        """ln q_n of one string of each state."""
        scores = self.layer_scores(layer, n)
        if self.is_score:
            return scores + _negated(log_sum(scores + layer.log_strings))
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
    for layer, _ in layers(estimator.structure, estimator.d, n):
        last = layer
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
