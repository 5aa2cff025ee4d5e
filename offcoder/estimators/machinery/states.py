"""All strings of each length, merged into the states that an estimator can tell apart."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from itertools import accumulate, count, islice, takewhile
from math import comb, isqrt
from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profiles, profile_at, profiles_of, promote
from offcoder.kernels.exact import log
from offcoder.kernels.jit import inline, kernel
from offcoder.kernels.machine import hashed, wrapping_multiply_add

LONGEST = 8192


class Structure(Enum):
    """What a state is: (whether symbols have names, whether their order is forgotten)."""

    PARTITIONS = (False, True)
    COUNTS = (True, True)
    PATTERNS = (False, False)
    """The sequence of classes that the symbols came from."""
    STRINGS = (True, False)

    @property
    def labelled(self) -> bool:
        return self.value[0]

    @property
    def merged(self) -> bool:
        return self.value[1]


class Layer(NamedTuple):
    """The states of one length. Each class of each profile is an edge to the next layer.

    STRINGS come in lexicographic order.
    """

    profiles: Profiles
    log_strings: np.ndarray
    """ln of the number of strings in each state."""
    keys: np.ndarray
    """A sum of hashes that identifies the counts."""


def state_counts(structure: Structure, d: int) -> Iterator[int]:
    """The number of states of length 0, 1, 2, ..."""
    if structure is Structure.STRINGS:
        return (d**n for n in count())
    if structure is Structure.COUNTS:
        return (comb(n + d - 1, n) for n in count())
    return _partition_counts(d) if structure.merged else _pattern_counts(d)


def _partition_counts(d: int) -> Iterator[int]:
    table: list[list[int]] = []  # table[n][k]: partitions of n into at most k parts
    for n in count():
        row = [int(n == 0)]
        for k in range(1, min(n, d) + 1):
            row.append(row[-1] + table[n - k][min(k, n - k)])
        table.append(row)
        yield row[-1]


def _pattern_counts(d: int) -> Iterator[int]:
    paths: Counter[tuple[int, ...]] = Counter([()])
    while True:
        yield paths.total()
        longer: Counter[tuple[int, ...]] = Counter()
        for parts, number in paths.items():
            padded = (*parts, 0)[:d]
            for i in map(padded.index, set(padded)):
                longer[(*parts[:i], padded[i] + 1, *parts[i + 1 :])] += number
        paths = longer


def _width(structure: Structure, d: int, n: int) -> int:
    return d if structure.labelled else min(d, isqrt(2 * n) + 1)


def _edge_totals(structure: Structure, d: int) -> Iterator[int]:
    """About how many edges the layers up to length 0, 1, 2, ... LONGEST have together."""
    counts = zip(range(LONGEST + 1), state_counts(structure, d), strict=False)
    return accumulate(states * _width(structure, d, n) for n, states in counts)


@lru_cache(64)
def longest_within(structure: Structure, d: int, edges: int) -> int:
    """The greatest length whose layers together have at most about `edges` edges."""
    fitting = takewhile(lambda total: total <= edges, _edge_totals(structure, d))
    return max(sum(1 for _ in fitting) - 1, 0)


@lru_cache(64)
def edges_within(structure: Structure, d: int, last: int, most: int) -> int:
    """About how many edges the layers up to length `last` have, or `most` if that is fewer."""
    for n, total in enumerate(_edge_totals(structure, d)):
        if n == last or total >= most:
            break
    return min(total, most)


def layers(structure: Structure, d: int, last: int) -> Iterator[tuple[Layer, np.ndarray]]:
    """Each layer up to length `last`, with the state that each edge of the one before leads to."""
    empty = profiles_of(np.zeros((1, d), np.int32), structure.labelled)
    layer = Layer(empty, np.zeros(1), np.zeros(1, np.int64))
    yield layer, np.zeros(0, np.int32)
    sizes = state_counts(structure, d)
    next(sizes)
    for n, states in zip(range(1, last + 1), sizes, strict=False):
        room = states * _width(structure, d, n) + 1
        starts, lengths = np.zeros(states + 1, np.int64), np.full(states, n)
        profiles = Profiles(starts, np.empty(room, np.int32), np.empty(room, np.int32), lengths, d)
        child = Layer(profiles, np.empty(states), np.empty(states, np.int64))
        successors = np.empty(layer.profiles.starts[-1], np.int32)
        slots = np.zeros(2 << states.bit_length() if structure.merged else 0, np.int32)
        made = _grow(layer, structure.labelled, slots, successors, child)
        assert made == states, "two states share a key"
        layer = child
        yield layer, successors


@inline
def _add_state(layer: Layer, state: int, j: int, labelled: bool, child: Layer, new: int) -> float:
    """Write the profile that class `j` of `state` leads to; return the size of the class joined."""
    profile = profile_at(layer.profiles, state)
    start, classes = child.profiles.starts[new], len(profile.counts)
    counts, sizes = child.profiles.counts[start:], child.profiles.sizes[start:]
    for i in range(classes):
        counts[i], sizes[i] = profile.counts[i], profile.sizes[i]
    joined = 1.0
    if labelled:
        counts[j] += 1
    else:
        if j > 0 and counts[j - 1] == counts[j] + 1:
            joined += sizes[j - 1]
        classes = promote(counts, sizes, classes, j)
    child.profiles.starts[new + 1] = start + classes
    return joined


@kernel
def _grow(
    layer: Layer, labelled: bool, slots: np.ndarray, successors: np.ndarray, child: Layer
) -> int:
    """Fill `child` and `successors`. States are merged through the hash table `slots`, if any."""
    made = 0
    for state in range(len(layer.keys)):
        profile = profile_at(layer.profiles, state)
        for j in range(len(profile.counts)):
            r = profile.counts[j]
            step = (
                hashed(0, j)
                if labelled
                else wrapping_multiply_add(hashed(0, r), -1, hashed(0, r + 1))
            )
            key = wrapping_multiply_add(step, 1, layer.keys[state])
            found = made
            if len(slots):
                slot = hashed(0, key) & (len(slots) - 1)
                while slots[slot] and child.keys[slots[slot] - 1] != key:
                    slot = (slot + 1) & (len(slots) - 1)
                if not slots[slot]:
                    slots[slot] = made + 1
                found = slots[slot] - 1
            if found == made:
                joined = _add_state(layer, state, j, labelled, child, made)
                strings = float(profile.sizes[j])
                if len(slots):
                    strings *= (profile.n + 1) / ((r + 1) * joined)
                child.log_strings[made] = layer.log_strings[state] + log(strings)
                child.keys[made] = key
                made += 1
            successors[layer.profiles.starts[state] + j] = found
    return made


def states_up_to(structure: Structure, d: int, n: int) -> int:
    return sum(islice(state_counts(structure, d), n + 1))
