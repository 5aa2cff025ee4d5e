"""Good-Turing's discounts as Katz (1987) takes them, from the n-grams of a whole order.

One context has too few symbols for counts of counts. So the converted estimator runs once for each
order, with its n-grams as symbols, and N times its probability of one with count r is Turing's r*.
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder.sources import MAX_ALPHABET
from offcoder.estimators.machinery.discounts import FEATURES, LANES, LARGER, TOTAL
from offcoder.estimators.machinery.profile import MOST_CLASSES, Profile, class_of, promote
from offcoder.estimators.machinery.rule import Rule, total_mass
from offcoder.kernels.jit import inline, outlined
from offcoder.kernels.machine import window
from offcoder.kernels.vectors import Vector, load, total, with_lane

LEAST = 0.05
"""What a small count gives up at least, and what it keeps at least."""
POOL = np.dtype([("n", np.int64), ("classes", np.int64), ("has_changed", np.int64)])


class Katz(NamedTuple):
    """A discount rule. Each array has a row for each order."""

    rule: Rule
    pools: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    memories: np.ndarray
    masses: np.ndarray
    latest: np.ndarray

    def discounts(self, order: int, sums: Vector) -> Vector:
        if self.pools[order].has_changed:
            _refresh(self, order)
        discounts = load(self.latest, order * FEATURES, LANES)
        # A context with only larger counts would leave nothing, so it counts one for the unseen.
        return with_lane(discounts, TOTAL, total(discounts * sums) == 0)

    def recount(self, order: int, count: int) -> None:
        pool, profile = self.pools[order], _profile(self, order)
        j = class_of(profile.counts, count)
        if self.memories.shape[1]:
            _weigh(self, order)
            self.rule.learn(self.memories[order], profile, j)
        pool.classes = promote(self.counts[order], self.sizes[order], pool.classes, j)
        pool.n, pool.has_changed = pool.n + 1, 1
        unseen = pool.classes - 1
        self.sizes[order, unseen] = max(self.sizes[order, unseen], 2)  # n-grams never run out

    def fit(self, order: int, sums: Vector, gradient: Vector) -> None:
        """It fits nothing."""


def katz(rule: Rule, memory: tuple[float, ...], n: int) -> Katz:
    pools = np.zeros(n, POOL)
    counts, sizes = np.zeros((2, n, MOST_CLASSES + 1), np.int32)
    pools["classes"], sizes[:, 0] = 1, MAX_ALPHABET
    memories, masses = np.tile(np.array(memory, np.float64), (n, 1)), np.zeros(MOST_CLASSES)
    return Katz(rule, pools, counts, sizes, memories, masses, np.zeros((n, FEATURES)))


@inline
def _profile(katz: Katz, order: int) -> Profile:
    pool = katz.pools[order]
    counts = window(katz.counts[order], 0, pool.classes)
    return Profile(counts, window(katz.sizes[order], 0, pool.classes), pool.n, MAX_ALPHABET)


@outlined
def _weigh(katz: Katz, order: int) -> float:
    profile = _profile(katz, order)
    masses = window(katz.masses, 0, len(profile.counts))
    katz.rule.weigh(katz.memories[order], profile, masses)
    return total_mass(profile, masses)


@inline
def _number_with(profile: Profile, count: int) -> int:
    j = class_of(profile.counts, count)
    return profile.sizes[j] * (profile.counts[j] == count)


@outlined
def _refresh(katz: Katz, order: int) -> None:
    """Larger counts keep all, so the small ones give up more, to free as much as Turing does."""
    profile = _profile(katz, order)
    unit, katz.pools[order].has_changed = profile.n / _weigh(katz, order), 0
    spared, once = (LARGER + 1) * _number_with(profile, LARGER + 1), _number_with(profile, 1)
    scale = once / (once - spared) if 2 * spared < once else 1.0
    for j in range(class_of(profile.counts, LARGER), len(profile.counts) - 1):
        r = profile.counts[j]
        discount = (r - katz.masses[j] * unit / profile.sizes[j]) * scale
        katz.latest[order, r - 1] = min(max(discount, LEAST), r - LEAST)
