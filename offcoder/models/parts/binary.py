"""A converted estimator on yes-no decisions, from their two counts."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.rule import Rule, learn, total_mass, weigh
from offcoder.kernels.jit import inline, int64
from offcoder.kernels.machine import window


class BinaryRule(NamedTuple):
    """A converted binary estimator, with room for the profile of two counts."""

    rule: Rule
    labelled: bool
    counts: np.ndarray
    sizes: np.ndarray
    masses: np.ndarray


def binary_rule(rule: Rule, labelled: bool) -> BinaryRule:
    return BinaryRule(rule, labelled, np.zeros(2, np.int32), np.zeros(2, np.int32), np.zeros(2))


@inline
def _profile(binary: BinaryRule, zeros: int, ones: int) -> tuple[Profile, int]:
    """The profile of the counts, and the class of symbol 1."""
    one = int(binary.labelled or zeros > ones)
    classes = 2 if binary.labelled or zeros != ones else 1
    binary.counts[one], binary.counts[1 - one] = ones, zeros
    binary.sizes[0], binary.sizes[1] = 3 - classes, 1
    counts, sizes = window(binary.counts, 0, classes), window(binary.sizes, 0, classes)
    return Profile(counts, sizes, int64(zeros + ones), 2), one


@inline
def chance_of_one(binary: BinaryRule, memory: np.ndarray, zeros: int, ones: int) -> float:
    profile, one = _profile(binary, zeros, ones)
    masses = window(binary.masses, 0, len(profile.counts))
    weigh(binary.rule, memory, profile, masses)
    total = total_mass(profile, masses)
    return masses[one] / (total * profile.sizes[one])


@inline
def learn_bit(binary: BinaryRule, memory: np.ndarray, zeros: int, ones: int, bit: int) -> None:
    if len(memory):
        chance_of_one(binary, memory, zeros, ones)
        profile, one = _profile(binary, zeros, ones)
        learn(binary.rule, memory, profile, one if bit or len(profile.counts) == 1 else 1 - one)
