"""The mixer's loop.

Each context keeps a bit history for each decision, and each match model has a state. These are
the *lanes*. For each lane a map takes the state to three inputs: log-odds, a probability scaled
by confidence, and a correction learnt from the mixer's own error. The weights are the sum of
several sets, each selected by a small context, and all learn by gradient descent.

A recipe may add stages (`stages.py`): more features, and a last step that refines the result.

Most of the time would go in waiting for buckets to come from memory. So two cursors take turns,
each in its own stripe of the input: while one codes, the other's buckets arrive. They share all
that is learnt.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import Coder
from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2, exp_of_array
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import (
    GOLDEN,
    SPREADER,
    multiply_high,
    prefetch,
    wrapping_multiply_add,
)
from offcoder.kernels.memory import Record, record_type
from offcoder.kernels.vectors import Vector, Width, convert, load, reinterpret, store
from offcoder.models.mixing import features, matches, stages
from offcoder.models.mixing.features import MATCH_LENGTH, Past
from offcoder.models.mixing.histories import STATES
from offcoder.models.mixing.journal import (
    BUCKET,
    BUCKET_LANES,
    note_bucket,
    note_set,
    note_slot,
)
from offcoder.models.mixing.matches import LENGTH_GROUP, Matches
from offcoder.models.parts.decisions import Tree

PAGE_LINES = 64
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

MOST_LANES, LANES_IN_REGISTERS = 24, 16
CONTEXT = np.dtype([(field, np.int64) for field in ("mask", "first", "second")])
SELECTOR = np.dtype([(field, np.int64) for field in ("feature", "shift", "mask", "offset")])
CURSOR = np.dtype(
    [(field, np.int64) for field in ("node", "depth", "path")]
    + [(field, np.int64, MOST_LANES) for field in ("digests", "buckets", "bases")]
    + [("checks", np.uint16, MOST_LANES)]
)
"""How far a cursor is in its byte. `node` is negative once the byte is complete."""
PROGRESS = record_type(
    lines=np.int64,  # of the table
    lead=np.int64,  # the cursor that stands at the next byte
    done=np.int64,
    record_end=np.int64,  # the byte after which all contexts start afresh, or -1
    early_rate=np.float64,
    late_rate=np.float64,
    correction_rate=np.float64,
)


class Shape(NamedTuple):
    """The sizes that the loop is compiled for."""

    lanes: Width
    contexts: Width
    selectors: Width
    inputs: Width
    """Empty for an engine that only fills the table of its contexts, and codes nothing."""


class Mixer(NamedTuple):
    shape: Shape
    progress: Record
    contexts: np.ndarray
    table: np.ndarray
    following: np.ndarray
    maps: np.ndarray
    selectors: np.ndarray
    weights: np.ndarray
    squash: np.ndarray
    constants: np.ndarray
    """For each lane: the state at which confidence is a half, then its bias."""
    cursors: np.ndarray
    places: np.ndarray
    history: np.ndarray
    # What one decision leaves for its update:
    states: np.ndarray
    entries: np.ndarray
    selected: np.ndarray
    journal: Any
    # The stages:
    more_features: Any
    refiner: Any


@functools.cache
def squash_table() -> np.ndarray:
    log_odds = (np.arange(SQUASH_STEPS) - SQUASH_STEPS // 2) / STEPS_PER_NAT
    return ((1 << 32) / (1 + exp_of_array(-log_odds))).astype(np.uint32)


@inline
def hash_contexts(mixer: Mixer, cursor: Record, past: Past) -> None:
    for i in range(len(mixer.shape.contexts)):
        context = mixer.contexts[i]
        digest = wrapping_multiply_add(past.place.last_8 & context.mask, GOLDEN, i)
        first, second = (
            past.place.features[uint64(context.first)],
            past.place.features[uint64(context.second)],
        )
        digest = wrapping_multiply_add(digest ^ (digest >> 32) ^ first << 6, SPREADER, second)
        cursor.digests[i] = wrapping_multiply_add(digest ^ (digest >> 29), GOLDEN, 0)


@inline
def request_buckets(mixer: Mixer, cursor: Record) -> None:
    """Choose each context's cache line, and start loading it.

    The lines of one context share a page of memory, which saves translating its address again.
    """
    spread = wrapping_multiply_add(max(cursor.node, 0), GOLDEN, 0) >> 40
    for i in range(len(mixer.shape.contexts)):
        digest = cursor.digests[i]
        line = (multiply_high(digest, mixer.progress.lines) ^ spread & PAGE_LINES - 1) * (
            2 * BUCKET
        )
        cursor.buckets[i], cursor.checks[i] = line, digest >> 20 ^ spread >> 6
        prefetch(mixer.table, line)


@inline
def find_buckets(mixer: Mixer, cursor: Record) -> None:
    """Take the bucket of each line whose check matches, or empty the one that knows less."""
    table = mixer.table
    for i in range(len(mixer.shape.contexts)):
        line, check = cursor.buckets[i], cursor.checks[i]
        in_first, in_second = (
            table[uint64(line)] == check,
            table[uint64(line + BUCKET)] == check,
        )
        second_knows_less = table[uint64(line + BUCKET + 1)] < table[uint64(line + 1)]
        bucket = line + BUCKET * (~in_first & (in_second | second_knows_less))
        note_bucket(mixer.journal, table, bucket)
        store(table, bucket, load(table, bucket, BUCKET_LANES) & -int64(in_first | in_second))
        table[uint64(bucket)], cursor.buckets[i] = check, bucket


@inline
def look_up(
    mixer: Mixer, cursor: Record, models: np.ndarray, cell: int, depth: int
) -> tuple[Vector, Vector, int]:
    """Each lane's state and map entry, and the facts that follow from them."""
    lanes, contexts, facts = mixer.shape.lanes, len(mixer.shape.contexts), 0
    states, entries = load(mixer.states, 0, lanes), load(mixer.entries, 0, lanes)
    for i in range(contexts):
        state = int64(mixer.table[uint64(cursor.buckets[i] + cell)])
        states, entries = _put_lane(mixer, states, entries, i, state)
    for i in range(len(lanes) - contexts):
        alive, expected = int64(models[i].state != 0), models[i].path >> depth & 1
        state = models[i].state + alive * (2 * (depth > 0) + expected)
        facts |= (alive + alive * expected) << (EXPECTATIONS[0] + 2 * i)
        states, entries = _put_lane(mixer, states, entries, contexts + i, state)
    if len(lanes) > LANES_IN_REGISTERS:
        states, entries = load(mixer.states, 0, lanes), load(mixer.entries, 0, lanes)
    else:
        store(mixer.states, 0, states)
    return states, entries, facts | ~vectors.at_most(states, 0) << KNOWN[0]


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
        mixer.selected[i] = cursor.bases[i] + (facts >> selector.shift & selector.mask)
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
        note_set(mixer.journal, start)
        change = stages.paced(mixer.refiner, number, error * rate, error)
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
    lanes, contexts = mixer.shape.lanes, len(mixer.shape.contexts)
    packed = convert(entries, np.int32)
    ones, counts = packed >> COUNT_BITS, packed & ((1 << COUNT_BITS) - 1)
    gap = convert(bit * (CERTAIN - 1) - ones, np.float32)
    ones = ones + convert(gap / convert(counts + SEED_WEIGHT, np.float32), np.int32)
    packed = ones << COUNT_BITS | vectors.minimum(counts + 1, (1 << COUNT_BITS) - 1)
    upper = convert(reinterpret(corrections, np.int32), np.int64) << 32
    store(mixer.entries, 0, upper | convert(packed, np.int64))
    for i in range(contexts):
        state = mixer.states[i]
        mixer.maps[uint64(i * STATES + state)] = mixer.entries[i]
        mixer.table[uint64(cursor.buckets[i] + cell)] = mixer.following[uint64(2 * state + bit)]
    for i in range(contexts, len(lanes)):
        mixer.maps[uint64(i * STATES + mixer.states[i])] = mixer.entries[i]
        models[i - contexts].state *= mixer.states[i] & 1 == bit


@inline
def count_only(mixer: Mixer, cursor: Record, cell: int, bit: int) -> None:
    for i in range(len(mixer.shape.contexts)):
        place = uint64(cursor.buckets[i] + cell)
        mixer.table[place] = mixer.following[uint64(2 * mixer.table[place] + bit)]


@inline
def open_byte(
    mixer: Mixer, cursor: Record, past: Past, matched: Matches, side: int, tree: Tree
) -> None:
    models = matched.models[side]
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        note_slot(mixer.journal, matched.table, models[i].slot)
        matches.search(matched, models[i], past)
        matches.expect(models[i], past, tree.paths)
    group = LENGTH_GROUP[uint64(models[0].length)]
    past.place.features[MATCH_LENGTH] = group * (models[0].source != 0)
    select_for_byte(mixer, cursor, past)


@inline
def close_byte(mixer: Mixer, cursor: Record, past: Past, models: np.ndarray) -> None:
    byte = ~cursor.node
    features.observe(past, byte)
    stages.observe_more(mixer.more_features, mixer.journal, past, byte)
    if byte == mixer.progress.record_end:
        features.forget(past.place)
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        matches.follow(models[i], past, byte)
    hash_contexts(mixer, cursor, past)


@inline
def take_turn(
    coder: Coder, tree: Tree, mixer: Mixer, matched: Matches, side: int, rate: Any
) -> None:
    """Code the decisions of one bucket, and request the next."""
    cursor, models = mixer.cursors[side], matched.models[side]
    past = Past(mixer.places[side], mixer.history)
    correction_rate = np.float32(mixer.progress.correction_rate / (1 << 32))
    node, depth, cell = cursor.node, cursor.depth, 1
    if not depth and len(mixer.shape.inputs):
        open_byte(mixer, cursor, past, matched, side, tree)
    find_buckets(mixer, cursor)
    while node >= 0 and cell < BUCKET:
        bit = cursor.path >> depth & 1
        if len(mixer.shape.inputs):
            prepared = stages.prepare_decision(mixer.refiner, past.place.last_8, node)
            states, entries, facts = look_up(mixer, cursor, models, cell, depth)
            inputs = inputs_of(mixer, states, entries)
            step = mix(mixer, cursor, inputs, facts | node)
            bit = stages.code_decision(mixer.refiner, coder, mixer.squash, prepared, step, bit)
            error = np.float32((bit << 32) - mixer.squash[uint64(step)])
            corrections = inputs[2] + error * correction_rate
            update_lanes(mixer, cursor, models, cell, bit, entries, corrections)
            train(mixer, inputs, error, rate)
        else:
            count_only(mixer, cursor, cell, bit)
        node, depth, cell = tree.children[uint64(2 * node + bit)], depth + 1, 2 * cell + bit
    cursor.node, cursor.depth = node, depth
    if node < 0:
        close_byte(mixer, cursor, past, models)
    request_buckets(mixer, cursor)


@kernel
def run(
    coder: Coder, symbols: np.ndarray, sides: int, tree: Tree, mixer: Mixer, matched: Matches
) -> None:
    """Code `symbols` as one stripe or as two. The cursor `progress.lead` stands at their start."""
    progress, stripe = mixer.progress, len(symbols) // sides
    if sides == 2:
        features.jump(
            mixer.places[1 - progress.lead], mixer.places[progress.lead].position + stripe
        )
        for match in matched.models[1 - progress.lead]:
            match.source = match.length = 0
    for t in range(stripe):
        early = progress.early_rate * RATE_SPAN / (progress.done + sides * t + RATE_SPAN)
        rate = np.float32((progress.late_rate + early) * (STEPS_PER_NAT / (1 << 32)))
        for i in range(sides):
            cursor = mixer.cursors[uint64(progress.lead ^ i)]
            cursor.node, cursor.depth = 0, 0
            cursor.path = tree.paths[uint64(symbols[uint64(t + i * stripe)])]
        side = progress.lead
        while mixer.cursors[uint64(side)].node >= 0:
            take_turn(coder, tree, mixer, matched, uint64(side), rate)
            interval.settle(coder, t + stripe * (side ^ progress.lead))
            side ^= mixer.cursors[uint64(side ^ 1)].node >= 0
        for i in range(sides):
            symbols[uint64(t + i * stripe)] = ~mixer.cursors[uint64(progress.lead ^ i)].node
    progress.lead ^= sides - 1
    progress.done += len(symbols)
    coder.registers.symbol += len(symbols)
