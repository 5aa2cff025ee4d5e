"""The kernel in which threads run the tasks that `phases.py` has planned.

A task waits for all those of the phases before its own. Nothing that it computes depends on who
runs it, on the other rows of the batch, or on how a phase is cut up.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, kernel
from offcoder.kernels.machine import fetch, fetch_add, fetch_max
from offcoder.kernels.memory import Record
from offcoder.networks import attention, bands, forward, wide_attention
from offcoder.networks.forward import (
    ACTIVATE,
    ADD_ATTENDED,
    ADD_DOWN,
    ATTEND,
    EMBED,
    GATHER,
    NORM,
    PROJECT,
    SCORE,
    SCORE_SLOTS,
    SOFTMAX,
    STORE,
    STORE_AND_ATTEND,
    multiply,
    tiles_in_a_group,
)
from offcoder.networks.products import TILE
from offcoder.networks.seen import Seen, favour_line_feed, learn
from offcoder.networks.state import (
    Batch,
    KeyValueCache,
    Scratch,
    Weights,
    output_matrix,
)

COUNTER_STEP = 16
"""Each counter has its own pair of cache lines."""
DONE, PUBLISHED, FIRST, CLOSED, CLAIMS = range(0, 5 * COUNTER_STEP, COUNTER_STEP)
"""The tasks and the phases since the start; the first phase of the current pass; and for each
thread, the phases in which its task has been taken."""
PATIENCE = 20_000
"""The looks at a counter after which a thread takes the task of one that has not come."""


class Shared(NamedTuple):
    """What the threads coordinate by."""

    tasks: np.ndarray
    starts: np.ndarray
    counters: np.ndarray


class State(NamedTuple):
    weights: Weights
    cache: KeyValueCache
    batch: Batch
    seen: Seen


@inline
def _attend(state: State, scratch: Scratch, task: Record, thing: int) -> None:
    weights, cache, batch = state.weights, state.cache, state.batch
    rows = task.rows - task.first_row
    row, key_head, layer = task.first_row + thing % rows, thing // rows, task.which
    if weights.shape.has_wide_keys:
        heads, to_next = weights.shape.key_heads, 0
        if task.kind == STORE_AND_ATTEND:
            # Row by row: down each column, the CPU would prefetch the next thread's rows.
            row, key_head = task.first_row + thing // heads, thing % heads
            to_next = cache.streams if key_head + 1 < heads else 1 - key_head * cache.streams
            to_next *= thing + 1 < task.stop
        if task.kind != ATTEND:
            wide_attention.store_key_value(weights, cache, batch, scratch, layer, row, key_head)
        if task.kind != STORE:
            wide_attention.attend(weights, cache, batch, scratch, layer, row, key_head, to_next)
    else:
        if task.kind != ATTEND:
            attention.store_key_value(weights.shape, cache, batch, scratch, layer, row, key_head)
        if task.kind != STORE:
            attention.attend(weights.shape, cache, batch, scratch, layer, row, key_head)


@inline
def _score_band(state: State, scratch: Scratch, task: Record, band: int) -> None:
    """The slots first learn from the step before."""
    seen, batch, width = state.seen, state.batch, bands.band_width(state.seen.bands) // TILE
    first, which = band * width, output_matrix(state.weights.shape)
    if task.kind == SCORE_SLOTS:
        tiles = range(first, first + task.which)
        for tile in tiles:
            learn(seen, task.rows, band, tile, scratch)
        multiply(seen.head, task, which, tiles, batch.inputs, batch.masses, False, scratch)
    else:
        tiles = range(first, min(first + width, state.weights.matrices[which].tiles))
        multiply(seen.unseen, task, which, tiles, batch.inputs, batch.masses, False, scratch)
    for row in range(task.first_row, task.rows):
        if task.kind == SCORE_SLOTS:
            favour_line_feed(seen, band, row)
        bands.exponentiate(seen.bands, band, row, tiles)


@inline
def _run_task(state: State, scratch: Scratch, task: Record) -> None:
    weights, cache, batch = state.weights, state.cache, state.batch
    shape, kind, which, things = weights.shape, task.kind, task.which, range(task.start, task.stop)
    if not len(things):
        return
    if kind == PROJECT:
        multiply(weights, task, which, things, batch.inputs, batch.products, False, scratch)
    elif kind == ADD_ATTENDED:
        multiply(weights, task, which, things, batch.attended, batch.states, True, scratch)
    elif kind == ADD_DOWN:
        multiply(weights, task, which, things, batch.inner, batch.states, True, scratch)
    elif kind == SCORE:
        multiply(weights, task, which, things, batch.inputs, batch.masses, False, scratch)
    else:
        for thing in things:
            if kind == EMBED:
                forward.embed(weights, cache, batch, which, task.first_row + thing)
            elif kind == NORM:
                forward.normalize(weights, batch, which, task.first_row + thing)
            elif kind in (STORE, ATTEND, STORE_AND_ATTEND):
                _attend(state, scratch, task, thing)
            elif kind == GATHER:
                wide_attention.gather(shape, batch, task.first_row + thing)
            elif kind == ACTIVATE:
                each = tiles_in_a_group(shape)
                tiles = range(thing * each, (thing + 1) * each)
                multiply(weights, task, which, tiles, batch.inputs, batch.products, False, scratch)
                for row in range(task.first_row, task.rows):
                    forward.activate(shape, batch, row, thing)
            elif kind == SOFTMAX:
                forward.softmax(shape, batch, task.first_row + thing)
            else:
                _score_band(state, scratch, task, thing)


@kernel
def work(state: State, shared: Shared, scratch: Scratch, thread: int, count: int) -> None:
    """The leading thread publishes `count` phases, and returns when they are done. A helper gives
    0, and stays until the counters are closed.

    A thread keeps to its own column of tasks, whose data is in its caches. But it does not wait for
    a thread that the system is not running.
    """
    tasks, starts, counters = shared.tasks, shared.starts, shared.counters
    threads, phase, part, looks = tasks.shape[1], -1, thread, 0
    fetch_add(counters, PUBLISHED, count)
    while not fetch(counters, CLOSED):
        done = fetch(counters, DONE)
        if done >= (phase + 1) * threads:
            if done // threads < fetch(counters, PUBLISHED):
                phase, part, looks = done // threads, thread, 0
            elif count:
                break
            else:
                continue
        else:
            looks += 1
            if looks < PATIENCE or (part + 1) % threads == thread:
                continue
            part = (part + 1) % threads
        if fetch_max(counters, CLAIMS + part * COUNTER_STEP, phase + 1) <= phase:
            for i in range(starts[phase - counters[FIRST]], starts[phase - counters[FIRST] + 1]):
                _run_task(state, scratch, tasks[i, part])
            fetch_add(counters, DONE, 1)
