"""The forward pass, as stages that are cut into a task for each thread.

A task waits for all those of the stages before its own. Nothing that it computes depends on who
runs it, on the other rows of the batch, or on how a stage is cut up.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import short_exp_of_lanes
from offcoder.kernels.jit import inline, kernel, outlined
from offcoder.kernels.machine import fetch, fetch_add, fetch_max, prefetch_to_write
from offcoder.kernels.memory import Record
from offcoder.kernels.vectors import load, store
from offcoder.models.lm import attention
from offcoder.models.lm.products import (
    GROUP,
    GROUP_LANES,
    GROUP_WORDS,
    LINE_WORDS,
    QUAD,
    TILE,
    TILE_LANES,
    TILE_WORDS,
    Inputs,
    group_product,
    no_sums,
    place_of,
    put_group,
)
from offcoder.models.lm.state import (
    ATTENDED,
    DOWN,
    GATE_AND_UP,
    MATRICES_IN_A_LAYER,
    PAGE,
    QUERIES_KEYS_VALUES,
    Batch,
    Past,
    Scratch,
    Shape,
    Weights,
)

(
    EMBED,
    NORMALIZE,
    PROJECT,
    REMEMBER,
    ATTEND,
    REMEMBER_AND_ATTEND,
    ADD_ATTENDED,
    GATE,
    ADD_DOWN,
    SCORE,
    SOFTMAX,
) = range(11)
PRODUCTS = PROJECT, ADD_ATTENDED, GATE, ADD_DOWN, SCORE
TASK = np.dtype(
    [(field, np.int64) for field in ("kind", "which", "start", "stop", "next_matrix", "next_tile")]
)
"""`which` is the number of a layer, a norm or a matrix. The range is of rows, heads or tiles.
The last two say where the same thread's next product starts."""
COUNTER_STEP = 16
"""Each counter has its own pair of cache lines."""
DONE, PUBLISHED, FIRST, ROWS, CLOSED, CLAIMS = range(0, 6 * COUNTER_STEP, COUNTER_STEP)
"""The tasks and the stages since the start; what the current pass is; and for each thread, the
stages in which its task has been taken."""
PATIENCE = 20_000
"""The looks at a counter after which a thread takes the task of one that has not come."""
TILES_IN_A_GATE = 2 * GROUP // TILE
LEAST_MASS, LONE_BYTE_MASS = 1e-12, 1e-6
"""Beside the likeliest token's 1."""

Stage = tuple[int, int, int]
"""Its kind, which one it is, and how many things it has to do."""


def body(shape: Shape, rows: int, are_apart: bool = False) -> Iterator[Stage]:
    """From the tokens to their states. Rows that `are_apart` are all of different streams."""
    attending = (shape.heads + 2 * shape.key_heads) * shape.head_width
    yield EMBED, shape.layers * MATRICES_IN_A_LAYER + 1, rows
    for layer in range(shape.layers):
        first = layer * MATRICES_IN_A_LAYER
        yield NORMALIZE, 2 * layer, rows
        yield PROJECT, first + QUERIES_KEYS_VALUES, attending // TILE
        for kind in [REMEMBER_AND_ATTEND] if are_apart else [REMEMBER, ATTEND]:
            yield kind, layer, rows * shape.key_heads
        yield ADD_ATTENDED, first + ATTENDED, shape.width // TILE
        yield NORMALIZE, 2 * layer + 1, rows
        yield GATE, first + GATE_AND_UP, shape.inner_width // GROUP
        yield ADD_DOWN, first + DOWN, shape.width // TILE


def head(shape: Shape, rows: int) -> Iterator[Stage]:
    """From the states to the masses of the next symbols."""
    yield NORMALIZE, 2 * shape.layers, rows
    yield SCORE, shape.layers * MATRICES_IN_A_LAYER, -(-shape.tokens // TILE)
    yield SOFTMAX, 0, rows


def step(shape: Shape, rows: int) -> Iterator[Stage]:
    """From one token of each of several streams to the masses of the next."""
    yield from body(shape, rows, are_apart=True)
    yield from head(shape, rows)


def tasks_of(stages: Iterator[Stage], threads: int) -> np.ndarray:
    """A row for each stage, and a column for each thread."""
    kinds, whiches, counts = np.array(list(stages)).T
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
def _start_of(matrix: Record, tile: int) -> int:
    return matrix.start + tile * matrix.groups * TILE_WORDS


@inline
def _embed(weights: Weights, past: Past, batch: Batch, which: int, row: int) -> None:
    """A symbol that is no token enters as zeros."""
    matrix, token, position = weights.matrices[which], batch.tokens[row], batch.positions[row]
    is_token = token < weights.shape.tokens
    token *= is_token
    first = _start_of(matrix, token // TILE) + token % TILE
    scale = weights.scales[matrix.first_scale + token] * np.float32(is_token)
    for column in range(weights.shape.width):
        word = weights.tiles[first + column // 4 * TILE]
        batch.states[row, column] = np.float32(np.int8(word >> 8 * (column % 4))) * scale
    distance = position + 1 - max(attention.first_page(past, position) * PAGE, 1)
    attention.set_rotation(weights.turns, position, batch.rotations[row, attention.BY_POSITION])
    attention.set_rotation(weights.turns, distance, batch.rotations[row, attention.BY_DISTANCE])


@inline
def _normalize(weights: Weights, batch: Batch, which: int, row: int) -> None:
    shape, state = weights.shape, batch.states[row]
    squares = load(state, 0, GROUP_LANES) * 0
    for start in range(0, shape.width, GROUP):
        squares = squares + load(state, start, GROUP_LANES) * load(state, start, GROUP_LANES)
    scale = 1 / sqrt(vectors.total(squares) / shape.true_width + shape.epsilon)
    for group in range(shape.width // GROUP):
        gains = load(weights.norms[which], group * GROUP, GROUP_LANES)
        values = load(state, group * GROUP, GROUP_LANES) * scale * gains
        put_group(batch.inputs, place_of(row, group, shape.width // GROUP), values)


@outlined
def _multiply(
    weights: Weights,
    task: Record,
    tiles: range,
    inputs: Inputs,
    out: np.ndarray,
    adds: bool,
    scratch: Scratch,
) -> None:
    """While the quads pass one tile, the next comes from memory."""
    matrix, quads = weights.matrices[task.which], -(-len(out) // QUAD)
    groups, pace = matrix.groups, -(-TILE // quads)
    last = task.stop * (TILES_IN_A_GATE if task.kind == GATE else 1) - 1
    for tile in tiles:
        first, ahead = _start_of(matrix, tile), _start_of(matrix, tile + 1)
        if tile == last:
            ahead = _start_of(weights.matrices[task.next_matrix], task.next_tile)
        scales = load(weights.scales, matrix.first_scale + tile * TILE, TILE_LANES)
        for quad in range(quads):
            for row in range(quad * QUAD, (quad + 1) * QUAD):
                for column in range(tile * TILE, (tile + 1) * TILE, LINE_WORDS):
                    prefetch_to_write(out, row * out.shape[1] + column)
            sums = no_sums(inputs)
            for group in range(groups):
                start, place = first + group * TILE_WORDS, (quad * groups + group) * QUAD
                sums = sums + group_product(weights.tiles, start, inputs, place, ahead, pace)
                ahead += GROUP_WORDS * pace
            store(scratch.tile, 0, sums)
            for row in range(quad * QUAD, min((quad + 1) * QUAD, len(out))):
                product = load(scratch.tile, (row - quad * QUAD) * TILE, TILE_LANES) * scales
                column = row * out.shape[1] + tile * TILE
                store(out, column, product + load(out, column, TILE_LANES) if adds else product)


@inline
def _gate(shape: Shape, batch: Batch, row: int, group: int) -> None:
    gate = load(batch.products[row], 2 * group * GROUP, GROUP_LANES)
    up = load(batch.products[row], (2 * group + 1) * GROUP, GROUP_LANES)
    place = place_of(row, group, shape.inner_width // GROUP)
    put_group(batch.inner, place, gate / (1 + short_exp_of_lanes(0 - gate)) * up)


@inline
def _softmax(shape: Shape, batch: Batch, row: int) -> None:
    masses = batch.masses[row]
    for symbol in range(shape.tokens, len(masses)):
        masses[symbol] = attention.UNSEEN
    tops = load(masses, 0, GROUP_LANES)
    for start in range(0, len(masses), GROUP):
        tops = vectors.maximum(tops, load(masses, start, GROUP_LANES))
    top = vectors.greatest(tops)
    for start in range(0, len(masses), GROUP):
        store(
            masses, start, short_exp_of_lanes(load(masses, start, GROUP_LANES) - top) + LEAST_MASS
        )
    for symbol in range(shape.tokens, len(masses)):
        masses[symbol] = LONE_BYTE_MASS if symbol < shape.symbols else 0.0
    _fold(masses, batch.fine_residues[row])
    _fold(batch.fine_residues[row], batch.residues[row])


@inline
def _fold(terms: np.ndarray, residues: np.ndarray) -> None:
    for first in range(0, min(len(residues), len(terms)), GROUP):
        sums = load(terms, first, GROUP_LANES)
        for start in range(first + len(residues), len(terms), len(residues)):
            sums = sums + load(terms, start, GROUP_LANES)
        store(residues, first, sums)


@inline
def _run_task(
    weights: Weights, past: Past, batch: Batch, rows: int, scratch: Scratch, task: Record
) -> None:
    shape, kind, which, things = weights.shape, task.kind, task.which, range(task.start, task.stop)
    if kind == PROJECT:
        _multiply(weights, task, things, batch.inputs, batch.products[:rows], False, scratch)
    elif kind == ADD_ATTENDED:
        _multiply(weights, task, things, batch.inputs, batch.states[:rows], True, scratch)
    elif kind == ADD_DOWN:
        _multiply(weights, task, things, batch.inner, batch.states[:rows], True, scratch)
    elif kind == SCORE:
        _multiply(weights, task, things, batch.inputs, batch.masses[:rows], False, scratch)
    else:
        for thing in things:
            if kind == EMBED:
                _embed(weights, past, batch, which, thing)
            elif kind == NORMALIZE:
                _normalize(weights, batch, which, thing)
            elif kind in (REMEMBER, ATTEND, REMEMBER_AND_ATTEND):
                row, key_head = thing % rows, thing // rows
                if kind != ATTEND:
                    attention.remember(shape, past, batch, scratch, which, row, key_head)
                if kind != REMEMBER:
                    attention.attend(shape, past, batch, scratch, which, row, key_head)
            elif kind == GATE:
                tiles = range(thing * TILES_IN_A_GATE, (thing + 1) * TILES_IN_A_GATE)
                _multiply(weights, task, tiles, batch.inputs, batch.products[:rows], False, scratch)
                for row in range(rows):
                    _gate(shape, batch, row, thing)
            else:
                _softmax(shape, batch, thing)


@kernel
def work(
    weights: Weights,
    past: Past,
    batch: Batch,
    tasks: np.ndarray,
    counters: np.ndarray,
    scratch: Scratch,
    thread: int,
    count: int,
) -> None:
    """The leading thread publishes `count` stages, and returns when they are done. A helper gives
    0, and stays until the counters are closed.

    A thread keeps to its own column of tasks, whose data is in its caches. But it does not wait for
    a thread that the system is not running.
    """
    threads, stage, part, looks = tasks.shape[1], -1, thread, 0
    fetch_add(counters, PUBLISHED, count)
    while not fetch(counters, CLOSED):
        done = fetch(counters, DONE)
        if done >= (stage + 1) * threads:
            if done // threads < fetch(counters, PUBLISHED):
                stage, part, looks = done // threads, thread, 0
            elif count:
                break
            else:
                continue
        else:
            looks += 1
            if looks < PATIENCE or (part + 1) % threads == thread:
                continue
            part = (part + 1) % threads
        if fetch_max(counters, CLAIMS + part * COUNTER_STEP, stage + 1) <= stage:
            task = tasks[stage - counters[FIRST], part]
            _run_task(weights, past, batch, counters[ROWS], scratch, task)
            fetch_add(counters, DONE, 1)
