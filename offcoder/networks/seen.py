"""An output layer for only the tokens that a text has shown, which goes on learning from it.

Scoring a large vocabulary is most of a small network's work. Here each token that has occurred has
a *slot*, a row of one more matrix. Slot 0 is the *escape*, which stands for all the others. Only
after it are those scored, by the network's own head, in which the seen ones are ruled out.

Each step of AdaGrad moves every bias, and the rows of the slots that were likely or that came. The
line feed has two more biases, by where in its line a stream stands, which networks cannot count.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import bit_length
from offcoder.kernels.memory import Record, aligned_zeros, record, record_type
from offcoder.kernels.vectors import load, store
from offcoder.networks.attention import UNSEEN
from offcoder.networks.forward import get_row, start_of
from offcoder.networks.products import GROUP, GROUP_LANES, TILE, TILE_LANES, TILE_WORDS, put_row
from offcoder.networks.state import (
    MOST_ROWS,
    Architecture,
    Batch,
    Scratch,
    Weights,
    floats,
    own_head,
    slots_for,
)

ESCAPE = 0
COMMON_TOKENS, SAMPLED_TOKENS = 2048, 256
NEWCOMERS_BIAS, ESCAPES_BIAS = 0.5, 1.0
ROW_RATE, BIAS_RATE, COLUMN_RATE, FIRST_ENERGY = 2.5, 0.6, 0.2, 30.0
LIKELY = 0.008
WARM_UP_ROWS, REMEMBERED_ROWS, LEAST_VARIANCE = 64, 1024.0, 1e-6
COLUMNS, NEAR = 256, 32
STATE = record_type(slots=np.int64, rows=np.int64, line_feed=np.int64)
"""The slots in use, the rows that have been learnt from, and a symbol."""
LESSON = np.dtype(
    [(name, np.int64) for name in ("slot", "column", "last_width")]
    + [(name, np.float64) for name in ("unit", "offset")]
)
"""For a stream: the slot that came, and its line and the one before. Then 1 over the sum of its
masses, or 0 if it teaches nothing; and what its direction adds to the mean logit."""


class Seen(NamedTuple):
    state: Record
    slot_of: np.ndarray  # (slots,): for each symbol, or ESCAPE
    symbol_of: np.ndarray  # (slots,)
    widths: np.ndarray  # (slots,): a symbol's bytes, or ~ those after its last line feed
    rows: np.ndarray  # (slots, width): the matrix before rounding
    energies: np.ndarray  # (slots,): the sum of the squares of its errors
    paces: np.ndarray  # (slots,): its rate of learning, which falls with that
    by_column: np.ndarray  # (2, COLUMNS): by the column, and by its distance from the last width
    moments: np.ndarray  # (2, width): the mean and the variance of the last norm's result
    lessons: np.ndarray  # (MOST_ROWS,) of LESSON
    directions: np.ndarray  # (MOST_ROWS, width): how a row moves for an error of 1


@inline
def seen_head(shape: Architecture) -> int:
    return own_head(shape) + 2


def _extended(array: np.ndarray, more: int) -> np.ndarray:
    (longer := aligned_zeros(len(array) + more, array.dtype))[: len(array)] = array
    return longer


def with_seen_head(weights: Weights) -> Weights:
    """A copy that one text may change."""
    slots, groups = slots_for(weights.shape), weights.shape.width // GROUP
    matrix = len(weights.tiles), len(weights.scales), slots // TILE, groups
    (biases := _extended(weights.biases, slots))[-slots:] = UNSEEN
    return weights._replace(
        matrices=np.append(weights.matrices, np.array(matrix, weights.matrices.dtype)),
        tiles=_extended(weights.tiles, slots // TILE * groups * TILE_WORDS),
        scales=_extended(weights.scales, slots),
        biases=biases,
    )


def new_seen(shape: Architecture, pieces: list[bytes]) -> Seen:
    """`pieces` are the symbols' bytes. Without any, it only stands in for one."""
    state, slots = record(STATE), slots_for(shape) * bool(pieces)
    slot_of, symbol_of, widths = np.zeros((3, slots), np.int32)
    widths[: len(pieces)] = [
        len(piece) if (end := piece.rfind(b"\n")) < 0 else end - len(piece) for piece in pieces
    ]
    state.line_feed = pieces.index(b"\n") if pieces else 0
    return Seen(
        state,
        slot_of,
        symbol_of,
        widths,
        rows=floats(slots, shape.width),
        energies=floats(slots),
        paces=floats(slots),
        by_column=floats(2, COLUMNS),
        moments=floats(2, shape.width),
        lessons=np.zeros(MOST_ROWS, LESSON),
        directions=floats(MOST_ROWS, shape.width),
    )


@inline
def _bias_of(weights: Weights, matrix: int, row: int) -> int:
    """Its place in `weights.biases`."""
    return weights.matrices[matrix].first_scale + row


@inline
def _round_row(weights: Weights, seen: Seen, slot: int, scratch: Scratch) -> None:
    matrix = weights.matrices[seen_head(weights.shape)]
    first = start_of(matrix, slot // TILE) + slot % TILE
    scale = put_row(seen.rows[slot], 0, matrix.groups, weights.tiles, first, scratch.inputs)
    weights.scales[matrix.first_scale + slot] = scale
    seen.paces[slot] = 1 / sqrt(FIRST_ENERGY + seen.energies[slot])


@inline
def add(weights: Weights, seen: Seen, symbol: int, bias: float, scratch: Scratch) -> int:
    """Return its slot. When all are taken, that is the escape."""
    shape, slot = weights.shape, seen.state.slots
    if seen.slot_of[symbol] or slot == len(seen.symbol_of):
        return seen.slot_of[symbol]
    seen.slot_of[symbol], seen.symbol_of[slot], seen.state.slots = slot, symbol, slot + 1
    get_row(weights, own_head(shape), symbol, seen.rows[slot])
    _round_row(weights, seen, slot, scratch)
    if symbol < shape.tokens:
        bias += weights.biases[_bias_of(weights, own_head(shape), symbol)]
        weights.biases[_bias_of(weights, own_head(shape), symbol)] = UNSEEN
    weights.biases[_bias_of(weights, seen_head(shape), slot)] = bias
    return slot


@kernel
def start(weights: Weights, seen: Seen, scratch: Scratch) -> None:
    """A vocabulary's first tokens are its commonest. The escape starts as the mean of the rest."""
    shape, bias, seen.state.slots = weights.shape, 0.0, 1
    common = min(COMMON_TOKENS, shape.tokens // 2)
    others = range(common, shape.tokens, (shape.tokens - common) // SAMPLED_TOKENS + 1)
    for token in others:
        bias += weights.biases[_bias_of(weights, own_head(shape), token)] / len(others)
        get_row(weights, own_head(shape), token, seen.rows[ESCAPE + 1])
        for column in range(shape.width):
            seen.rows[ESCAPE, column] += seen.rows[ESCAPE + 1, column] / len(others)
    _round_row(weights, seen, ESCAPE, scratch)
    bias += LN2 * bit_length(shape.tokens) + ESCAPES_BIAS
    weights.biases[_bias_of(weights, seen_head(shape), ESCAPE)] = bias
    for token in range(common + 1):
        add(weights, seen, token if token < common else seen.state.line_feed, 0.0, scratch)


@inline
def _columns(lesson: Record) -> tuple[int, int]:
    distance = min(max(lesson.column - lesson.last_width, -NEAR), NEAR)
    return min(lesson.column, COLUMNS - 1), NEAR + distance


@inline
def favour_line_feed(seen: Seen, batch: Batch, row: int) -> None:
    """In the logits of the slots."""
    column, distance = _columns(seen.lessons[row])
    bias = seen.by_column[0, column] + seen.by_column[1, distance]
    batch.masses[row, seen.slot_of[seen.state.line_feed]] += bias


@inline
def follow_line(seen: Seen, row: int, symbol: int) -> None:
    lesson, width = seen.lessons[row], seen.widths[symbol]
    if width < 0:
        lesson.column, lesson.last_width = ~width, lesson.column
    else:
        lesson.column += width


@inline
def note(seen: Seen, batch: Batch, row: int, slot: int, unit: float) -> None:
    """That `slot` came. A direction is the input, centred and divided by its variance."""
    lesson, line_feed, width = (
        seen.lessons[row],
        seen.slot_of[seen.state.line_feed],
        seen.rows.shape[1],
    )
    lesson.slot, lesson.unit, lesson.offset = slot, unit, 0.0
    column, distance = _columns(lesson)
    change = ((slot == line_feed) - batch.masses[row, line_feed] * unit) * COLUMN_RATE
    seen.by_column[0, column] += change
    seen.by_column[1, distance] += change
    seen.state.rows += 1
    rate = 1 / min(seen.state.rows, REMEMBERED_ROWS)
    scale = ROW_RATE / width * min(seen.state.rows / WARM_UP_ROWS, 1.0)
    for start in range(0, width, GROUP):
        values = load(batch.normalized[row], start, GROUP_LANES)
        mean = load(seen.moments[0], start, GROUP_LANES)
        mean = mean + (values - mean) * rate
        deviation, variance = values - mean, load(seen.moments[1], start, GROUP_LANES)
        variance = variance + (deviation * deviation + LEAST_VARIANCE - variance) * rate
        direction = deviation * scale / variance
        store(seen.moments[0], start, mean)
        store(seen.moments[1], start, variance)
        store(seen.directions[row], start, direction)
        lesson.offset += vectors.total(direction * mean)


@inline
def _move_row(seen: Seen, slot: int, row: int, error: float) -> float:
    """Return what that adds to its mean logit."""
    seen.energies[uint64(slot)] += error * error
    step = np.float32(error * seen.paces[uint64(slot)])
    for start in range(0, seen.rows.shape[1], GROUP):
        change = load(seen.directions[row], start, GROUP_LANES) * step
        store(seen.rows[slot], start, load(seen.rows[slot], start, GROUP_LANES) + change)
    return step * seen.lessons[row].offset


@inline
def learn(
    weights: Weights, seen: Seen, batch: Batch, rows: int, tile: int, scratch: Scratch
) -> None:
    """From what has been noted, for the slots of one tile. Sets of them are masks."""
    first, moved = tile * TILE, 0
    biases = weights.biases[_bias_of(weights, seen_head(weights.shape), 0) :]
    expected = load(seen.paces, first, TILE_LANES) * 0
    for row in range(rows):
        came, unit = seen.lessons[row].slot, seen.lessons[row].unit
        chances = load(batch.masses[row], first, TILE_LANES) * unit
        expected = expected + chances
        chosen = ~vectors.at_most(chances, LIKELY) & ((1 << TILE) - 1)
        if first <= came < first + TILE and unit:
            chosen |= 1 << (came - first)
            biases[came] += BIAS_RATE * seen.paces[came]
        moved |= chosen
        while chosen:
            slot = first + bit_length(chosen) - 1
            biases[slot] -= _move_row(
                seen, slot, row, (slot == came) - batch.masses[row, slot] * unit
            )
            chosen ^= 1 << (slot - first)
    change = expected * load(seen.paces, first, TILE_LANES) * BIAS_RATE
    store(biases, first, load(biases, first, TILE_LANES) - change)
    while moved:
        _round_row(weights, seen, first + bit_length(moved) - 1, scratch)
        moved ^= 1 << (bit_length(moved) - 1)
