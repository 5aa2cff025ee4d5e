"""The engine's state, and the steps that move its cursors through the table of contexts.

Most of the time would go in waiting for buckets to come from memory. So two cursors alternate,
each in its own stripe of the input: while one works, the other's buckets arrive. They share all
that is learnt.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import (
    GOLDEN,
    SPREADER,
    multiply_high,
    prefetch,
    wrapping_multiply_add,
)
from offcoder.kernels.memory import Record, record_type
from offcoder.kernels.vectors import Width, load, store
from offcoder.models.common.decisions import Tree
from offcoder.models.mixing import features, matches
from offcoder.models.mixing.features import Past
from offcoder.models.mixing.journal import BUCKET, BUCKET_LANES, Notes
from offcoder.models.mixing.matches import Matches
from offcoder.models.mixing.stages import MoreFeatures, Refinement

PAGE_LINES = 64
MOST_LANES = 24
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
    correction_rate=np.float32,  # for an error in units of 2^-32
)


class Widths(NamedTuple):
    """The sizes that the loop is compiled for."""

    lanes: Width
    contexts: Width
    selectors: Width
    inputs: Width


class Mixer(NamedTuple):
    shape: Widths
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
    journal: Notes
    # The stages:
    more_features: MoreFeatures
    refiner: Refinement


@inline
def hash_contexts(mixer: Mixer, cursor: Record, past: Past) -> None:
    for i in range(len(mixer.shape.contexts)):
        context = mixer.contexts[i]
        digest = wrapping_multiply_add(past.place.last_8 & context.mask, GOLDEN, i)
        first, second = (
            past.place.features[uint64(context.first)],
            past.place.features[uint64(context.second)],
        )
        digest = wrapping_multiply_add(digest ^ (digest >> 32) ^ (first << 6), SPREADER, second)
        cursor.digests[i] = wrapping_multiply_add(digest ^ (digest >> 29), GOLDEN, 0)


@inline
def request_buckets(mixer: Mixer, cursor: Record) -> None:
    """Choose each context's cache line, and start loading it.

    The lines of one context share a page of memory, which saves translating its address again.
    """
    spread = wrapping_multiply_add(max(cursor.node, 0), GOLDEN, 0) >> 40
    for i in range(len(mixer.shape.contexts)):
        digest = cursor.digests[i]
        line = (multiply_high(digest, mixer.progress.lines) ^ (spread & (PAGE_LINES - 1))) * (
            2 * BUCKET
        )
        cursor.buckets[i], cursor.checks[i] = line, (digest >> 20) ^ (spread >> 6)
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
        mixer.journal.note_bucket(table, bucket)
        store(table, bucket, load(table, bucket, BUCKET_LANES) & -int64(in_first | in_second))
        table[uint64(bucket)], cursor.buckets[i] = check, bucket


@inline
def close_byte(mixer: Mixer, cursor: Record, past: Past, models: np.ndarray) -> None:
    byte = ~cursor.node
    features.observe(past, byte)
    mixer.more_features.observe_more(mixer.journal, past, byte)
    if byte == mixer.progress.record_end:
        features.forget(past.place)
    for i in range(len(mixer.shape.lanes) - len(mixer.shape.contexts)):
        matches.follow(models[i], past, byte)
    hash_contexts(mixer, cursor, past)


@inline
def start_stripes(mixer: Mixer, matched: Matches, length: int, sides: int) -> int:
    """For one stripe or two, and return their length. The leading cursor stands at the first."""
    lead, stripe = mixer.progress.lead, length // sides
    if sides == 2:
        features.jump(mixer.places[1 - lead], mixer.places[lead].position + stripe)
        for match in matched.models[1 - lead]:
            match.source = match.length = 0
    return stripe


@inline
def start_bytes(
    mixer: Mixer, tree: Tree, symbols: np.ndarray, t: int, stripe: int, sides: int
) -> None:
    for i in range(sides):
        cursor = mixer.cursors[uint64(mixer.progress.lead ^ i)]
        cursor.node, cursor.depth = 0, 0
        cursor.path = tree.paths[uint64(symbols[uint64(t + i * stripe)])]


@inline
def leave_bucket(mixer: Mixer, cursor: Record, past: Past, models: np.ndarray) -> None:
    if cursor.node < 0:
        close_byte(mixer, cursor, past, models)
    request_buckets(mixer, cursor)


@inline
def next_side(mixer: Mixer, side: int) -> int:
    """The other, unless it has finished its byte."""
    return side ^ (mixer.cursors[uint64(side ^ 1)].node >= 0)


@inline
def end_stripes(mixer: Mixer, length: int, sides: int) -> None:
    mixer.progress.lead ^= sides - 1
    mixer.progress.done += length
