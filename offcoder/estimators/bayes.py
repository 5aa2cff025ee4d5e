"""The Bayes mixture over a finite class of i.i.d. sources, and its largest term (MAP, or MDL)."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import FAINT, LANES, first_best, rebase, to_mass
from offcoder.estimators.machinery.source_classes import CLASSES, find_class
from offcoder.estimators.machinery.states import Structure
from offcoder.kernels import vectors
from offcoder.kernels.exact import exp, exp_of_lanes, log, log_add
from offcoder.kernels.jit import inline
from offcoder.kernels.machine import count_ones
from offcoder.kernels.vectors import Vector, load, store
from offcoder.spec import Spec, Value, defaults_of

SUM, LARGEST, FITTED = range(3)
NEGLIGIBLE = -300.0
"""The log of a term so far below the largest that it changes no bit of their sum."""


@inline
def _log_terms(rule: "ClassRule", profile: Profile, start: int) -> Vector:
    """ln w P(x) of the sources from `start`."""
    terms = load(rule.log_weights, start, LANES)
    for a in range(profile.d):
        if profile.counts[a]:
            logs = load(rule.log_sources, a * len(rule.log_weights) + start, LANES)
            terms = terms + logs * profile.counts[a]
    return terms


class ClassRule(NamedTuple):
    """Its memory is each source's log posterior, relative to the best."""

    combine: int
    sources: np.ndarray
    log_sources: np.ndarray
    """A row for each symbol. Both logarithms are padded to whole vectors with -inf."""
    log_weights: np.ndarray
    terms: np.ndarray

    def score(self, profile: Profile) -> float:
        tops = _log_terms(self, profile, 0)
        store(self.terms, 0, tops)
        for start in range(len(LANES), len(self.terms), len(LANES)):
            terms = _log_terms(self, profile, start)
            store(self.terms, start, terms)
            tops = vectors.maximum(tops, terms)
        top = vectors.greatest(tops)
        if self.combine != SUM or top == -inf:
            return top
        sums = exp_of_lanes(load(self.terms, 0, LANES) - top)
        for start in range(len(LANES), len(self.terms), len(LANES)):
            terms = load(self.terms, start, LANES) - top
            if count_ones(vectors.at_most(terms, NEGLIGIBLE)) < len(LANES):
                sums = sums + exp_of_lanes(terms)
        return top + log(vectors.total(sums))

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
                    term = memory[k] + self.log_sources[a, k]
                    exact = log_add(exact, term) if self.combine == SUM else max(exact, term)
                masses[a] = to_mass(exact)
        return 1.0 / past if self.combine == SUM and past else 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        for k in range(len(memory)):
            memory[k] += self.log_sources[chosen, k]
        rebase(memory)


class OverClass(Estimator):
    structure = Structure.COUNTS

    def __init__(self, d: int, class_: str = "dyadic", **keys: Value) -> None:
        super().__init__(d)
        self._sources, weights = find_class(str(Spec(str(class_), keys)))
        self._class, self.probabilities = class_, self._sources.size
        logs = np.vectorize(log)(np.vstack([self._sources.T, weights]))
        self._prior = tuple(logs[-1] - logs[-1].max())
        padding = (0, 0), (0, -len(weights) % len(LANES))
        self._logs = np.ascontiguousarray(np.pad(logs, padding, constant_values=-inf))
        self.effort = 1 + self.probabilities // 128

    @classmethod
    def defaults(cls, spec: Spec) -> dict[str, Any]:
        own = super().defaults(spec)
        name = spec.with_defaults(own).get("class")
        return own | defaults_of(CLASSES[str(name).lower()])

    def check(self) -> None:
        if (symbols := self._sources.shape[1]) != self.d:
            hint = ": use the alphabet bits" if symbols == 2 else ""
            raise SettingsError(
                f"the class {self._class} has {symbols} symbols, not {self.d}{hint}"
            )

    def step_seconds(self, d: int) -> float:
        return 2e-9 * self.probabilities

    def _rule(self, combine: int) -> ReadyRule:
        logs = self._logs
        rule = ClassRule(combine, self._sources, logs[:-1], logs[-1], np.empty(logs.shape[1]))
        return ReadyRule(rule, self._prior)


class Bayes(OverClass):
    """The mixture of a finite class of i.i.d. sources"""

    time_consistent = True

    def ratios(self, exact: bool = False) -> ReadyRule:
        return self._rule(SUM)


class Map(OverClass):
    """The best weighted source of a finite class, normalized"""

    is_score = True

    def ratios(self, exact: bool = False) -> ReadyRule:
        return self._rule(LARGEST)

    def fitted(self) -> ReadyRule:
        return self._rule(FITTED)
