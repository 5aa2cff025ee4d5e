"""Estimators that are defined by their predictions, and so are online from the start."""

from itertools import islice

import numpy as np

from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import (
    Profile,
    Profiles,
    most_classes,
    profile_at,
    promote,
)
from offcoder.estimators.machinery.rule import Rule
from offcoder.estimators.machinery.states import Layer, Structure, layers
from offcoder.kernels.exact import log
from offcoder.kernels.jit import inline, kernel


@inline
def _log_chance(rule: Rule, profile: Profile, masses: np.ndarray, j: int) -> float:
    unit = rule.weigh(masses[:0], profile, masses[: len(profile.counts)])
    return log(masses[j] * unit / profile.sizes[j])


@kernel
def _extend(
    rule: Rule, profiles: Profiles, masses: np.ndarray, before: np.ndarray, after: np.ndarray
) -> None:
    for state in range(len(before)):
        profile = profile_at(profiles, state)
        for j in range(len(profile.counts)):
            after[profiles.starts[state] + j] = before[state] + _log_chance(
                rule, profile, masses, j
            )


@kernel
def _score(
    rule: Rule, earlier: np.ndarray, counts: np.ndarray, sizes: np.ndarray, masses: np.ndarray
) -> float:
    """Of a string whose symbols have each occurred `earlier` times. The profile starts empty."""
    classes, d, total = 1, sizes[0] + 0, 0.0
    for n in range(len(earlier)):
        j = classes - 1
        while counts[j] != earlier[n]:
            j -= 1
        total += _log_chance(rule, Profile(counts[:classes], sizes[:classes], n, d), masses, j)
        classes = promote(counts, sizes, classes, j)
    return total


class Sequential(Estimator):
    """Its rule has no memory, and its unit makes the masses sum to 1."""

    structure = Structure.PATTERNS
    time_consistent = is_sequential = True

    def layer_scores(self, layer: Layer, n: int) -> np.ndarray:
        """Each edge of a layer leads to a state of its own in the next."""
        scores, masses = np.zeros(1), np.empty(most_classes(self.d, False))
        for earlier, _ in islice(layers(self.structure, self.d, n), n):
            before, scores = scores, np.empty(earlier.profiles.starts[-1])
            _extend(self.ratios().rule, earlier.profiles, masses, before, scores)
        return scores

    def string_score(self, string: tuple[int, ...]) -> float:
        seen: dict[int, int] = {}
        earlier = np.zeros(len(string), np.int64)
        for t, symbol in enumerate(string):
            earlier[t] = seen[symbol] = seen.get(symbol, -1) + 1
        room = min(len(string), most_classes(self.d, False)) + 2
        counts, sizes = np.zeros(room, np.int32), np.full(room, self.d, np.int32)
        return _score(self.ratios().rule, earlier, counts, sizes, np.empty(room))
