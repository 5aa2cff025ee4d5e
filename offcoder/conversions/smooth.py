"""Good-Turing with its counts of counts smoothed: regret O(n^(2/3)) on any alphabet.

With a strength a, a symbol seen r times weighs (r + 1)(m_{r+1} + a) / (m_r − 1 + a), and the unseen
share m_1 + a. This is the even mixture of six strengths. `docs/theory.md` proves its bound.
"""

import functools
from math import log2
from typing import NamedTuple

import numpy as np

from offcoder.conversions.base import UNENDING, Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, uint64
from offcoder.kernels.vectors import Vector, load, store, total

STRENGTHS = np.array([1.0, 4.0, 16.0, 64.0, 256.0, 1024.0])
LANES = vectors.width(len(STRENGTHS))
# The memory, for each strength. Its posterior is its weight times SHIFT^-shifts, so that it can
# fall any distance behind and come back. Its sum is that of its weights over all symbols.
WEIGHTS, SHIFTS, SUMS = (part * len(STRENGTHS) for part in range(3))
SHIFT = float(1 << 400)
NEGLIGIBLE = 1e-17
SUMMED_TERMS = 1 << 14
TERMS_TO_DOUBLE = 1 << 12


@inline
def _class_masses(r: int, size: int, size_above: int) -> Vector:
    """Under each strength, of the `size` symbols with count `r`."""
    a = load(STRENGTHS, 0, LANES)
    if r == 0 or size == 0:
        return (size_above + a) * min(size, 1)
    return (r + 1.0) * size * (size_above + a) / (size - 1 + a)


@inline
def _size_of(profile: Profile, j: int, r: int) -> int:
    """The size of class `j`, if there is one and it has count `r`."""
    is_there = 0 <= j < len(profile.counts) and profile.counts[uint64(j)] == r
    return profile.sizes[uint64(j)] if is_there else 0


@inline
def _size_above(profile: Profile, above: int) -> int:
    """m_{r+1} for the class after `above`."""
    is_next = profile.counts[uint64(above)] == profile.counts[uint64(above + 1)] + 1
    return profile.sizes[uint64(above)] * is_next


@inline
def _add_strength(
    profile: Profile, masses: np.ndarray, start: int, stop: int, a: float, scale: float
) -> None:
    for j in range(start, stop):
        r, size = profile.counts[uint64(j)], profile.sizes[uint64(j)]
        above = _size_above(profile, j - 1) + a
        masses[uint64(j)] += scale * (r + 1.0) * size * above / (size - 1 + a)


@inline
def _keep_in_range(memory: np.ndarray) -> None:
    for k in range(len(STRENGTHS)):
        if memory[WEIGHTS + k] < 1 / SHIFT:
            memory[WEIGHTS + k] *= SHIFT
            memory[SHIFTS + k] += 1
        elif memory[SHIFTS + k] and memory[WEIGHTS + k] > 1:
            memory[WEIGHTS + k] /= SHIFT
            memory[SHIFTS + k] -= 1


@inline
def _is_unshifted(memory: np.ndarray) -> Vector:
    return 1.0 - vectors.minimum(load(memory, SHIFTS, LANES), 1.0)


class SmoothRule(NamedTuple):
    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        counts, sizes, last = profile.counts, profile.sizes, len(masses) - 1
        scales = load(memory, WEIGHTS, LANES) * _is_unshifted(memory) / load(memory, SUMS, LANES)
        seen = last + (counts[last] > 0)
        masses[0] = total(scales * _class_masses(counts[0], sizes[0], 0))
        # Most classes have one symbol. For those, the strengths add up without a division.
        plain, for_each_above = total(scales), total(scales / load(STRENGTHS, 0, LANES))
        shared = seen
        for j in range(1, seen):
            is_alone = sizes[uint64(j)] == 1
            alone = (counts[uint64(j)] + 1.0) * (
                plain + for_each_above * _size_above(profile, j - 1)
            )
            masses[uint64(j)] = alone
            shared = min(shared, seen if is_alone else j)
        for j in range(shared, seen):
            masses[uint64(j)] = 0.0
        for k in range(len(STRENGTHS)):
            if memory[WEIGHTS + k] > NEGLIGIBLE and not memory[SHIFTS + k]:
                _add_strength(profile, masses, shared, seen, STRENGTHS[k], vectors.lane(scales, k))
        if 0 < seen == last:
            masses[last] = total(scales * _class_masses(0, 1, _size_above(profile, last - 1)))
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        r, size = profile.counts[chosen] + 0, profile.sizes[chosen] + 0
        below, above = _size_of(profile, chosen + 1, r - 1), _size_of(profile, chosen - 1, r + 1)
        top = _size_of(profile, chosen - 1 - (above > 0), r + 2)
        own, sums = _class_masses(r, size, above), load(memory, SUMS, LANES)
        weights = load(memory, WEIGHTS, LANES) * own / sums
        store(memory, WEIGHTS, weights * (1 / total(weights * _is_unshifted(memory))))
        _keep_in_range(memory)
        # One symbol moves up, which changes the masses of three classes.
        gained = _class_masses(r, size - 1, above + 1) + _class_masses(r + 1, above + 1, top)
        lost = own + _class_masses(r + 1, above, top)
        if below:
            gained = gained + _class_masses(r - 1, below, size - 1)
            lost = lost + _class_masses(r - 1, below, size)
        store(memory, SUMS, sums + (gained - lost))


@functools.cache
def _summed_losses() -> tuple[np.ndarray, np.ndarray]:
    """Lengths n, and for each strength a bound on Σ log2(S_t / (t + 1)) over t < n.

    The far terms fall, so the first of each group stands for all of it.
    """
    doublings = np.arange(0, log2(UNENDING / SUMMED_TERMS) + 1, 1 / TERMS_TO_DOUBLE)
    n = np.concatenate([np.arange(SUMMED_TERMS), np.floor(SUMMED_TERMS * 2**doublings)])
    t, a = n[:-1], STRENGTHS[:, None]
    rest = np.minimum(t, 1) + t * (1.5 / (a + 1) + 1 / (4 * a - 2))
    row_sums = t + a + a * np.log1p(t / a) + np.sqrt(2 * a * t) + rest
    return n, np.pad(np.log2(row_sums / (t + 1)) * np.diff(n), ((0, 0), (1, 0))).cumsum(axis=1)


class Smooth(Conversion):
    """Good-Turing with smoothed counts of counts: sublinear regret on any alphabet"""

    spec = "smooth"
    goes_with = "both Good-Turings"
    depends_on_order = True

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        if not estimator.counts_partitions:
            raise self.impossible("has no counts of counts to smooth", "n1")

    def step_seconds(self, d: int) -> float:
        return 1e-7 + 3 * super().step_seconds(d)

    def start(self) -> ReadyRule:
        even, none = [1 / len(STRENGTHS)] * len(STRENGTHS), [0.0] * len(STRENGTHS)
        return ReadyRule(SmoothRule(), (*even, *none, *STRENGTHS.tolist()))

    def bound(self, n: int) -> float:
        """Strength 1 is `n1`, whose own bound is the better one on short strings."""
        lengths, losses = _summed_losses()
        proven = min(np.interp(n, lengths, row) for row in losses)
        proven += (self.estimator.log_scale(n) or 0.0) / LN2
        return log2(len(STRENGTHS)) + min(float(proven), self.estimator.n1_bound(n) or 0.0)
