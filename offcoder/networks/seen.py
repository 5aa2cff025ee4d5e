"""An output layer for only the tokens that a text has shown, which goes on learning from it.

Scoring a large vocabulary is most of a small network's work. Here each token that has occurred has
a *slot*, a row of a second head. Slot 0 is the *escape*, which stands for all the others. Only
after it are those scored, by the network's own head, in which the seen ones are ruled out.

Each step of AdaGrad moves every bias, and the rows of the slots that were likely or that came. The
line feed has two more biases, by where in its line a stream stands, which networks cannot count.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import bit_length
from offcoder.kernels.memory import Record, aligned_zeros, record, record_type
from offcoder.kernels.vectors import load, store
from offcoder.networks.attention import MASKED
from offcoder.networks.bands import Bands, column_of, new_bands, outcome_at
from offcoder.networks.forward import get_row, start_of
from offcoder.networks.products import GROUP, GROUP_LANES, TILE, TILE_LANES, TILE_WORDS, put_row
from offcoder.networks.state import (
    BAND_BITS,
    BANDS,
    MOST_ROWS,
    Batch,
    Scratch,
    Weights,
    floats,
    output_matrix,
)

ESCAPE = 0
COMMON_TOKENS, SAMPLED_TOKENS = 2048, 256
NEWCOMERS_BIAS, ESCAPES_BIAS = 0.5, 1.0
ROW_RATE, BIAS_RATE, COLUMN_RATE, FIRST_SQUARED_ERROR = 2.5, 0.6, 0.2, 30.0
LIKELY = 0.008
WARM_UP_ROWS, REMEMBERED_ROWS, LEAST_VARIANCE = 64, 1024.0, 1e-6
COLUMNS, NEAR = 256, 32
STATE = record_type(slots=np.int64, rows=np.int64, line_feed=np.int64)
"""The slots in use, the rows that have been learnt from, and a symbol."""
STREAM = np.dtype(
    [(name, np.int64) for name in ("slot", "column", "last_width")] + [("offset", np.float64)]
)
"""For a stream: the slot that came, where its line stands and how wide the last was, and
what its direction adds to the mean logit."""


class Seen(NamedTuple):
    state: Record
    head: Weights
    """Its own head has a row for each slot, in the order of `bands`. It has no other matrix."""
    unseen: Weights
    """The network's, with other biases."""
    bands: Bands
    slot_of: np.ndarray  # (slots,): for each symbol, or ESCAPE
    symbol_of: np.ndarray  # (slots,)
    widths: np.ndarray  # (slots,): a symbol's bytes, or ~ those after its last line feed
    rows: np.ndarray  # (slots, width): the matrix before rounding
    squared_errors: np.ndarray  # (slots,), in the order of the bands: summed
    rates: np.ndarray  # the same: of learning, by AdaGrad
    by_column: np.ndarray  # (2, COLUMNS): by the column, and by its distance from the last width
    moments: np.ndarray  # (2, width): the mean and the variance of the last norm's result
    streams: np.ndarray  # (MOST_ROWS,) of STREAM
    directions: np.ndarray  # (MOST_ROWS, width): how a row moves for an error of 1


def _heads(weights: Weights, slots: int) -> tuple[Weights, Weights]:
    shape, matrices, biases = weights.shape, weights.matrices.copy(), weights.biases.copy()
    _, first, tiles, groups = matrices[output_matrix(shape)].tolist()
    biases[first + shape.tokens : first + tiles * TILE] = MASKED
    matrices[output_matrix(shape)] = 0, 0, slots // TILE, groups
    words = aligned_zeros(slots // TILE * groups * TILE_WORDS, np.int32)
    head = weights._replace(
        matrices=matrices, tiles=words, scales=floats(slots), biases=floats(slots)
    )
    head.biases[:] = MASKED
    return head, weights._replace(biases=biases)


def new_seen(weights: Weights, batch: Batch, pieces: Sequence[bytes]) -> Seen:
    """`pieces` are the symbols' bytes. Without any, it only stands in for one."""
    state, shape, slots = record(STATE), weights.shape, batch.masses.shape[1] * bool(pieces)
    slot_of, symbol_of, widths = np.zeros((3, slots), np.int32)
    widths[: len(pieces)] = [
        len(piece) if (end := piece.rfind(b"\n")) < 0 else end - len(piece) for piece in pieces
    ]
    state.line_feed = pieces.index(b"\n") if pieces else 0
    return Seen(
        state,
        *_heads(weights, slots),
        new_bands(batch.masses),
        slot_of,
        symbol_of,
        widths,
        rows=floats(slots, shape.width),
        squared_errors=floats(slots),
        rates=floats(slots),
        by_column=floats(2, COLUMNS),
        moments=floats(2, shape.width),
        streams=np.zeros(MOST_ROWS, STREAM),
        directions=floats(MOST_ROWS, shape.width),
    )


@inline
def _round_row(seen: Seen, slot: int, scratch: Scratch) -> None:
    head, column = seen.head, column_of(seen.bands, slot)
    matrix = head.matrices[output_matrix(head.shape)]
    first = start_of(matrix, column // TILE) + column % TILE
    scale = put_row(seen.rows[slot], matrix.groups, head.tiles, first, scratch.inputs)
    head.scales[column] = scale
    seen.rates[column] = 1 / sqrt(FIRST_SQUARED_ERROR + seen.squared_errors[column])


@inline
def add(seen: Seen, symbol: int, bias: float, scratch: Scratch) -> int:
    """Return its slot."""
    own, shape, slot = seen.unseen, seen.unseen.shape, seen.state.slots
    if seen.slot_of[symbol]:
        return seen.slot_of[symbol]
    seen.slot_of[symbol], seen.symbol_of[slot], seen.state.slots = slot, symbol, slot + 1
    get_row(own, output_matrix(shape), symbol, seen.rows[slot])
    _round_row(seen, slot, scratch)
    if symbol < shape.tokens:
        place = own.matrices[output_matrix(shape)].first_scale + symbol
        bias, own.biases[place] = bias + own.biases[place], MASKED
    seen.head.biases[column_of(seen.bands, slot)] = bias
    return slot


@kernel
def start(seen: Seen, scratch: Scratch) -> None:
    """A vocabulary's first tokens are its commonest. The escape starts as the mean of the rest."""
    own, shape, bias, seen.state.slots = seen.unseen, seen.unseen.shape, 0.0, 1
    common = min(COMMON_TOKENS, shape.tokens // 2)
    others = range(common, shape.tokens, (shape.tokens - common) // SAMPLED_TOKENS + 1)
    for token in others:
        bias += own.biases[own.matrices[output_matrix(shape)].first_scale + token] / len(others)
        get_row(own, output_matrix(shape), token, seen.rows[ESCAPE + 1])
        for column in range(shape.width):
            seen.rows[ESCAPE, column] += seen.rows[ESCAPE + 1, column] / len(others)
    _round_row(seen, ESCAPE, scratch)
    seen.head.biases[ESCAPE] = bias + LN2 * bit_length(shape.tokens) + ESCAPES_BIAS
    for symbol in range(shape.symbols):
        if symbol < common or symbol >= shape.tokens or symbol == seen.state.line_feed:
            add(seen, symbol, 0.0 if symbol < shape.tokens else bias, scratch)


@inline
def _columns(stream: Record) -> tuple[int, int]:
    distance = min(max(stream.column - stream.last_width, -NEAR), NEAR)
    return min(stream.column, COLUMNS - 1), NEAR + distance


@inline
def favour_line_feed(seen: Seen, band: int, row: int) -> None:
    """In the logits of a band."""
    slot, (column, distance) = seen.slot_of[seen.state.line_feed], _columns(seen.streams[row])
    if (slot & (BANDS - 1)) == band:
        bias = seen.by_column[0, column] + seen.by_column[1, distance]
        seen.bands.masses[row, column_of(seen.bands, slot)] += bias


@inline
def follow_line(seen: Seen, row: int, symbol: int) -> None:
    stream, width = seen.streams[row], seen.widths[symbol]
    if width < 0:
        stream.column, stream.last_width = ~width, stream.column
    else:
        stream.column += width


@inline
def _chance(seen: Seen, row: int, slot: int) -> float:
    return (
        seen.bands.masses[row, column_of(seen.bands, slot)]
        * seen.bands.units[row, slot & (BANDS - 1)]
    )


@inline
def note(seen: Seen, batch: Batch, row: int, slot: int) -> None:
    """That `slot` came. A direction is the input, centred and divided by its variance."""
    stream, line_feed = seen.streams[row], seen.slot_of[seen.state.line_feed]
    stream.slot, stream.offset, width = slot, 0.0, seen.rows.shape[1]
    column, distance = _columns(stream)
    change = ((slot == line_feed) - _chance(seen, row, line_feed)) * COLUMN_RATE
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
        stream.offset += vectors.total(direction * mean)


@inline
def _move_row(seen: Seen, slot: int, row: int) -> None:
    """Its bias makes up for what that adds to the mean logit."""
    column, error = (
        column_of(seen.bands, slot),
        (slot == seen.streams[row].slot) - _chance(seen, row, slot),
    )
    seen.squared_errors[uint64(column)] += error * error
    step = np.float32(error * seen.rates[uint64(column)])
    for start in range(0, seen.rows.shape[1], GROUP):
        change = load(seen.directions[row], start, GROUP_LANES) * step
        store(seen.rows[slot], start, load(seen.rows[slot], start, GROUP_LANES) + change)
    seen.head.biases[uint64(column)] -= step * seen.streams[row].offset


@inline
def learn(seen: Seen, rows: int, band: int, tile: int, scratch: Scratch) -> None:
    """From what has been noted, for the slots of one tile. Sets of them are masks."""
    bands, biases, first, moved = seen.bands, seen.head.biases, tile * TILE, 0
    first_slot, expected = outcome_at(bands, first), vectors.zeros(TILE_LANES)
    for row in range(min(rows, seen.state.rows)):
        chances = load(bands.masses[row], first, TILE_LANES) * bands.units[row, band]
        expected = expected + chances
        chosen = ~vectors.at_most(chances, LIKELY) & ((1 << TILE) - 1)
        came = column_of(bands, seen.streams[row].slot) - first
        if 0 <= came < TILE:
            chosen |= 1 << came
            biases[first + came] += BIAS_RATE * seen.rates[first + came]
        moved |= chosen
        while chosen:
            _move_row(seen, first_slot + ((bit_length(chosen) - 1) << BAND_BITS), row)
            chosen ^= 1 << (bit_length(chosen) - 1)
    change = expected * load(seen.rates, first, TILE_LANES) * BIAS_RATE
    store(biases, first, load(biases, first, TILE_LANES) - change)
    while moved:
        _round_row(seen, first_slot + ((bit_length(moved) - 1) << BAND_BITS), scratch)
        moved ^= 1 << (bit_length(moved) - 1)
