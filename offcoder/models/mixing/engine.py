"""The mixer's loop.

Each context keeps a bit history for each decision, and each match model has a state. These are
the *lanes*. For each lane a map takes the state to three inputs: log-odds, a probability scaled
by confidence, and a correction learnt from the mixer's own error. The weights are the sum of
several sets, each selected by a small context, and all learn by gradient descent.

A recipe may add stages (`stages.py`): more features, and a last step that refines the result.
"""

import functools
from typing import Any

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import Coder
from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2, exp_of_array
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.memory import Record
from offcoder.kernels.vectors import Vector, convert, load, reinterpret, store
from offcoder.models.common.decisions import Tree
from offcoder.models.mixing import contexts, matches
from offcoder.models.mixing.contexts import Mixer
from offcoder.models.mixing.features import MATCH_LENGTH, Past
from offcoder.models.mixing.histories import STATES
from offcoder.models.mixing.journal import (
    BUCKET,
)
from offcoder.models.mixing.matches import LENGTH_GROUP, Matches

LANES_IN_REGISTERS = 16
INPUTS = 3

# A map entry is a float32 correction above an int32 of probability and count.
PROBABILITY_BITS, COUNT_BITS = 21, 10
CERTAIN = 1 << PROBABILITY_BITS
SEED_WEIGHT = 12
"""How many observations the estimator's seed counts for."""

FULL_CONFIDENCE = 3.4
RATE_SPAN = 100_000
"""The bytes after which the early rate has halved."""

SQUASH_STEPS, STEPS_PER_NAT = 2048, 64
"""The table from log-odds to probability. Weights are scaled so that their sum counts its steps."""
LAST_STEP = np.float32(SQUASH_STEPS // 2 - 1)

# What is known at a decision, packed into one integer for the selectors: (shift, bits).
NO_FACT, NODE, EXPECTATIONS, KNOWN = (0, 0), (0, 8), (8, 4), (12, 32)


@functools.cache
def squash_table() -> np.ndarray:
    log_odds = (np.arange(SQUASH_STEPS) - SQUASH_STEPS // 2) / STEPS_PER_NAT
    return ((1 << 32) / (1 + exp_of_array(-log_odds))).astype(np.uint32)


@inline
def look_up(
    mixer: Mixer, cursor: Record, models: np.ndarray, cell: int, depth: int
) -> tuple[Vector, Vector, int]:
    """Each lane's state and map entry, and the facts that follow from them."""
    lanes, hashed, facts = mixer.shape.lanes, len(mixer.shape.contexts), 0
    states, entries = load(mixer.states, 0, lanes), load(mixer.entries, 0, lanes)
    for i in range(hashed):
        state = int64(mixer.table[uint64(cursor.buckets[i] + cell)])
        states, entries = _put_lane(mixer, states, entries, i, state)
    for i in range(len(lanes) - hashed):
        alive, expected = int64(models[i].state != 0), (models[i].path >> depth) & 1
        state = models[i].state + alive * (2 * (depth > 0) + expected)
        if 2 * i < EXPECTATIONS[1]:
            facts |= (alive + alive * expected) << (EXPECTATIONS[0] + 2 * i)
        states, entries = _put_lane(mixer, states, entries, hashed + i, state)
    if len(lanes) > LANES_IN_REGISTERS:
        states, entries = load(mixer.states, 0, lanes), load(mixer.entries, 0, lanes)
    else:
        store(mixer.states, 0, states)
    return states, entries, facts | (~vectors.at_most(states, 0) << KNOWN[0])


@inline
def _put_lane(
    mixer: Mixer, states: Vector, entries: Vector, i: int, state: int
) -> tuple[Vector, Vector]:
    """A loop over many lanes is not unrolled, and then they are quicker to gather in memory."""
    entry = mixer.maps[uint64(i * STATES + state)]
    if len(mixer.shape.lanes) > LANES_IN_REGISTERS:
        mixer.states[i], mixer.entries[i] = state, entry
        return states, entries
    return vectors.with_lane(states, i, state), vectors.with_lane(entries, i, entry)


@inline
def inputs_of(mixer: Mixer, states: Vector, entries: Vector) -> tuple[Vector, Vector, Vector]:
    lanes = mixer.shape.lanes
    ones = convert(convert(entries, np.int32) >> COUNT_BITS, np.float32)
    # The bits of a float, read as an integer, are its logarithm to within 0.09 bit.
    logs = reinterpret(ones, np.int32) - reinterpret(CERTAIN - ones, np.int32)
    seen = convert(states, np.float32)
    log_odds = convert(logs, np.float32) * (vectors.minimum(seen, 1) * (LN2 / (1 << 23)))
    confidence = seen * FULL_CONFIDENCE / (seen + load(mixer.constants, 0, lanes))
    lean = (ones * (1 / CERTAIN) - 0.5) * confidence + load(mixer.constants, len(lanes), lanes)
    return log_odds, lean, reinterpret(convert(entries >> 32, np.int32), np.float32)


@inline
def select_for_byte(mixer: Mixer, cursor: Record, past: Past) -> None:
    for i in range(len(mixer.shape.selectors)):
        selector = mixer.selectors[i]
        value = past.place.features[uint64(selector.feature)]
        cursor.bases[i] = selector.offset + value * (selector.mask + 1)


@inline
def mix(mixer: Mixer, cursor: Record, inputs: tuple[Vector, Vector, Vector], facts: int) -> int:
    """The log-odds of 1, as a step of the table `squash`."""
    lanes, weights = mixer.shape.lanes, mixer.weights
    a, b, c = (
        load(weights, 0, lanes),
        load(weights, len(lanes), lanes),
        load(weights, 2 * len(lanes), lanes),
    )
    for i in range(len(mixer.shape.selectors)):
        selector = mixer.selectors[i]
        mixer.selected[i] = cursor.bases[i] + ((facts >> selector.shift) & selector.mask)
        start = mixer.selected[i] * (INPUTS * len(lanes))
        a = a + load(weights, start, lanes)
        b = b + load(weights, start + len(lanes), lanes)
        c = c + load(weights, start + 2 * len(lanes), lanes)
    steps = vectors.total(a * inputs[0] + (b * inputs[1] + c * inputs[2]))
    steps = steps if steps < LAST_STEP else LAST_STEP
    steps = steps if steps > -LAST_STEP else -LAST_STEP
    return int64(steps) + SQUASH_STEPS // 2


@inline
def train(mixer: Mixer, inputs: tuple[Vector, Vector, Vector], error: Any, rate: Any) -> None:
    lanes, weights = mixer.shape.lanes, mixer.weights
    for i in range(len(mixer.shape.selectors)):
        number = mixer.selected[i]
        start = number * (INPUTS * len(lanes))
        mixer.journal.note_set(start)
        change = mixer.refiner.paced(number, error * rate, error)
        a, b, c = inputs[0] * change, inputs[1] * change, inputs[2] * change
        store(weights, start, load(weights, start, lanes) + a)
        store(weights, start + len(lanes), load(weights, start + len(lanes), lanes) + b)
        store(weights, start + 2 * len(lanes), load(weights, start + 2 * len(lanes), lanes) + c)


@inline
def update_lanes(
    mixer: Mixer,
    cursor: Record,
    models: np.ndarray,
    cell: int,
    bit: int,
    entries: Vector,
    corrections: Vector,
) -> None:
    lanes, hashed = mixer.shape.lanes, len(mixer.shape.contexts)
    packed = convert(entries, np.int32)
    ones, counts = packed >> COUNT_BITS, packed & ((1 << COUNT_BITS) - 1)
    gap = convert(bit * (CERTAIN - 1) - ones, np.float32)
    ones = ones + convert(gap / convert(counts + SEED_WEIGHT, np.float32), np.int32)
    packed = (ones << COUNT_BITS) | vectors.minimum(counts + 1, (1 << COUNT_BITS) - 1)
    upper = convert(reinterpret(corrections, np.int32), np.int64) << 32
    store(mixer.entries, 0, upper | convert(packed, np.int64))
    for i in range(hashed):
        state = mixer.states[i]
        mixer.maps[uint64(i * STATES + state)] = mixer.entries[i]
        mixer.table[uint64(cursor.buckets[i] + cell)] = mixer.following[uint64(2 * state + bit)]
    for i in range(hashed, len(lanes)):
        mixer.maps[uint64(i * STATES + mixer.states[i])] = mixer.entries[i]
        models[i - hashed].state *= (mixer.states[i] & 1) == bit


@inline
def open_byte(
    mixer: Mixer, cursor: Record, past: Past, matched: Matches, side: int, tree: Tree
) -> None:
    models = matched.models[side]
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        mixer.journal.note_slot(matched.table, models[i].slot)
        matches.search(matched, models[i], past)
        matches.expect(models[i], past, tree.paths)
    group = LENGTH_GROUP[uint64(models[0].length)]
    past.place.features[MATCH_LENGTH] = group * (models[0].source != 0)
    select_for_byte(mixer, cursor, past)


@inline
def code_decision(
    coder: Coder,
    mixer: Mixer,
    cursor: Record,
    past: Past,
    models: np.ndarray,
    at: tuple[int, int, int],
    rate: Any,
) -> int:
    """Code or decode the bit `at` a node, a depth and a cell of the bucket, and learn from it."""
    node, depth, cell = at
    bit = (cursor.path >> depth) & 1
    prepared = mixer.refiner.prepare_decision(past.place.last_8, node)
    states, entries, facts = look_up(mixer, cursor, models, cell, depth)
    inputs = inputs_of(mixer, states, entries)
    step = mix(mixer, cursor, inputs, facts | node)
    bit = mixer.refiner.code_decision(coder, mixer.squash, prepared, step, bit)
    error = np.float32((bit << 32) - mixer.squash[uint64(step)])
    corrections = inputs[2] + error * mixer.progress.correction_rate
    update_lanes(mixer, cursor, models, cell, bit, entries, corrections)
    train(mixer, inputs, error, rate)
    return bit


@inline
def rate_after(progress: Record, done: int) -> Any:
    early = progress.early_rate * RATE_SPAN / (done + RATE_SPAN)
    return np.float32((progress.late_rate + early) * (STEPS_PER_NAT / (1 << 32)))


@inline
def code_bucket(
    coder: Coder, tree: Tree, mixer: Mixer, matched: Matches, side: int, rate: Any
) -> None:
    """Code the decisions of one bucket, and request the next."""
    cursor, models = mixer.cursors[side], matched.models[side]
    past = Past(mixer.places[side], mixer.history)
    node, depth, cell = cursor.node, cursor.depth, 1
    if not depth:
        open_byte(mixer, cursor, past, matched, side, tree)
    contexts.find_buckets(mixer, cursor)
    while node >= 0 and cell < BUCKET:
        bit = code_decision(coder, mixer, cursor, past, models, (node, depth, cell), rate)
        node, depth, cell = tree.children[uint64(2 * node + bit)], depth + 1, 2 * cell + bit
    cursor.node, cursor.depth = node, depth
    contexts.leave_bucket(mixer, cursor, past, models)


@kernel
def run(
    coder: Coder, symbols: np.ndarray, sides: int, tree: Tree, mixer: Mixer, matched: Matches
) -> None:
    """Code `symbols` as one stripe or as two."""
    progress, stripe = mixer.progress, contexts.start_stripes(mixer, matched, len(symbols), sides)
    for t in range(stripe):
        rate = rate_after(progress, progress.done + sides * t)
        contexts.start_bytes(mixer, tree, symbols, t, stripe, sides)
        side = progress.lead
        while mixer.cursors[uint64(side)].node >= 0:
            code_bucket(coder, tree, mixer, matched, uint64(side), rate)
            interval.record_cost(coder, t + stripe * (side ^ progress.lead))
            side = contexts.next_side(mixer, side)
        for i in range(sides):
            symbols[uint64(t + i * stripe)] = ~mixer.cursors[uint64(progress.lead ^ i)].node
    contexts.end_stripes(mixer, len(symbols), sides)
    coder.registers.symbol += len(symbols)
