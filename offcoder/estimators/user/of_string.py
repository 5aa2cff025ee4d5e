"""A user's function of the whole string."""

from array import array
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import Any, Generic, TypeVar

import numpy as np

from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.states import Layer, Structure
from offcoder.estimators.user.base import CACHE_BYTES, Definition, String, UserEstimator
from offcoder.estimators.user.weigher import Weigher
from offcoder.spec import Value

CACHED_STRING_LENGTH = 64
State = TypeVar("State")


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

    def layer_scores(self, layer: Layer, n: int) -> np.ndarray:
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

    def check_hints(self) -> None:
        if ratio := self.definition.ratio:
            for string in self.hint_samples():
                row = self.checked_row(partial(ratio, string, self.d, **self.params), string)
                self.check_ratio(string, row, string)

    def string_score(self, string: String) -> float:
        return (self._cached if len(string) <= CACHED_STRING_LENGTH else self._evaluate)(string)

    def ratios(self, exact: bool = False) -> ReadyRule:
        return _StringWeigher(self, None if exact else self.definition.ratio).ready_rule()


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
        return estimator.next_masses(np.array(logs), estimator.string_score(past), len(past))
