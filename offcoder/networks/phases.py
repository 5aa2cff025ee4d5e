"""The forward pass, as phases that are cut into a task for each thread.

A phase is usually one step, and the threads share its tiles or its rows. A small network's steps
are too short for that, so a phase can be many steps, through which each thread takes its own rows.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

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
    tiles_in_a_group,
)
from offcoder.networks.products import GROUP, QUAD, TILE
from offcoder.networks.state import (
    ATTENDED,
    BANDS,
    DOWN,
    MATRICES_IN_A_LAYER,
    QUERIES_KEYS_VALUES,
    UP,
    Architecture,
    output_matrix,
)

PRODUCTS = PROJECT, ADD_ATTENDED, ACTIVATE, ADD_DOWN, SCORE
FIELDS = "kind which start stop first_row rows next_matrix next_tile"
TASK = np.dtype([(field, np.int64) for field in FIELDS.split()])
"""`which` is the number of a layer, a norm or a matrix. The first range is of tiles, groups, rows
or heads, and the second of the batch's rows. Then comes where the same thread's next product
starts."""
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
