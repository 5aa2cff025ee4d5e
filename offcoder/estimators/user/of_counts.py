"""A user's function of the counts."""

from collections.abc import Callable
from functools import lru_cache, partial
from math import isclose
from typing import Any

import numpy as np

from offcoder.estimators.machinery.profile import Profiles, profile_at
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.states import Structure
from offcoder.estimators.user.base import CACHE_BYTES, ROUNDING, Definition, UserEstimator
from offcoder.estimators.user.weigher import Weigher
from offcoder.spec import Value


class OfCounts(UserEstimator):
    def __init__(self, d: int, name: str, definition: Definition, params: dict[str, Value]) -> None:
        super().__init__(d, name)
        self.definition, self.params, self.is_score = definition, params, definition.score
        self.structure = Structure.PARTITIONS if definition.label_invariant else Structure.COUNTS
        self.effort += d // 16
        self._cached = lru_cache(CACHE_BYTES // (8 * d + 200) + 1)(self._evaluate)

    def _evaluate(self, key: bytes) -> float:
        counts = np.frombuffer(key, np.int64)
        return self.checked_value(
            lambda: self.definition.function(counts.copy(), **self.params), counts
        )

    def value(self, counts: np.ndarray) -> float:
        return self._cached(counts.tobytes())

    def check_hints(self) -> None:
        for string in self.hint_samples():
            counts = np.bincount(np.array(string, np.int64), minlength=self.d)
            if not isclose(self.value(counts), self.string_score(string), abs_tol=ROUNDING):
                raise self.fault("is declared label-invariant, but is not", counts)
            if ratio := self.definition.ratio:
                row = self.checked_row(partial(ratio, counts.copy(), **self.params), counts)
                self.check_ratio(string, row, counts)

    def scores(self, profiles: Profiles) -> np.ndarray:
        def score(i: int) -> float:
            counts, sizes, _, _ = profile_at(profiles, i)
            return self.value(counts.astype(np.int64).repeat(sizes))

        count = len(profiles.lengths)
        return self.evaluate_all(score, range(count), count)

    def ratios(self, exact: bool = False) -> ReadyRule:
        return _CountsWeigher(self, None if exact else self.definition.ratio).ready_rule()


class _CountsWeigher(Weigher):
    def __init__(self, estimator: OfCounts, ratio: Callable[..., Any] | None) -> None:
        super().__init__(estimator.d, estimator.structure.labelled)
        self._estimator, self._ratio = estimator, ratio

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        estimator, full = self._estimator, counts.astype(np.int64).repeat(sizes)
        firsts = sizes.cumsum() - sizes
        if ratio := self._ratio:
            row = estimator.checked_row(lambda: ratio(full.copy(), **estimator.params), full)
            return row[firsts] / (row.max() or 1.0) * sizes, 1.0
        logs = np.log(sizes)
        for j, first in enumerate(firsts.tolist()):
            full[first] += 1
            logs[j] += estimator.value(full)
            full[first] -= 1
        return estimator.next_masses(logs, estimator.value(full), int(full.sum()))
