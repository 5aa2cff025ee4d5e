"""The states of all lengths up to a horizon, and the edges between them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.states import (
    Layer,
    Structure,
    layers,
    state_counts,
    states_up_to,
)
from offcoder.system import forks

MOST_EDGES = 1 << 25
MOST_KEPT_NODES = 1 << 21
"""A graph up to this size is kept for the next estimator. Plain `mix` on bytes has half."""


class Graph(NamedTuple):
    first_edges: np.ndarray
    successors: np.ndarray
    sizes: np.ndarray
    """How many symbols take each edge."""


def graph_of(structure: Structure, d: int, horizon: int) -> tuple[Graph, Iterable[Layer]]:
    """The graph is whole once the last layer has been taken."""
    if states_up_to(structure, d, horizon) > MOST_KEPT_NODES:
        return _growing(structure, d, horizon)
    with forks.lock_for(structure, d, horizon):
        return _kept(structure, d, horizon)


@lru_cache(1)
def _kept(structure: Structure, d: int, horizon: int) -> tuple[Graph, list[Layer]]:
    graph, growing = _growing(structure, d, horizon)
    return graph, list(growing)


def _growing(structure: Structure, d: int, horizon: int) -> tuple[Graph, Iterator[Layer]]:
    counts = list(islice(state_counts(structure, d), horizon + 1))
    room = min(MOST_EDGES, sum(counts[:-1]) * d)
    graph = Graph(*(np.empty(size, np.int32) for size in (sum(counts) + 1, room, room)))

    def fill() -> Iterator[Layer]:
        node = edge = 0
        for n, (layer, arrivals) in enumerate(layers(structure, d, horizon)):
            graph.successors[edge - len(arrivals) : edge] = arrivals + node
            starts = layer.profiles.starts if n < horizon else np.zeros(counts[n] + 1, np.int64)
            graph.first_edges[node : node + len(starts)] = starts + edge
            graph.sizes[edge : edge + starts[-1]] = layer.profiles.sizes[: starts[-1]]
            node, edge = node + counts[n], edge + int(starts[-1])
            yield layer

    return graph, fill()
