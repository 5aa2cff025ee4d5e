"""The adaptive estimator for a transform.

Each node of the tree mixes estimates of its next outcome: its counts, the last outcome, what has
followed that outcome before, and a fast average. An estimate is kept as its sums before each
outcome, in one vector. The weights depend on the *situation*, and move toward the estimates that
predicted well.

The *thorough* form knows more. Its counts are those still to come, and each node has weights of its
own. It has a slow average too, which starts afresh in each *section*: the rows that start with one
symbol.
"""

from typing import Any, NamedTuple

import numpy as np

from offcoder.codecs.sorting.runs import FIRST_TALLIES, code_run
from offcoder.codecs.sorting.tree import CHOICE_BITS, CHOICE_MASK, Tree, tree_of
from offcoder.codecs.sorting.words import Words
from offcoder.coder.interval import Coder, decoding
from offcoder.coder.lanes import COUNTED, EDGE_LANES, EDGES, OUTCOMES, code_lane
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels import vectors
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import select
from offcoder.kernels.memory import Record, aligned_zeros, record, record_type
from offcoder.kernels.vectors import Vector, Width, lane, load, store, with_lane
from offcoder.system import progress

COUNTS, LAST, FOLLOWERS, FAST, SLOW, ESTIMATES = range(6)
WEIGHTS = 8
"""ESTIMATES, rounded up to a vector."""
WEIGHT_LANES = vectors.width(WEIGHTS)

QUICK_RATE, FAST_RATE, FOLLOWER_RATE = np.array([0.06, 0.125, 0.02], np.float32)
MOST_VISITS = 127
SLOW_RATES = np.maximum(1 / (np.arange(MOST_VISITS + 1) + 1.3), 0.008).astype(np.float32)
"""By the node's visits in this section."""
QUICK_LEARNING, SITUATION_LEARNING, NODE_LEARNING = (0.15, 1e-5), (0.2, 1e-5), (0.6, 0.005)
"""How fast a weight moves, and how fast it is pulled back to 1."""
MOST_REPEATS = 12
"""After so many repeats of a symbol, the rest of its run is coded at once."""
MOST_WEIGHT = np.float32(1e18)
"""Far above what text leads to. With more, the products of the coder could overflow."""
EAGER_ROWS, STEPS_PER_REWEIGHING = 1 << 11, 32
"""After the first rows, the quick form moves its weights at only one step in so many."""

# A situation is the sum of a class of each: the run, the gap, the visits and the depth.
LONG_RUN, AFTER_A_RUN = 3, 4
NEXT_RUN = np.array([0, 1, 0, 2, 0, LONG_RUN, 0, LONG_RUN, 0, LONG_RUN], np.int8)
"""At twice the run, plus 1 if the outcome repeats."""
GAP_STEP, VISIT_STEP, DEPTH_STEP, DEPTHS = 5, 15, 60, 3
"""The strides of 5 classes of run, 3 of gap and 4 of visits."""
FAR = 10
"""A gap of so many rows is in the last class."""
VISIT_CLASS = VISIT_STEP * np.searchsorted([1, 3, 20], range(MOST_VISITS + 1), "right")

CERTAIN = COUNTED + np.arange(EDGES, dtype=np.float32) * np.float32(2**-22)
"""What the averages move toward. The floor keeps them from the slow numbers near 0."""

NODE = np.dtype(
    [(field, np.int32) for field in ("first_child", "depth_class", "row", "visits", "run", "last")]
    + [("unit", np.float32), ("padding", np.int32), ("weights", np.float32, WEIGHTS)]
    + [(field, np.float32, EDGES) for field in ("counts", "fast", "slow")]
)
"""`row`, `run` and `last` are of its last visit. `unit` is 1 over its count."""
PROGRESS = record_type(
    **dict.fromkeys(("row", "section", "steps", "last_leaf", "repeats"), np.int64)
)
SLICE = 1 << 14
MOST_BYTES_A_SYMBOL = 64


class Mixture(NamedTuple):
    used: Width
    """As long as the number of estimates that it mixes."""
    children: np.ndarray
    paths: np.ndarray
    nodes: np.ndarray
    followers: np.ndarray
    """An estimate for each of `children`."""
    situations: np.ndarray
    ones: np.ndarray
    """A weight of 1 for each estimate in use."""
    sections: np.ndarray
    """The first row of each."""
    shares: np.ndarray
    tallies: np.ndarray
    """Of the lengths of runs."""


@inline
def _is_thorough(mixture: Mixture) -> bool:
    return len(mixture.used) == ESTIMATES


@kernel
def _start(tree: Tree, nodes: np.ndarray, followers: np.ndarray, ones: np.ndarray) -> None:
    for number in range(len(nodes)):
        branch, node = tree.branches[number], nodes[number]
        node.first_child, node.row = branch.first_child, -FAR
        node.depth_class = min(branch.depth, DEPTHS - 1) * DEPTH_STEP
        counts = load(tree.below, number * EDGES, EDGE_LANES)
        node.unit = np.float32(1) / lane(counts, OUTCOMES)
        store(node.weights, 0, load(ones, 0, WEIGHT_LANES))
        store(node.counts, 0, counts)
        store(node.fast, 0, counts * node.unit)
        store(node.slow, 0, counts * node.unit)
        for i in range(min(branch.stop - branch.start, OUTCOMES)):
            store(followers, (node.first_child + i) * EDGES, counts * node.unit)


def _new_mixture(words: Words, is_thorough: bool) -> Mixture:
    tree, used = tree_of(words), ESTIMATES if is_thorough else SLOW
    ones = (np.arange(WEIGHTS) < used).astype(np.float32)
    nodes = aligned_zeros(len(tree.branches), NODE)
    _start(tree, nodes, followers := aligned_zeros(len(tree.children) * EDGES, np.float32), ones)
    situations = aligned_zeros(DEPTHS * DEPTH_STEP * WEIGHTS, np.float32)
    situations.reshape(-1, WEIGHTS)[:] = ones
    sections = np.cumsum(np.concatenate([[0], words.counts[words.counts > 0], [1]]))
    return Mixture(
        vectors.width(used),
        tree.children,
        tree.paths,
        nodes,
        followers,
        situations,
        ones,
        sections,
        aligned_zeros(EDGES, np.int32),
        FIRST_TALLIES.copy(),
    )


@inline
def _situation(mixture: Mixture, node: Record, row: int) -> int:
    gap = row - node.row
    situation = node.depth_class + node.run + GAP_STEP * int64(gap > 1)
    if _is_thorough(mixture):
        situation += GAP_STEP * int64(gap >= FAR) + VISIT_CLASS[uint64(node.visits)]
    return situation * WEIGHTS


@inline
def _weight(mixture: Mixture, node: Record, situation: int, estimate: int) -> float:
    weight = mixture.situations[uint64(situation + estimate)]
    return weight * node.weights[estimate] if _is_thorough(mixture) else weight


@inline
def _followers_start(node: Record) -> int:
    return (node.first_child + node.last) * EDGES


@inline
def _mixed(mixture: Mixture, node: Record, situation: int) -> tuple[Vector, float]:
    """The sums of the masses, and the sum of the weights."""
    of_counts = _weight(mixture, node, situation, COUNTS)
    of_fast = _weight(mixture, node, situation, FAST)
    of_last = _weight(mixture, node, situation, LAST)
    of_followers = _weight(mixture, node, situation, FOLLOWERS)
    counts, fast = load(node.counts, 0, EDGE_LANES) * node.unit, load(node.fast, 0, EDGE_LANES)
    last = load(CERTAIN, node.last * EDGES, EDGE_LANES)
    followers = load(mixture.followers, _followers_start(node), EDGE_LANES)
    below = (counts * of_counts + fast * of_fast) + (last * of_last + followers * of_followers)
    total = (of_counts + of_fast) + (of_last + of_followers)
    if _is_thorough(mixture):
        of_slow = _weight(mixture, node, situation, SLOW)
        return below + load(node.slow, 0, EDGE_LANES) * of_slow, total + of_slow
    return below, total


@inline
def _mass(sums: np.ndarray, outcome: int) -> float:
    return sums[uint64(outcome + 1)] - sums[uint64(outcome)]


@inline
def _reweighed(
    weights: Vector, gains: Vector, ones: Vector, learning: tuple[float, float]
) -> Vector:
    rate, pull = learning
    return weights * (gains * rate + (1 - pull)) + ones * pull


@inline
def _reweigh(mixture: Mixture, node: Record, situation: int, outcome: int, total: float) -> None:
    """A weight gains its part in the outcome's mass, less its part in all the weight."""
    ones, followers = load(mixture.ones, 0, WEIGHT_LANES), _followers_start(node)
    masses = with_lane(ones, COUNTS, _mass(node.counts, outcome) * node.unit)
    masses = with_lane(masses, LAST, np.float32(outcome == node.last))
    masses = with_lane(masses, FOLLOWERS, _mass(mixture.followers, followers + outcome))
    masses = with_lane(masses, FAST, _mass(node.fast, outcome))
    shared, own = (
        load(mixture.situations, situation, WEIGHT_LANES),
        load(node.weights, 0, WEIGHT_LANES),
    )
    if _is_thorough(mixture):
        masses = with_lane(masses, SLOW, _mass(node.slow, outcome))
    parts = shared * own * masses
    gains = parts / vectors.total(parts) - shared * own / total
    if _is_thorough(mixture):
        store(mixture.situations, situation, _reweighed(shared, gains, ones, SITUATION_LEARNING))
        store(node.weights, 0, _reweighed(own, gains, ones, NODE_LEARNING))
    else:
        store(mixture.situations, situation, _reweighed(shared, gains, ones, QUICK_LEARNING))


@inline
def _move(sums: np.ndarray, start: int, outcome: int, rate: float) -> None:
    """In this form, rounding cannot put the sums out of order."""
    kept = load(sums, start, EDGE_LANES) * (np.float32(1) - rate)
    store(sums, start, kept + load(CERTAIN, outcome * EDGES, EDGE_LANES) * rate)


@inline
def _count(node: Record, outcome: int, times: int) -> None:
    node.unit = np.float32(1) / max(node.counts[OUTCOMES] - np.float32(times), np.float32(1))
    counted = load(COUNTED, outcome * EDGES, EDGE_LANES) * times
    store(node.counts, 0, load(node.counts, 0, EDGE_LANES) - counted)


@inline
def _learn(mixture: Mixture, node: Record, row: int, outcome: int) -> None:
    _move(mixture.followers, _followers_start(node), outcome, FOLLOWER_RATE)
    _move(node.fast, 0, outcome, FAST_RATE if _is_thorough(mixture) else QUICK_RATE)
    if _is_thorough(mixture):
        _move(node.slow, 0, outcome, SLOW_RATES[uint64(node.visits)])
        _count(node, outcome, 1)
        node.visits = min(node.visits + 1, MOST_VISITS)
    node.run = NEXT_RUN[uint64(2 * node.run + (outcome == node.last))]
    node.row, node.last = row, outcome


@inline
def _skip(mixture: Mixture, symbol: int, row: int, length: int, has_ended: bool) -> None:
    """The nodes of a run's symbol learn nothing from it, but the run's last row and its count."""
    number, path = 0, mixture.paths[uint64(symbol)]
    while number >= 0:
        node, outcome = mixture.nodes[uint64(number)], path & CHOICE_MASK
        node.row, node.run = row, AFTER_A_RUN if has_ended else LONG_RUN
        _count(node, outcome, length)
        number, path = mixture.children[uint64(node.first_child + outcome)], path >> CHOICE_BITS


@kernel
def _code(
    coder: Coder, mixture: Mixture, transform: np.ndarray, reached: Record, stop: int
) -> bool:
    """One loop takes all the steps, since the end of a symbol would be a hard branch to predict."""
    row, section, steps = reached.row, reached.section, reached.steps
    last_leaf, repeats = reached.last_leaf, reached.repeats
    number, shift, is_decoding = 0, 0, decoding(coder)
    while row < stop:
        node = mixture.nodes[uint64(number)]
        if _is_thorough(mixture):
            section += row >= mixture.sections[uint64(section + 1)]
            node.visits = select(node.row >= mixture.sections[uint64(section)], node.visits, 0)
        outcome = (
            0 if is_decoding else (mixture.paths[transform[uint64(row)]] >> shift) & CHOICE_MASK
        )
        situation = _situation(mixture, node, row)
        below, total = _mixed(mixture, node, situation)
        if not total < MOST_WEIGHT:
            return False
        outcome = code_lane(coder, outcome, below, total, mixture.shares)
        count = _mass(node.counts, outcome)
        if count < 1:
            return False
        if _is_thorough(mixture) or row < EAGER_ROWS or not steps % STEPS_PER_REWEIGHING:
            _reweigh(mixture, node, situation, outcome, total)
        child = mixture.children[uint64(node.first_child + outcome)]
        _learn(mixture, node, row, outcome)
        if is_decoding:
            transform[uint64(row)] = ~child
        is_leaf = child < 0
        number, shift = select(is_leaf, 0, child), select(is_leaf, 0, shift + CHOICE_BITS)
        row, steps = row + is_leaf, steps + 1
        if not _is_thorough(mixture):
            continue
        repeats = select(is_leaf, select(child == last_leaf, repeats + 1, 0), repeats)
        last_leaf = select(is_leaf, child, last_leaf)
        if repeats == MOST_REPEATS:
            repeats, room = repeats - 1, mixture.sections[uint64(section + 1)] - row
            if room:
                left = int64(count) - 1
                length = code_run(
                    coder, mixture.tallies, mixture.shares, transform, row, room, left
                )
                if not 0 <= length <= left:
                    return False
                row += length
                _skip(mixture, ~child, row - 1, length, length < room)
    reached.row, reached.section, reached.steps = row, section, steps
    reached.last_leaf, reached.repeats = last_leaf, repeats
    return True


def code_transform(stream: Stream, words: Words, transform: np.ndarray, is_thorough: bool) -> None:
    """Code `transform`, or fill it when `stream` decodes. It has room for `runs.SLACK` more."""
    mixture: Any = Packed(_new_mixture(words, is_thorough))
    reached = record(PROGRESS)
    for rows in progress.even_slices(progress.CODING, int(words.counts.sum()), SLICE):
        stream.reserve_for(rows.stop - rows.start, MOST_BYTES_A_SYMBOL)
        if not _code(stream.coder, mixture, transform, reached, rows.stop):
            raise DamagedError("the sorted symbols are damaged")
