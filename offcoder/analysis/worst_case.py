"""The exact worst-case regret of a converted estimator.

Strings with the same counts share q, so it is enough to carry, for each state, the least
likely path to it. Where predictions depend on the order of the past, the states are the strings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from math import exp, inf
from typing import NamedTuple, Self

import numpy as np

from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.conversions.base import Conversion
from offcoder.conversions.graph import MOST_EDGES
from offcoder.conversions.horizons import MOST_WORK
from offcoder.conversions.registry import find_conversion
from offcoder.errors import LimitError
from offcoder.estimators.machinery.profile import Profiles, most_classes, profile_at
from offcoder.estimators.machinery.rule import Rule, log_mass, total_mass
from offcoder.estimators.machinery.states import (
    Layer,
    Structure,
    layers,
    longest_within,
    states_up_to,
)
from offcoder.kernels.exact import LN2, log
from offcoder.kernels.jit import kernel
from offcoder.spec import Named, whole_number
from offcoder.system import progress
from offcoder.tables.columns import WORST_CASE_COLUMNS
from offcoder.tables.results import Record, Results
from offcoder.tables.table import Table
from offcoder.tables.units import table_in


@dataclass(frozen=True)
class WorstCase(Record):
    estimator: str
    conversion: str
    n: int
    regret_bits: float
    bound_bits: float | None
    witness: list[int]
    """A string that attains the regret."""
    expected_regret_bits: float | None
    """The mean regret of a string drawn from q_n, scaled to sum to 1."""
    by_length: list["WorstCase"] = field(default_factory=list, repr=False)
    """The same for the lengths 1 to n."""
    alphabet_size: int | None = None

    @classmethod
    def table_of(cls, records: Sequence[Self], unit: str) -> Table:
        """With a row for each length."""
        keys = [each.name for each in fields(cls) if each.name != "by_length"]
        cases = [case for record in records for case in record.by_length or [record]]
        rows = [{key: getattr(case, key) for key in keys} for case in cases]
        return table_in(Table(rows, WORST_CASE_COLUMNS, ["estimator", "conversion"]), unit)


class Paths(NamedTuple):
    """For each state: the greatest and mean -ln p of its strings, and the way to the worst."""

    worst: np.ndarray
    mean: np.ndarray
    parents: np.ndarray
    steps: np.ndarray
    """The last symbol if states are labelled, otherwise its count before."""


@kernel
def _predict(
    rule: Rule,
    normalized: bool,
    profiles: Profiles,
    successors: np.ndarray,
    memories: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Fill -ln p for each edge, and the rule's memory for each state of the next layer."""
    (now, then), made = memories, 0
    for state in range(len(now)):
        profile = profile_at(profiles, state)
        masses = scratch[: len(profile.counts)]
        unit = rule.weigh(now[state], profile, masses)
        total = total_mass(profile, masses)
        scale = 1.0 / total if normalized else unit
        for j in range(len(masses)):
            edge = profiles.starts[state] + j
            losses[edge] = log(profile.sizes[j] / scale) - log_mass(masses[j])
            if successors[edge] == made:
                for i in range(now.shape[1]):
                    then[made, i] = now[state, i]
                rule.learn(then[made], profile, j)
                made += 1


@kernel
def _extend(
    layers: tuple[Layer, Layer],
    paths: tuple[Paths, Paths],
    labelled: bool,
    successors: np.ndarray,
    losses: np.ndarray,
) -> None:
    (layer, child), (before, after) = layers, paths
    for state in range(len(before.worst)):
        profile = profile_at(layer.profiles, state)
        for j in range(len(profile.counts)):
            edge = layer.profiles.starts[state] + j
            to, loss = successors[edge], losses[edge]
            if before.worst[state] + loss > after.worst[to]:
                after.worst[to], after.parents[to] = before.worst[state] + loss, state
                after.steps[to] = j if labelled else profile.counts[j]
            portion = profile.sizes[j] * exp(layer.log_strings[state] - child.log_strings[to])
            after.mean[to] += portion * (before.mean[state] + loss)


def _no_paths(states: int, worst: float) -> Paths:
    numbers = (np.zeros(states, np.int32) for _ in range(2))
    return Paths(np.full(states, worst), np.zeros(states), *numbers)


def search_structure(conversion: Conversion, n: int) -> Structure:
    """The states to search over. A search that cannot finish is refused."""
    estimator = conversion.estimator
    merged = estimator.structure.merged and not conversion.depends_on_order
    structure = Structure((estimator.structure.labelled, merged))
    edges = min(MOST_EDGES, MOST_WORK // estimator.effort)
    largest = min(longest_within(structure, estimator.d, edges), conversion.longest)
    if whole_number("n", n, 0, 1 << 62) > largest:
        raise LimitError(
            f"n = {n} is too large for {estimator.spec} with {conversion.spec} on {estimator.d} "
            f"symbols; the largest that works is {largest}"
        )
    return structure


def worst_case(
    estimator: Named, conversion: str = DEFAULT_CONVERSION, alphabet_size: int = 2, n: int = 1
) -> WorstCase:
    """The greatest regret over all strings of length `n`, and of each shorter length."""
    converted = find_conversion(estimator, conversion, alphabet_size)
    structure, q = search_structure(converted, n), converted.estimator
    ready, scratch = converted.start(), np.empty(most_classes(q.d, structure.labelled))
    states = states_up_to(structure, q.d, n)
    q.expect(states)
    paths, memories = _no_paths(1, 0.0), np.array([ready.memory], np.float64)
    ways, found, done, layer = [], [], 0, None
    for length, (child, successors) in enumerate(layers(structure, q.d, n)):
        if layer is not None:
            losses, after = np.empty(len(successors)), _no_paths(len(child.keys), -inf)
            both = memories, np.empty((len(child.keys), len(ready.memory)))
            _predict(
                ready.rule, converted.normalized, layer.profiles, successors, both, scratch, losses
            )
            ready.raise_errors()
            _extend((layer, child), (paths, after), structure.labelled, successors, losses)
            paths, memories = after, both[1]
            ways.append((paths.parents, paths.steps))
        layer, done = child, done + len(child.keys)
        found.append(_summary(paths, layer, q.layer_log_probabilities(layer, length)))
        progress.report("searching", done, states)
    witnesses = _witnesses(ways, [state for state, _, _ in found], structure.labelled)
    results = [
        WorstCase(
            q.spec, converted.spec, length, regret, converted.bound(length), witness, mean, [], q.d
        )
        for length, ((_, regret, mean), witness) in enumerate(zip(found, witnesses, strict=True))
    ]
    return replace(results[-1], by_length=Results(results[1:]))


def _summary(paths: Paths, layer: Layer, log_q: np.ndarray) -> tuple[int, float, float | None]:
    """The worst state, its regret, and the expected regret. Strings with q = 0 have none."""
    possible = np.flatnonzero(log_q > -inf)
    if not len(possible):
        return 0, -inf, None
    log_q, means = log_q[possible], paths.mean[possible]
    regrets, log_weights = log_q + paths.worst[possible], log_q + layer.log_strings[possible]
    mean = inf
    if np.isfinite(means).all():
        mean = float(np.average(log_q + means, weights=np.exp(log_weights - log_weights.max())))
    return int(possible[regrets.argmax()]), float(regrets.max()) / LN2, mean / LN2


def _witnesses(ways: list[tuple[np.ndarray, np.ndarray]], ends: list[int], labelled: bool) -> list:
    """Walk back from the worst state of every length at once."""
    n, states = len(ways), np.array(ends)
    steps = np.zeros((n + 1, n), np.int32)
    for t in reversed(range(n)):
        parents, last = ways[t]
        steps[t + 1 :, t], states[t + 1 :] = last[states[t + 1 :]], parents[states[t + 1 :]]
    if not labelled:
        # With the most frequent symbol first, the first with count r is the number that have more.
        more_than = np.zeros((n + 1, n + 1), np.int32)
        for t in range(n):
            rows, counts = np.arange(t + 1, n + 1), steps[t + 1 :, t].copy()
            steps[rows, t] = more_than[rows, counts]
            more_than[rows, counts] += 1
    return [steps[length, :length].tolist() for length in range(n + 1)]
