"""The Bayes mixture over a finite class of i.i.d. sources, and its largest term (MAP, or MDL)."""

from math import inf
from typing import NamedTuple

import numpy as np

from offcoder.errors import SettingsError
from offcoder.estimators.base import Estimator
from offcoder.estimators.profile import Profile
from offcoder.estimators.rule import FAINT, Online, first_best, rebase, to_mass
from offcoder.estimators.source_classes import find_class
from offcoder.estimators.states import Structure
from offcoder.kernels.exact import exp, log, log_add
from offcoder.kernels.jit import inline
from offcoder.spec import Spec, Value

SUM, LARGEST, FITTED = range(3)
NEGLIGIBLE = 40.0


@inline
def _log_term(rule: "ClassRule", profile: Profile, k: int) -> float:
    term = rule.log_weights[k]
    for a in range(profile.d):
        if profile.counts[a]:
            term += profile.counts[a] * rule.log_sources[k, a]
    return term


class ClassRule(NamedTuple):
    """Its memory is each source's log posterior, relative to the best."""

    combine: int
    sources: np.ndarray
    log_sources: np.ndarray
    log_weights: np.ndarray

    def score(self, profile: Profile) -> float:
        top, total = -inf, 0.0
        for k in range(len(self.log_weights)):
            top = max(top, _log_term(self, profile, k))
        if self.combine != SUM:
            return top
        for k in range(len(self.log_weights)):
            gap = _log_term(self, profile, k) - top
            if gap > -NEGLIGIBLE:
                total += exp(gap)
        return top + log(total)

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        for a in range(len(masses)):
            masses[a] = 0.0
        best, past = first_best(memory), 0.0
        for k in range(len(memory)):
            if k == best or self.combine != FITTED:
                posterior = exp(memory[k])
                past += posterior
                for a in range(len(masses)):
                    term = posterior * self.sources[k, a]
                    masses[a] = masses[a] + term if self.combine == SUM else max(masses[a], term)
        for a in range(len(masses)):
            if masses[a] < FAINT and self.combine != FITTED:
                exact = -inf
                for k in range(len(memory)):
                    term = memory[k] + self.log_sources[k, a]
                    exact = log_add(exact, term) if self.combine == SUM else max(exact, term)
                masses[a] = to_mass(exact)
        return 1.0 / past if self.combine == SUM and past else 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        for k in range(len(memory)):
            memory[k] += self.log_sources[k, chosen]
        rebase(memory)


class OverClass(Estimator):
    structure = Structure.COUNTS

    def __init__(self, d: int, class_: str = "dyadic", **keys: Value) -> None:
        super().__init__(d)
        self._sources, weights = find_class(Spec(str(class_).lower(), keys))
        if (symbols := self._sources.shape[1]) != d:
            hint = ": use the alphabet bits" if symbols == 2 else ""
            raise SettingsError(f"the class {class_} has {symbols} symbols, not {d}{hint}")
        self._log_sources = np.vectorize(log)(self._sources)
        self._log_weights = np.vectorize(log)(weights)
        self.effort = 1 + self._sources.size // 32

    def _online(self, combine: int) -> Online:
        rule = ClassRule(combine, self._sources, self._log_sources, self._log_weights)
        return Online(rule, tuple(self._log_weights - self._log_weights.max()))


class Bayes(OverClass):
    """The mixture of a finite class of i.i.d. sources"""

    time_consistent = True

    def ratios(self, exact: bool = False) -> Online:
        return self._online(SUM)


class Map(OverClass):
    """The best weighted source of a finite class, normalized"""

    is_score = True

    def ratios(self, exact: bool = False) -> Online:
        return self._online(LARGEST)

    def plugin(self) -> Online:
        return self._online(FITTED)
