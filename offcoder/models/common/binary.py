"""A converted estimator on yes-no decisions, from their two counts."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.rule import Rule, total_mass
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import select, window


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
def _weigh(
    binary: BinaryRule, memory: np.ndarray, zeros: int, ones: int, classes: int
) -> tuple[Profile, int, float]:
    """The profile of the counts, the class of symbol 1, and the sum of the masses."""
    one = int(binary.labelled or zeros > ones)
    binary.counts[0], binary.counts[1] = (
        select(one != 0, zeros, ones),
        select(one != 0, ones, zeros),
    )
    binary.sizes[0], binary.sizes[1] = 3 - classes, 1
    counts, sizes = window(binary.counts, 0, classes), window(binary.sizes, 0, classes)
    profile, masses = (
        Profile(counts, sizes, int64(zeros + ones), 2),
        window(binary.masses, 0, classes),
    )
    binary.rule.weigh(memory, profile, masses)
    return profile, one, total_mass(profile, masses)


@inline
def chance_of_one(binary: BinaryRule, memory: np.ndarray, zeros: int, ones: int) -> float:
    if zeros == ones and not binary.labelled:
        return 0.5
    _, one, total = _weigh(binary, memory, zeros, ones, 2)
    return binary.masses[uint64(one)] / total


@inline
def learn_bit(binary: BinaryRule, memory: np.ndarray, zeros: int, ones: int, bit: int) -> None:
    if len(memory):
        classes = 2 if binary.labelled or zeros != ones else 1
        profile, one, _ = _weigh(binary, memory, zeros, ones, classes)
        binary.rule.learn(memory, profile, one if bit or classes == 1 else 1 - one)
