"""Any converted estimator in each context: a seen symbol keeps its probability."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.discounts import FEATURES, GROWTH, LARGER, TOTAL
from offcoder.estimators.machinery.profile import Profile, class_of, most_classes, promote
from offcoder.estimators.machinery.rule import Rule, total_mass
from offcoder.kernels.jit import inline, outlined
from offcoder.kernels.machine import window
from offcoder.models.ngram.shares import Orders
from offcoder.models.ngram.trie import EXTRA, Trie, allocate, word

# The extra words of a context. Its profile is the counts and then the sizes, each with ROOM.
N, CLASSES, ROOM, PROFILE, MEMORY = range(5)


class Converted(NamedTuple):
    rule: Rule
    d: int
    labelled: bool
    first_memory: np.ndarray
    masses: np.ndarray
    # For each order: the classes of its context, and the share of a symbol in each.
    classes: np.ndarray
    counts: np.ndarray
    shares: np.ndarray

    def open_context(self, trie: Trie, orders: Orders, order: int, context: int) -> None:
        extra = word(trie, context + EXTRA)
        profile, unit = _profile(self, trie, extra), 1.0 / _weigh(self, trie, extra)
        orders.leftovers[order], self.classes[order] = 0.0, len(profile.counts)
        for j in range(len(profile.counts)):
            self.counts[order, j] = profile.counts[j]
            self.shares[order, j] = self.masses[j] * unit / profile.sizes[j]
            if not profile.counts[j]:
                orders.leftovers[order] += self.masses[j] * unit
        _fit_coefficients(
            profile, self.shares[order], window(orders.coefficients, order * FEATURES, FEATURES)
        )

    def share_of(self, orders: Orders, order: int, symbol: int, count: int) -> float:
        counts = window(self.counts[order], 0, self.classes[order])
        return self.shares[order, symbol if self.labelled else class_of(counts, count)]

    def adapt(self, orders: Orders, order: int, count: int, reach: float) -> None:
        """Its rule learns when the symbol is counted."""

    def counted(self, trie: Trie, order: int, context: int, symbol: int, before: int) -> None:
        if not word(trie, context + EXTRA):
            trie.pool[context + EXTRA] = _new_extra(self, trie)
        pool, extra = trie.pool, word(trie, context + EXTRA)
        profile = _profile(self, trie, extra)
        j = symbol if self.labelled else class_of(profile.counts, before)
        if len(self.first_memory):
            _weigh(self, trie, extra)
            memory = window(trie.floats, (extra + MEMORY) // 2, len(self.first_memory))
            self.rule.learn(memory, profile, j)
        pool[extra + N] += 1
        if self.labelled:
            profile.counts[j] += 1
            return
        if pool[extra + CLASSES] == pool[extra + ROOM]:
            _move_profile(trie, extra, 2 * word(trie, extra + ROOM))
        start, room = word(trie, extra + PROFILE), word(trie, extra + ROOM)
        counts, sizes = window(pool, start, room), window(pool, start + room, room)
        pool[extra + CLASSES] = promote(counts, sizes, len(profile.counts), j)


def converted(rule: Rule, memory: tuple[float, ...], d: int, labelled: bool, n: int) -> Converted:
    room = most_classes(d, labelled)
    scratch = np.zeros(n, np.int64), np.zeros((n, room), np.int32), np.zeros((n, room))
    return Converted(rule, d, labelled, np.array(memory, np.float64), np.zeros(room), *scratch)


def words_for_one_count(smoothing: Converted) -> int:
    return MEMORY + 1 + 2 * len(smoothing.first_memory) + 4 * (len(smoothing.masses) + 2)


@inline
def _profile(smoothing: Converted, trie: Trie, extra: int) -> Profile:
    start, classes = word(trie, extra + PROFILE), word(trie, extra + CLASSES)
    sizes = window(trie.pool, start + word(trie, extra + ROOM), classes)
    return Profile(window(trie.pool, start, classes), sizes, word(trie, extra + N), smoothing.d)


@outlined
def _weigh(smoothing: Converted, trie: Trie, extra: int) -> float:
    """Fill the masses, and return their sum."""
    profile = _profile(smoothing, trie, extra)
    masses = window(smoothing.masses, 0, len(profile.counts))
    memory = window(trie.floats, (extra + MEMORY) // 2, len(smoothing.first_memory))
    smoothing.rule.weigh(memory, profile, masses)
    return total_mass(profile, masses)


@outlined
def _move_profile(trie: Trie, extra: int, room: int) -> None:
    pool, old, start = trie.pool, word(trie, extra + PROFILE), allocate(trie, 2 * room)
    for j in range(pool[extra + CLASSES]):
        pool[start + j], pool[start + room + j] = pool[old + j], pool[old + pool[extra + ROOM] + j]
    pool[extra + PROFILE], pool[extra + ROOM] = start, room


@inline
def _new_extra(smoothing: Converted, trie: Trie) -> int:
    allocate(trie, trie.usage.used % 2)  # floats start at an even word
    extra = allocate(trie, MEMORY + 2 * len(smoothing.first_memory))
    for i in range(len(smoothing.first_memory)):
        trie.floats[(extra + MEMORY) // 2 + i] = smoothing.first_memory[i]
    _move_profile(trie, extra, smoothing.d if smoothing.labelled else 2)
    trie.pool[extra + CLASSES] = smoothing.d if smoothing.labelled else 1
    sizes = _profile(smoothing, trie, extra).sizes
    for j in range(len(sizes)):
        sizes[j] = 1 if smoothing.labelled else smoothing.d
    return extra


@inline
def _fit_coefficients(profile: Profile, shares: np.ndarray, coefficients: np.ndarray) -> None:
    """Exact for the small counts. The larger get a straight line with the right total.

    Only the coder's way through a node takes these. Reported lengths take the shares themselves.
    """
    counts, larger = profile.counts, 0
    symbols = occurrences = mass = 0.0
    while larger < len(counts) and counts[larger] > LARGER:
        size = float(profile.sizes[larger])
        symbols, occurrences = symbols + size, occurrences + size * counts[larger]
        mass, larger = mass + size * shares[larger], larger + 1
    span = counts[0] - counts[max(larger - 1, 0)]
    slope = (shares[0] - shares[larger - 1]) / span if span else 0.0
    coefficients[TOTAL], coefficients[GROWTH] = slope, 0.0
    coefficients[LARGER] = (mass - slope * occurrences) / max(symbols, 1.0)
    for j in range(larger, len(counts)):
        if 0 < counts[j] <= LARGER:
            coefficients[counts[j] - 1] = shares[j] - slope * counts[j]
