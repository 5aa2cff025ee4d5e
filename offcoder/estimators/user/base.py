"""What the user's estimators share: calling their code, and checking what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from math import exp, inf
from typing import Any

import numpy as np

from offcoder.errors import EstimatorError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.rule import FAINT, LOG_FAINT
from offcoder.estimators.machinery.states import Layer, layers, longest_within
from offcoder.kernels.exact import log_sum
from offcoder.plugins import described
from offcoder.system import progress

CACHE_BYTES = 1 << 25
ROUNDING = 1e-9
"""How far above 1 a probability may be through rounding."""
DEFAULT_TOLERANCE = 1e-6
"""Enough for the last digits of a logarithm of a few hundred million nats."""
EARLY_CHECK_EDGES = 200
CHECKED_ALPHABET = 1024
"""Up to this size it is cheap to try every next symbol of a few strings."""
SHOWN = 12

String = tuple[int, ...]


@dataclass(frozen=True)
class Definition:
    """What was given to `@offcoder.estimator`."""

    function: Callable[..., Any]
    label_invariant: bool
    ratio: Callable[..., Any] | None
    score: bool
    whole: Callable[..., Any] | None = None


class UserEstimator(Estimator):
    effort, tolerance = 64, DEFAULT_TOLERANCE

    def __init__(self, d: int, name: str) -> None:
        super().__init__(d)
        self.python_code = f"the estimator {name!r}"
        self._forecast: progress.Forecast | None = None

    def check(self) -> None:
        self.check_short_strings()
        self.check_hints()

    def check_hints(self) -> None:
        """Refuse hints that a few short strings contradict."""

    def check_short_strings(self) -> None:
        """Refuse at once an estimator whose first few lengths sum to more than 1."""
        longest = min(longest_within(self.structure, self.d, EARLY_CHECK_EDGES), 4)
        longest = max(longest, self.d <= CHECKED_ALPHABET or not self.structure.labelled)
        for n, (layer, _) in enumerate(layers(self.structure, self.d, longest)):
            self.layer_log_probabilities(layer, n)

    def layer_log_probabilities(self, layer: Layer, n: int) -> np.ndarray:
        values = super().layer_log_probabilities(layer, n)
        self.check_sum(log_sum(values + layer.log_strings), n)
        return values

    def check_sum(self, log_total: float, n: int) -> None:
        if log_total > ROUNDING * (1 + n):
            raise EstimatorError(
                f"{self.python_code} sums to {exp(min(log_total, 700)):.6g} over strings of length "
                f"{n}, which is more than 1; if it is a score, declare it with score=True"
            )

    def next_masses(self, logs: np.ndarray, past: float, n: int) -> tuple[np.ndarray, float]:
        """`masses_from` the strings of length `n + 1`, which together must not pass 1 either."""
        if not self.is_score:
            self.check_sum(log_sum(logs), n + 1)
        return masses_from(logs, past)

    def hint_samples(self) -> list[String]:
        last = self.d - 1
        return [(), (last,), (0, last, last)] if self.d <= CHECKED_ALPHABET else []

    def check_ratio(self, string: String, hinted: np.ndarray, argument: Any) -> None:
        logs = np.array([self.string_score((*string, symbol)) for symbol in range(self.d)])
        masses, _ = masses_from(logs, self.string_score(string))
        if masses.any() and not np.allclose(hinted / (hinted.max() or 1), masses, 1e-6, 1e-12):
            raise self.fault("has a ratio that disagrees with its function", argument)

    def fault(self, problem: str, argument: Any) -> EstimatorError:
        return EstimatorError(f"{self.python_code} {problem} on {_shown(argument)}")

    def guarded(self, function: Callable[[], Any], argument: Any) -> Any:
        try:
            return function()
        except Exception as error:
            raise self.fault(f"raised {described(error)}", argument) from error

    def checked_value(self, function: Callable[[], Any], argument: Any) -> float:
        value: float = self.guarded(lambda: float(function()), argument)
        if not value < inf:
            raise self.fault(f"returned {value}", argument)
        if value > ROUNDING and not self.is_score:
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


def _shown(argument: Any) -> str:
    if isinstance(argument, np.ndarray) and len(argument) > SHOWN:
        used = np.flatnonzero(argument)
        pairs = ", ".join(f"{symbol}: {argument[symbol]}" for symbol in used[:SHOWN])
        return f"the counts {{{pairs}{', ...' * (len(used) > SHOWN)}}} of {argument.sum()} symbols"
    if isinstance(argument, tuple) and len(argument) > SHOWN:
        return f"the string of {len(argument)} symbols that ends {argument[-SHOWN:]}"
    return str(argument.tolist() if isinstance(argument, np.ndarray) else argument)


def masses_from(logs: np.ndarray, past: float) -> tuple[np.ndarray, float]:
    """Masses and their unit, from the log scores of the next strings and of the past."""
    top = float(logs[logs.argmax()])
    if past == -inf or top == -inf:
        return np.zeros(len(logs)), 1.0
    logs = logs - top
    masses = np.exp(logs)
    if logs[logs.argmin()] < LOG_FAINT:
        faint = logs < LOG_FAINT
        masses[faint] = FAINT / (1 + (LOG_FAINT - logs[faint]))  # as `to_mass`
    return masses, exp(max(min(top - past, 700), -700))
