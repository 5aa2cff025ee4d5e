"""The mixer's loop.

Each context keeps a bit history for each decision, and each match model has a state. These are
the *lanes*. For each lane a map takes the state to three inputs: log-odds, a probability scaled
by confidence, and a correction learnt from the mixer's own error. The weights are the sum of
several sets, each selected by a small context, and all learn by gradient descent.
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import Coder
from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2, exp
from offcoder.kernels.jit import Record, inline, int64, kernel, uint64
from offcoder.kernels.machine import (
    GOLDEN,
    SPREADER,
    multiply_high,
    prefetch,
    wrapping_multiply_add,
)
from offcoder.kernels.vectors import Vector, Width, convert, load, reinterpret, store
from offcoder.models.decisions import Tree
from offcoder.models.mixing import features, matches
from offcoder.models.mixing.features import EXPECTED, MATCH_LENGTH, PADDING, Past
from offcoder.models.mixing.histories import STATES
from offcoder.models.mixing.matches import LENGTH_GROUP, Matches

BUCKET = 16
"""A check, then the histories of the 15 decisions of four levels. Two share a cache line."""
BUCKET_LANES = vectors.width(BUCKET)
PAGE_LINES = 64
INPUTS = 3
FEW_CONTEXTS = 8

# A map entry is a float32 correction above an int32 of probability and count.
PROBABILITY_BITS, COUNT_BITS = 21, 10
CERTAIN = 1 << PROBABILITY_BITS
SEED_WEIGHT = 12
"""How many observations the estimator's seed counts for."""

SQUASH_STEPS, STEPS_PER_NAT = 2048, 64
"""The table from log-odds to probability. Weights are scaled so that their sum counts its steps."""

# What is known at a decision, packed into one integer for the selectors: (shift, bits).
NO_FACT, NODE, DEPTH, EXPECTATIONS, KNOWN = (0, 0), (0, 8), (8, 3), (11, 4), (15, 32)

CONTEXT = np.dtype([(field, np.int64) for field in ("mask", "first", "second", "digest")])
SELECTOR = np.dtype([(field, np.int64) for field in ("feature", "shift", "mask", "offset", "base")])


class Shape(NamedTuple):
    """The sizes that the loop is compiled for."""

    lanes: Width
    contexts: Width
    selectors: Width


class Mixer(NamedTuple):
    shape: Shape
    at: Record
    """The `lines` of the table, and the recipe's rates."""
    contexts: np.ndarray
    table: np.ndarray
    following: np.ndarray
    maps: np.ndarray
    selectors: np.ndarray
    weights: np.ndarray
    squash: np.ndarray
    constants: np.ndarray
    """For each lane: the state at which confidence is a half, then its bias."""
    # What one decision leaves for its update:
    buckets: np.ndarray
    checks: np.ndarray
    states: np.ndarray
    entries: np.ndarray
    selected: np.ndarray


@kernel
def fill_squash(table: np.ndarray) -> None:
    for i in range(SQUASH_STEPS):
        table[i] = (1 << 32) / (1 + exp((SQUASH_STEPS // 2 - i) / STEPS_PER_NAT))


@inline
def hash_contexts(mixer: Mixer, past: Past) -> None:
    for i in range(len(mixer.shape.contexts)):
        context = mixer.contexts[i]
        digest = wrapping_multiply_add(past.at.last_8 & context.mask, GOLDEN, i)
        first, second = (
            past.features[uint64(context.first)],
            past.features[uint64(context.second)],
        )
        digest = wrapping_multiply_add(digest ^ (digest >> 32) ^ first << 6, SPREADER, second)
        context.digest = wrapping_multiply_add(digest ^ (digest >> 29), GOLDEN, 0)


@inline
def request_buckets(mixer: Mixer, node: int) -> None:
    """Choose each context's cache line, and start loading it.

    The lines of one context share a page of memory, which saves translating its address again.
    """
    spread = wrapping_multiply_add(node, GOLDEN, 0) >> 40
    for i in range(len(mixer.shape.contexts)):
        digest = mixer.contexts[i].digest
        line = (multiply_high(digest, mixer.at.lines) ^ spread & PAGE_LINES - 1) * (2 * BUCKET)
        mixer.buckets[i], mixer.checks[i] = line, digest >> 20 ^ spread >> 6
        prefetch(mixer.table, line)


@inline
def find_buckets(mixer: Mixer) -> None:
    """Take the bucket of each line whose check matches, or empty the one that knows less."""
    table = mixer.table
    for i in range(len(mixer.shape.contexts)):
        line, check = mixer.buckets[i], mixer.checks[i]
        in_first, in_second = (
            table[uint64(line)] == check,
            table[uint64(line + BUCKET)] == check,
        )
        second_knows_less = table[uint64(line + BUCKET + 1)] < table[uint64(line + 1)]
        bucket = line + BUCKET * (~in_first & (in_second | second_knows_less))
        store(table, bucket, load(table, bucket, BUCKET_LANES) & -int64(in_first | in_second))
        table[uint64(bucket)], mixer.buckets[i] = check, bucket


@inline
def look_up(mixer: Mixer, matched: Matches, cell: int, depth: int) -> tuple[Vector, Vector, int]:
    """Each lane's state and map entry, and the facts that follow from them."""
    lanes, contexts, facts = mixer.shape.lanes, len(mixer.shape.contexts), 0
    states, entries = load(mixer.states, 0, lanes), load(mixer.entries, 0, lanes)
    for i in range(len(lanes)):
        if i < contexts:
            state = int64(mixer.table[uint64(mixer.buckets[i] + cell)])
            facts |= int64(state != 0) << (KNOWN[0] + i)
        else:
            match = matched.models[i - contexts]
            alive, expected = int64(match.state != 0), match.path >> depth & 1
            state = match.state + alive * (2 * (depth > 0) + expected)
            facts |= (alive + alive * expected) << (EXPECTATIONS[0] + 2 * (i - contexts))
        states = vectors.with_lane(states, i, state)
        entries = vectors.with_lane(entries, i, mixer.maps[uint64(i * STATES + state)])
    store(mixer.states, 0, states)
    return states, entries, facts


@inline
def inputs_of(mixer: Mixer, states: Vector, entries: Vector) -> tuple[Vector, Vector, Vector]:
    lanes = mixer.shape.lanes
    ones = convert(convert(entries, np.int32) >> COUNT_BITS, np.float32)
    # The bits of a float, read as an integer, are its logarithm to within 0.09 bit.
    logs = reinterpret(ones, np.int32) - reinterpret(CERTAIN - ones, np.int32)
    seen = convert(states, np.float32)
    log_odds = convert(logs, np.float32) * (vectors.minimum(seen, 1) * (LN2 / (1 << 23)))
    confidence = seen * mixer.at.confidence / (seen + load(mixer.constants, 0, lanes))
    lean = (ones * (1 / CERTAIN) - 0.5) * confidence + load(mixer.constants, len(lanes), lanes)
    return log_odds, lean, reinterpret(convert(entries >> 32, np.int32), np.float32)


@inline
def select_for_byte(mixer: Mixer, past: Past) -> None:
    for i in range(len(mixer.shape.selectors)):
        selector = mixer.selectors[i]
        value = past.features[uint64(selector.feature)]
        selector.base = selector.offset + value * (selector.mask + 1)


@inline
def mix(mixer: Mixer, inputs: tuple[Vector, Vector, Vector], facts: int) -> int:
    """The probability of 1, in units of 2^-32."""
    lanes, weights = mixer.shape.lanes, mixer.weights
    a, b, c = (
        load(weights, 0, lanes),
        load(weights, len(lanes), lanes),
        load(weights, 2 * len(lanes), lanes),
    )
    for i in range(len(mixer.shape.selectors)):
        selector = mixer.selectors[i]
        start = (selector.base + (facts >> selector.shift & selector.mask)) * (INPUTS * len(lanes))
        mixer.selected[i] = start
        a = a + load(weights, start, lanes)
        b = b + load(weights, start + len(lanes), lanes)
        c = c + load(weights, start + 2 * len(lanes), lanes)
    step = int64(vectors.total(a * inputs[0] + (b * inputs[1] + c * inputs[2]))) + SQUASH_STEPS // 2
    return mixer.squash[uint64(min(max(step, 0), SQUASH_STEPS - 1))]


@inline
def train(mixer: Mixer, inputs: tuple[Vector, Vector, Vector], step: float) -> None:
    lanes, weights = mixer.shape.lanes, mixer.weights
    a, b, c = inputs[0] * step, inputs[1] * step, inputs[2] * step
    for i in range(len(mixer.shape.selectors)):
        start = mixer.selected[i]
        store(weights, start, load(weights, start, lanes) + a)
        store(weights, start + len(lanes), load(weights, start + len(lanes), lanes) + b)
        store(weights, start + 2 * len(lanes), load(weights, start + 2 * len(lanes), lanes) + c)


@inline
def update_lanes(
    mixer: Mixer, matched: Matches, cell: int, bit: int, entries: Vector, corrections: Vector
) -> None:
    lanes, contexts = mixer.shape.lanes, len(mixer.shape.contexts)
    packed = convert(entries, np.int32)
    ones, counts = packed >> COUNT_BITS, packed & ((1 << COUNT_BITS) - 1)
    gap = convert(bit * (CERTAIN - 1) - ones, np.float32)
    ones = ones + convert(gap / convert(counts + SEED_WEIGHT, np.float32), np.int32)
    packed = ones << COUNT_BITS | vectors.minimum(counts + 1, (1 << COUNT_BITS) - 1)
    upper = convert(reinterpret(corrections, np.int32), np.int64) << 32
    store(mixer.entries, 0, upper | convert(packed, np.int64))
    for i in range(len(lanes)):
        state = mixer.states[i]
        mixer.maps[uint64(i * STATES + state)] = mixer.entries[i]
        if i < contexts:
            mixer.table[uint64(mixer.buckets[i] + cell)] = mixer.following[uint64(2 * state + bit)]
        else:
            matched.models[i - contexts].state *= state & 1 == bit


@inline
def close_byte(mixer: Mixer, past: Past, matched: Matches, byte: int) -> None:
    features.observe(past, byte)
    if len(mixer.shape.contexts) > FEW_CONTEXTS:
        features.observe_more(past, byte)
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        matches.follow(matched.models[i], past, byte)
    source = matched.models[0].source
    past.features[EXPECTED] = (past.history[uint64(source)] + 1) * (source != 0)
    hash_contexts(mixer, past)


@inline
def open_byte(mixer: Mixer, past: Past, matched: Matches, tree: Tree) -> None:
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        matches.search(matched, matched.models[i], past, past.at.last_8 & 255)
        matches.expect(matched.models[i], past, tree.paths)
    first = matched.models[0]
    past.features[MATCH_LENGTH] = LENGTH_GROUP[uint64(first.length)] * (first.source != 0)
    select_for_byte(mixer, past)


@kernel
def run(
    coder: Coder, symbols: np.ndarray, tree: Tree, mixer: Mixer, past: Past, matched: Matches
) -> None:
    """Buckets are requested before the last decision is learnt, so that memory works meanwhile."""
    at = mixer.at
    correction_rate = np.float32(at.correction_rate / (1 << 32))
    for t in range(len(symbols)):
        open_byte(mixer, past, matched, tree)
        early = at.early_rate / (past.at.position - PADDING + at.rate_span)
        rate = np.float32((at.late_rate + early) * (STEPS_PER_NAT / (1 << 32)))
        path = tree.paths[uint64(symbols[t])]
        node, depth, cell = 0, 0, 1
        while node >= 0:
            if cell == 1:
                find_buckets(mixer)
            states, entries, facts = look_up(mixer, matched, cell, depth)
            inputs = inputs_of(mixer, states, entries)
            one = int64(mix(mixer, inputs, facts | node | min(depth, 7) << DEPTH[0]))
            bit = interval.code_bit(coder, path >> depth & 1, one << (interval.PRECISION - 32))
            error = np.float32((bit << 32) - one)
            update_lanes(mixer, matched, cell, bit, entries, inputs[2] + error * correction_rate)
            node, depth, cell = tree.children[uint64(2 * node + bit)], depth + 1, 2 * cell + bit
            if node < 0:
                close_byte(mixer, past, matched, ~node)
            if node < 0 or cell >= BUCKET:
                request_buckets(mixer, max(node, 0))
                cell = 1
            train(mixer, inputs, error * rate)
        symbols[t] = ~node
