"""The forward pass, as phases that are cut into a task for each thread.

A task waits for all those of the phases before its own. Nothing that it computes depends on who
runs it, on the other rows of the batch, or on how a phase is cut up.

A phase is usually one step, and the threads share its tiles or its rows. A small network's steps
are too short for that, so a phase can be many steps, through which each thread takes its own rows.
"""

from collections.abc import Iterable, Iterator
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
    SCORE_UNSEEN,
    SOFTMAX,
    STORE,
    STORE_AND_ATTEND,
    multiply,
    tiles_in_a_group,
)
from offcoder.networks.products import GROUP, QUAD, TILE
from offcoder.networks.seen import Seen, favour_line_feed, learn
from offcoder.networks.state import (
    ATTENDED,
    BANDS,
    DOWN,
    MATRICES_IN_A_LAYER,
    QUERIES_KEYS_VALUES,
    UP,
    Architecture,
    Batch,
    KeyValueCache,
    Scratch,
    Weights,
    output_matrix,
)

PRODUCTS = PROJECT, ADD_ATTENDED, ACTIVATE, ADD_DOWN, SCORE
FIELDS = "kind which start stop first_row rows next_matrix next_tile"
TASK = np.dtype([(field, np.int64) for field in FIELDS.split()])
"""`which` is the number of a layer, a norm or a matrix. The first range is of tiles, groups, rows
or heads, and the second of the batch's rows. Then comes where the same thread's next product
starts."""
COUNTER_STEP = 16
"""Each counter has its own pair of cache lines."""
DONE, PUBLISHED, FIRST, CLOSED, CLAIMS = range(0, 5 * COUNTER_STEP, COUNTER_STEP)
"""The tasks and the phases since the start; the first phase of the current pass; and for each
thread, the phases in which its task has been taken."""
PATIENCE = 20_000
"""The looks at a counter after which a thread takes the task of one that has not come."""
EACH_ROW = 0


class Step(NamedTuple):
    kind: int
    which: int
    things: int = EACH_ROW
    """Of tiles or groups; or else so many things for each row."""
    for_each_row: int = 1


def _attention(shape: Architecture, layer: int, are_apart: bool) -> Iterator[Step]:
    first = layer * MATRICES_IN_A_LAYER
    yield Step(NORM, 2 * layer)
    yield Step(PROJECT, first + QUERIES_KEYS_VALUES, shape.attending_width // TILE)
    for kind in [STORE_AND_ATTEND] if are_apart else [STORE, ATTEND]:
        yield Step(kind, layer, for_each_row=shape.key_heads)
    yield from [Step(GATHER, layer)] * shape.has_wide_keys
    yield Step(ADD_ATTENDED, first + ATTENDED, shape.width // TILE)


def body(shape: Architecture, are_apart: bool = False) -> Iterator[Step]:
    """From the tokens to their states. Rows that `are_apart` are all of different streams."""
    yield Step(EMBED, output_matrix(shape) + 1)
    for layer in range(shape.layers):
        first, attending = layer * MATRICES_IN_A_LAYER, [*_attention(shape, layer, are_apart)]
        up = [Step(NORM, 2 * layer + 1), Step(ACTIVATE, first + UP, shape.inner_width // GROUP)]
        yield from up + attending if shape.is_parallel else attending + up
        yield Step(ADD_DOWN, first + DOWN, shape.width // TILE)


def output_layer(shape: Architecture) -> Iterator[Step]:
    """From the states to the masses of the next symbols."""
    yield Step(NORM, 2 * shape.layers)
    yield Step(SCORE, output_matrix(shape), -(-shape.tokens // TILE))
    yield Step(SOFTMAX, 0)


def step(shape: Architecture) -> Iterator[Step]:
    """From one token of each of several streams to the masses of the next."""
    yield from body(shape, are_apart=True)
    yield from output_layer(shape)


def step_over_slots(shape: Architecture, tiles: int) -> Iterator[Step | list[Step]]:
    """The same for the seen tokens, which fill so many tiles of each band."""
    yield [*body(shape, are_apart=True), Step(NORM, 2 * shape.layers)]
    yield Step(SCORE_SLOTS, tiles, BANDS)


def unseen_head(shape: Architecture) -> Iterator[Step]:
    """From the result of the last norm to the masses of the tokens that have no slot."""
    yield Step(SCORE_UNSEEN, 0, BANDS)


def _tasks_of_step(step: Step, rows: range, threads: int, by_rows: bool) -> np.ndarray:
    tasks, parts = np.zeros(threads, TASK), np.arange(threads + 1)
    tasks["kind"], tasks["which"] = step.kind, step.which
    tasks["first_row"], tasks["rows"] = rows.start, rows.stop
    if by_rows:
        cuts = np.minimum(rows.start + -(-len(rows) // QUAD) * parts // threads * QUAD, rows.stop)
        tasks["first_row"], tasks["rows"] = cuts[:-1], cuts[1:]
        tasks["stop"] = np.sign(np.diff(cuts)) * (step.things or np.diff(cuts) * step.for_each_row)
    else:
        cuts = (step.things or len(rows) * step.for_each_row) * parts // threads
        tasks["start"], tasks["stop"] = cuts[:-1], cuts[1:]
    return tasks


def tasks_of(
    shape: Architecture, phases: Iterable[Step | list[Step]], rows: range, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each step and a column for each thread. Then the rows between the phases."""
    listed = [(phase, True) if isinstance(phase, list) else ([phase], False) for phase in phases]
    tasks = np.array(
        [
            _tasks_of_step(step, rows, threads, by_rows)
            for steps, by_rows in listed
            for step in steps
        ]
    )
    products = np.flatnonzero(np.isin(tasks["kind"][:, 0], PRODUCTS))
    following = tasks[np.roll(products, -1)]
    tasks["next_matrix"][products] = following["which"]
    tiles_each = np.where(following["kind"] == ACTIVATE, tiles_in_a_group(shape), 1)
    tasks["next_tile"][products] = following["start"] * tiles_each
    return tasks, np.cumsum([0, *(len(steps) for steps, _ in listed)])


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
