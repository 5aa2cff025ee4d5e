"""The counts of a string, in the form that estimators read.

Symbols are grouped in classes that an estimator cannot tell apart. For one that ignores the
symbols' names, a class is all the symbols with one count, highest count first and the unseen
last. There are at most √(2n) + 1 of these, however large the alphabet. For any other estimator
the profile is *labelled*: class `a` is symbol `a` alone.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.exact import log_factorial
from offcoder.kernels.jit import inline, uint64

MOST_CLASSES = (1 << 16) + 1
"""Enough for any string of fewer than 2^31 symbols."""


class Profile(NamedTuple):
    counts: np.ndarray
    """How often each member of a class occurs."""
    sizes: np.ndarray
    """How many members a class has."""
    n: int
    d: int


class Profiles(NamedTuple):
    """Many profiles, end to end."""

    starts: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    lengths: np.ndarray
    d: int


@inline
def profile_at(profiles: Profiles, i: int) -> Profile:
    start, stop = profiles.starts[i], profiles.starts[i + 1]
    counts, sizes = profiles.counts[start:stop], profiles.sizes[start:stop]
    return Profile(counts, sizes, profiles.lengths[i], profiles.d)


def most_classes(d: int, labelled: bool) -> int:
    return d if labelled else min(d, MOST_CLASSES)


def profiles_of(counts: np.ndarray, labelled: bool) -> Profiles:
    """The profiles of the rows of `counts`, which has a column for each symbol."""
    rows, d = counts.shape
    lengths = counts.sum(axis=1, dtype=np.int64)
    if labelled:
        flat = counts.astype(np.int32).ravel()
        return Profiles(np.arange(rows + 1) * d, flat, np.ones_like(flat), lengths, d)
    flat = -np.sort(-counts.astype(np.int32), axis=1).ravel()
    is_first = np.diff(flat, prepend=-1) != 0
    is_first[::d] = True
    firsts = np.flatnonzero(is_first)
    sizes = np.diff(firsts, append=len(flat)).astype(np.int32)
    return Profiles(
        np.searchsorted(firsts, np.arange(rows + 1) * d), flat[firsts], sizes, lengths, d
    )


@inline
def distinct(profile: Profile) -> int:
    """The number of symbols that occur, in a profile that is not labelled."""
    last = len(profile.counts) - 1
    return profile.d - profile.sizes[last] if profile.counts[last] == 0 else profile.d


@inline
def class_of(counts: np.ndarray, count: int) -> int:
    """The first class whose count is at most `count`, in a profile that is not labelled."""
    first, last = 0, len(counts) - 1
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if counts[uint64(middle)] > count else (first, middle)
    return first


@inline
def log_multinomial(profile: Profile) -> float:
    """ln of the number of strings with the same counts."""
    orders = log_factorial(profile.n)
    for j in range(len(profile.counts)):
        orders -= profile.sizes[j] * log_factorial(profile.counts[j])
    return orders


@inline
def promote(counts: np.ndarray, sizes: np.ndarray, classes: int, j: int) -> int:
    """Count one member of class `j` once more, and return the new number of classes."""
    count = counts[j] + 1
    if j > 0 and counts[j - 1] == count:
        sizes[j - 1] += 1
        sizes[j] -= 1
        if sizes[j] > 0:
            return classes
        for i in range(j, classes - 1):
            counts[uint64(i)] = counts[uint64(i + 1)]
            sizes[uint64(i)] = sizes[uint64(i + 1)]
        return classes - 1
    if sizes[j] == 1:
        counts[j] = count
        return classes
    for i in range(classes, j, -1):
        counts[uint64(i)] = counts[uint64(i - 1)]
        sizes[uint64(i)] = sizes[uint64(i - 1)]
    counts[j], sizes[j] = count, 1
    sizes[j + 1] -= 1
    return classes + 1
