"""The forward pass, as phases that are cut into a task for each thread.

A task waits for all those of the phases before its own. Nothing that it computes depends on who
runs it, on the other rows of the batch, or on how a phase is cut up.
"""

from collections.abc import Iterator

import numpy as np

from offcoder.kernels.jit import inline, kernel
from offcoder.kernels.machine import fetch, fetch_add, fetch_max
from offcoder.kernels.memory import Record
from offcoder.networks import attention
from offcoder.networks.forward import (
    ADD_ATTENDED,
    ADD_DOWN,
    ATTEND,
    EMBED,
    GATE,
    PROJECT,
    REMEMBER,
    REMEMBER_AND_ATTEND,
    RMS_NORM,
    SCORE,
    SOFTMAX,
    TILES_IN_A_GATE,
    embed,
    gate,
    multiply,
    rms_norm,
    softmax,
)
from offcoder.networks.products import (
    GROUP,
    TILE,
)
from offcoder.networks.state import (
    ATTENDED,
    DOWN,
    GATE_AND_UP,
    MATRICES_IN_A_LAYER,
    QUERIES_KEYS_VALUES,
    Architecture,
    Batch,
    KeyValueCache,
    Scratch,
    Weights,
)

PRODUCTS = PROJECT, ADD_ATTENDED, GATE, ADD_DOWN, SCORE
TASK = np.dtype(
    [(field, np.int64) for field in ("kind", "which", "start", "stop", "next_matrix", "next_tile")]
)
"""`which` is the number of a layer, a norm or a matrix. The range is of rows, heads or tiles.
The last two say where the same thread's next product starts."""
COUNTER_STEP = 16
"""Each counter has its own pair of cache lines."""
DONE, PUBLISHED, FIRST, ROWS, CLOSED, CLAIMS = range(0, 6 * COUNTER_STEP, COUNTER_STEP)
"""The tasks and the phases since the start; what the current pass is; and for each thread, the
phases in which its task has been taken."""
PATIENCE = 20_000
"""The looks at a counter after which a thread takes the task of one that has not come."""
Phase = tuple[int, int, int]
"""Its kind, which one it is, and how many things it has to do."""


def body(shape: Architecture, rows: int, are_apart: bool = False) -> Iterator[Phase]:
    """From the tokens to their states. Rows that `are_apart` are all of different streams."""
    yield EMBED, shape.layers * MATRICES_IN_A_LAYER + 1, rows
    for layer in range(shape.layers):
        first = layer * MATRICES_IN_A_LAYER
        yield RMS_NORM, 2 * layer, rows
        yield PROJECT, first + QUERIES_KEYS_VALUES, shape.attending_width // TILE
        for kind in [REMEMBER_AND_ATTEND] if are_apart else [REMEMBER, ATTEND]:
            yield kind, layer, rows * shape.key_heads
        yield ADD_ATTENDED, first + ATTENDED, shape.width // TILE
        yield RMS_NORM, 2 * layer + 1, rows
        yield GATE, first + GATE_AND_UP, shape.inner_width // GROUP
        yield ADD_DOWN, first + DOWN, shape.width // TILE


def head(shape: Architecture, rows: int) -> Iterator[Phase]:
    """From the states to the masses of the next symbols."""
    yield RMS_NORM, 2 * shape.layers, rows
    yield SCORE, shape.layers * MATRICES_IN_A_LAYER, -(-shape.tokens // TILE)
    yield SOFTMAX, 0, rows


def step(shape: Architecture, rows: int) -> Iterator[Phase]:
    """From one token of each of several streams to the masses of the next."""
    yield from body(shape, rows, are_apart=True)
    yield from head(shape, rows)


def tasks_of(phases: Iterator[Phase], threads: int) -> np.ndarray:
    """A row for each phase, and a column for each thread."""
    kinds, whiches, counts = np.array(list(phases)).T
    tasks = np.zeros((len(kinds), threads), TASK)
    cuts = counts[:, None] * np.arange(threads + 1) // threads
    tasks["kind"], tasks["which"] = kinds[:, None], whiches[:, None]
    tasks["start"], tasks["stop"] = cuts[:, :-1], cuts[:, 1:]
    products = np.flatnonzero(np.isin(kinds, PRODUCTS))
    following = tasks[np.roll(products, -1)]
    tasks["next_matrix"][products] = following["which"]
    tiles_each = np.where(following["kind"] == GATE, TILES_IN_A_GATE, 1)
    tasks["next_tile"][products] = following["start"] * tiles_each
    return tasks


@inline
def _run_task(
    weights: Weights, cache: KeyValueCache, batch: Batch, rows: int, scratch: Scratch, task: Record
) -> None:
    shape, kind, which, things = weights.shape, task.kind, task.which, range(task.start, task.stop)
    if kind == PROJECT:
        multiply(weights, task, things, batch.inputs, batch.products[:rows], False, scratch)
    elif kind == ADD_ATTENDED:
        multiply(weights, task, things, batch.inputs, batch.states[:rows], True, scratch)
    elif kind == ADD_DOWN:
        multiply(weights, task, things, batch.inner, batch.states[:rows], True, scratch)
    elif kind == SCORE:
        multiply(weights, task, things, batch.inputs, batch.masses[:rows], False, scratch)
    else:
        for thing in things:
            if kind == EMBED:
                embed(weights, cache, batch, which, thing)
            elif kind == RMS_NORM:
                rms_norm(weights, batch, which, thing)
            elif kind in (REMEMBER, ATTEND, REMEMBER_AND_ATTEND):
                row, key_head = thing % rows, thing // rows
                if kind != ATTEND:
                    attention.remember(shape, cache, batch, scratch, which, row, key_head)
                if kind != REMEMBER:
                    attention.attend(shape, cache, batch, scratch, which, row, key_head)
            elif kind == GATE:
                tiles = range(thing * TILES_IN_A_GATE, (thing + 1) * TILES_IN_A_GATE)
                multiply(weights, task, tiles, batch.inputs, batch.products[:rows], False, scratch)
                for row in range(rows):
                    gate(shape, batch, row, thing)
            else:
                softmax(shape, batch, thing)


@kernel
def work(
    weights: Weights,
    cache: KeyValueCache,
    batch: Batch,
    tasks: np.ndarray,
    counters: np.ndarray,
    scratch: Scratch,
    thread: int,
    count: int,
) -> None:
    """The leading thread publishes `count` phases, and returns when they are done. A helper gives
    0, and stays until the counters are closed.

    A thread keeps to its own column of tasks, whose data is in its caches. But it does not wait for
    a thread that the system is not running.
    """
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
            task = tasks[phase - counters[FIRST], part]
            _run_task(weights, cache, batch, counters[ROWS], scratch, task)
            fetch_add(counters, DONE, 1)
