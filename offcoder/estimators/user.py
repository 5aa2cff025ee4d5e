"""Estimators that the user writes as one function, of counts or of the whole string."""

import reprlib
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from math import exp, inf
from typing import Any, Generic, TypeVar

import numpy as np

from offcoder import progress
from offcoder.errors import EstimatorError
from offcoder.estimators.base import Estimator
from offcoder.estimators.callback import Weigher
from offcoder.estimators.profile import Profiles, profile_at
from offcoder.estimators.rule import FAINT, LOG_FAINT, Online
from offcoder.estimators.states import Level, Structure, levels, longest_within
from offcoder.kernels.exact import log_sum
from offcoder.spec import Value

CACHE_BYTES = 1 << 25
CACHED_STRING_LENGTH = 64
TOLERANCE = 1e-9
"""How far above 1 a probability may be through rounding."""
EARLY_CHECK_EDGES = 200

String = tuple[int, ...]
State = TypeVar("State")


@dataclass(frozen=True)
class Definition:
    """What was given to `@offcoder.estimator`."""

    function: Callable[..., Any]
    label_invariant: bool
    ratio: Callable[..., Any] | None
    score: bool


class UserEstimator(Estimator):
    effort = 64

    def __init__(self, d: int, name: str) -> None:
        super().__init__(d)
        self.python_code = f"the estimator {name!r}"
        self._forecast: progress.Forecast | None = None

    def check_short_strings(self) -> None:
        """Refuse at once an estimator whose first few lengths sum to more than 1."""
        longest = min(longest_within(self.structure, self.d, EARLY_CHECK_EDGES + self.d), 4)
        for n, (level, _) in enumerate(levels(self.structure, self.d, longest)):
            self.level_log_probabilities(level, n)

    def level_log_probabilities(self, level: Level, n: int) -> np.ndarray:
        values = super().level_log_probabilities(level, n)
        if (total := log_sum(values + level.log_strings)) > TOLERANCE * (1 + n):
            raise EstimatorError(
                f"{self.python_code} sums to {exp(min(total, 700)):.6g} over the strings of length "
                f"{n}, which is more than 1; if it is a score, declare it with score=True"
            )
        return values

    def fault(self, problem: str, argument: Any) -> EstimatorError:
        shown = reprlib.repr(argument.tolist() if isinstance(argument, np.ndarray) else argument)
        return EstimatorError(f"{self.python_code} {problem} on {shown}")

    def guarded(self, function: Callable[[], Any], argument: Any) -> Any:
        try:
            return function()
        except Exception as error:
            raise self.fault(f"raised {error!r}", argument) from error

    def checked_value(self, function: Callable[[], Any], argument: Any) -> float:
        value: float = self.guarded(lambda: float(function()), argument)
        if not value < inf:
            raise self.fault(f"returned {value}", argument)
        if value > TOLERANCE and not self.is_score:
            raise self.fault(f"returned {value:.6g}, the log of more than probability 1,", argument)
        return value

    def checked_row(self, function: Callable[[], Any], argument: Any) -> np.ndarray:
        row: np.ndarray = self.guarded(lambda: np.array(function(), np.float64), argument)
        if row.shape != (self.d,) or not (row.min() >= 0 and row.max() < inf):
            raise self.fault(f"did not give {self.d} finite, non-negative weights", argument)
        return row

    def evaluate_all(
        self, function: Callable[[Any], float], arguments: Iterable, count: int
    ) -> Any:
        values, remaining = np.empty(count), iter(arguments)
        for part in progress.slices("scoring", count, 1 << 16, self._forecast):
            values[part] = [function(x) for x in islice(remaining, part.stop - part.start)]
        return values

    def expect(self, evaluations: int) -> None:
        self._forecast = progress.Forecast(str(self.python_code), evaluations)


def masses_from(logs: np.ndarray, past: float) -> tuple[np.ndarray, float]:
    """Masses and their unit, from the log scores of the next strings and of the past."""
    top = logs.max()
    if past == -inf or top == -inf:
        return np.zeros(len(logs)), 1.0
    logs = logs - top
    faint = FAINT / (1 + np.maximum(LOG_FAINT - logs, 0))  # as `to_mass`
    return np.where(logs >= LOG_FAINT, np.exp(logs), faint), exp(max(min(top - past, 700), -700))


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

    def scores(self, profiles: Profiles) -> np.ndarray:
        def score(i: int) -> float:
            counts, sizes, _, _ = profile_at(profiles, i)
            return self.value(counts.astype(np.int64).repeat(sizes))

        count = len(profiles.lengths)
        return self.evaluate_all(score, range(count), count)

    def ratios(self, exact: bool = False) -> Online:
        return _CountsWeigher(self, None if exact else self.definition.ratio).online()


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
        return masses_from(logs, estimator.value(full))


class HistoryWeigher(Weigher, Generic[State]):
    """Keeps a state for the whole past of each context. A node names a string in a trie."""

    memory = (0.0,)

    def __init__(self, d: int) -> None:
        super().__init__(d, labelled=True)
        self._parents, self._symbols = array("q", [0]), array("l", [0])
        self._states: dict[int, State] = {}

    def state_after(self, string: String) -> State:
        raise NotImplementedError

    def advanced(self, state: State, symbol: int) -> State:
        """The state after one more symbol. It may be `state` itself, changed."""
        raise NotImplementedError

    def state(self, node: int) -> State:
        if node not in self._states:
            backwards, ancestor = [], node
            while ancestor:
                backwards.append(self._symbols[ancestor])
                ancestor = self._parents[ancestor]
            self._states[node] = self.state_after(tuple(reversed(backwards)))
        return self._states[node]

    def learn(self, node: int, symbol: int) -> int:
        child = len(self._parents)
        self._parents.append(node)
        self._symbols.append(symbol)
        if node in self._states:
            self._states[child] = self.advanced(self._states.pop(node), symbol)
        return child


class OfWholeString(UserEstimator):
    structure = Structure.STRINGS

    def level_scores(self, level: Level, n: int) -> np.ndarray:
        return self.evaluate_all(self.string_score, product(range(self.d), repeat=n), self.d**n)


class OfString(OfWholeString):
    def __init__(self, d: int, name: str, definition: Definition, params: dict[str, Value]) -> None:
        super().__init__(d, name)
        self.definition, self.params, self.is_score = definition, params, definition.score
        self._cached = lru_cache(CACHE_BYTES // (8 * CACHED_STRING_LENGTH + 200))(self._evaluate)

    def _evaluate(self, string: String) -> float:
        return self.checked_value(
            lambda: self.definition.function(string, self.d, **self.params), string
        )

    def string_score(self, string: String) -> float:
        return (self._cached if len(string) <= CACHED_STRING_LENGTH else self._evaluate)(string)

    def ratios(self, exact: bool = False) -> Online:
        return _StringWeigher(self, None if exact else self.definition.ratio).online()


class _StringWeigher(HistoryWeigher[String]):
    def __init__(self, estimator: OfString, ratio: Callable[..., Any] | None) -> None:
        super().__init__(estimator.d)
        self._estimator, self._ratio = estimator, ratio

    def state_after(self, string: String) -> String:
        return string

    def advanced(self, state: String, symbol: int) -> String:
        return (*state, symbol)

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        estimator, past = self._estimator, self.state(node)
        if ratio := self._ratio:
            row = estimator.checked_row(lambda: ratio(past, estimator.d, **estimator.params), past)
            return row / (row.max() or 1.0), 1.0
        logs = [estimator.string_score((*past, symbol)) for symbol in range(estimator.d)]
        return masses_from(np.array(logs), estimator.string_score(past))
