"""The weighted sum of an estimator's extensions, Σ_s w_s q̄_s(x), over all states to a horizon.

The terms with s ≥ n depend on the state alone, and come from one backward pass:
F(c) = w_n q(c) + Σ_a F(c + a). The terms with s < n have passed to the tail, and are one running
number G. The mass of x is F + G. All three are kept as logarithms, since one layer can span
thousands of bits.
"""

from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from offcoder.conversions.graph import Graph, graph_of
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profile, most_classes
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import (
    Rule,
    log_mass,
    to_mass,
    total_mass,
)
from offcoder.kernels.exact import exp, log, log_add
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.system import forks, progress

BATCH_NODES = 128
NODE, LOG_G, TAIL_MEMORY = range(3)


def weight(prior: str, horizon: int, s: int) -> float:
    """w_s, where s = horizon takes all the weight that is left."""
    if prior == "last":
        return float(s == horizon)
    if prior == "sparse":
        if s == horizon:
            return 1 / (max(s - 1, 0).bit_length() + 1)
        return 1 / (s.bit_length() * (s.bit_length() + 1)) if s.bit_count() == 1 else 0.0
    return 1 / (s + 1) if s == horizon else 1 / ((s + 1) * (s + 2))


class Lattice(NamedTuple):
    horizon: int
    graph: Graph
    log_own: np.ndarray
    """ln w_n q(c)"""
    log_f: np.ndarray


@inline
def _sum_batch(lattice: Lattice, start: int, stop: int, terms: np.ndarray) -> None:
    """For nodes of one layer. Their exponentials are taken in a loop apart, which is in vectors."""
    graph, log_f = lattice.graph, lattice.log_f
    count = 0
    for node in range(start, stop):
        first, top = count, lattice.log_own[uint64(node)]
        terms[uint64(count)], count = top, count + 1
        for edge in range(graph.first_edges[uint64(node)], graph.first_edges[uint64(node + 1)]):
            terms[uint64(count)] = log_f[uint64(graph.successors[uint64(edge)])]
            top, count = max(top, terms[uint64(count)]), count + 1
        for i in range(first, count):
            terms[uint64(i)] -= top
        log_f[uint64(node)] = top
    for i in range(count):
        terms[uint64(i)] = exp(terms[uint64(i)])
    count = 0
    for node in range(start, stop):
        total, count = terms[uint64(count)], count + 1
        for edge in range(graph.first_edges[uint64(node)], graph.first_edges[uint64(node + 1)]):
            total, count = total + graph.sizes[uint64(edge)] * terms[uint64(count)], count + 1
        log_f[uint64(node)] += log(total)


@kernel
def _sum_layer(lattice: Lattice, start: int, stop: int, terms: np.ndarray) -> None:
    for first in range(start, stop, BATCH_NODES):
        _sum_batch(lattice, first, min(first + BATCH_NODES, stop), terms)


@lru_cache(1)
def build(estimator: Estimator, horizon: int, prior: str) -> Lattice:
    graph, layers = graph_of(estimator.structure, estimator.d, horizon)
    nodes, done = len(graph.first_edges) - 1, 0
    estimator.expect(nodes)
    lattice = Lattice(horizon, graph, np.empty(nodes), np.empty(nodes))
    places = []
    for n, layer in enumerate(layers):
        here, w = slice(done, done := done + len(layer.keys)), weight(prior, horizon, n)
        lattice.log_own[here] = estimator.layer_log_probabilities(layer, n) + log(w) if w else -inf
        progress.report("setting up", done, nodes)
        places.append(here)
    terms = np.empty(BATCH_NODES + min(BATCH_NODES * estimator.d, len(graph.sizes)))
    for here in reversed(places):
        _sum_layer(lattice, here.start, here.stop, terms)
        progress.report("summing", nodes - here.start, nodes)
    return lattice


class LatticeRule(NamedTuple):
    lattice: Lattice
    tail: Rule
    has_tail: bool
    log_passed: np.ndarray
    """For each class, what G becomes after one of its symbols."""

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        self.tail.weigh(memory[TAIL_MEMORY:], profile, masses)
        if profile.n >= self.lattice.horizon:
            return 1.0
        lattice, node = self.lattice, int(memory[NODE])
        passed = log_add(memory[LOG_G], lattice.log_own[node]) if self.has_tail else -inf
        passed -= log(total_mass(profile, masses))
        top = -inf
        for j in range(len(masses)):
            log_size = log(float(profile.sizes[j]))
            self.log_passed[j] = passed + log_mass(masses[j]) - log_size
            log_f = lattice.log_f[lattice.graph.successors[lattice.graph.first_edges[node] + j]]
            masses[j] = log_add(log_f, self.log_passed[j]) + log_size
            top = max(top, masses[j])
        for j in range(len(masses)):
            masses[j] = to_mass(masses[j] - top) if top > -inf else 0.0
        return 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        if profile.n < self.lattice.horizon:
            graph = self.lattice.graph
            edge = graph.first_edges[int(memory[NODE])] + chosen
            memory[NODE], memory[LOG_G] = graph.successors[edge], self.log_passed[chosen]
        self.tail.learn(memory[TAIL_MEMORY:], profile, chosen)


def over(
    estimator: Estimator, horizon: int, prior: str, tail: ReadyRule, has_tail: bool = True
) -> ReadyRule:
    """The predictor of the lattice with this prior and tail."""
    with forks.lock_for(estimator, horizon, prior):
        lattice = build(estimator, horizon, prior)
    scratch = np.empty(most_classes(estimator.d, estimator.structure.labelled))
    rule = LatticeRule(lattice, tail.rule, has_tail, scratch)
    return ReadyRule(rule, (0.0, -inf, *tail.memory), tail.responders)
