"""A back-off model as a constant table, which is all that an interpolated model comes to.

The n-grams of each order are sorted by their context's place in the order before, and then by
their last symbol. So those that extend one n-gram lie together, and the trie needs one number for
each: where they start. Each n-gram is one row of bits, with fields as narrow as the model allows:

    symbol | log10 probability, as a float32 | its back-off weight, by number | its first extension

Unigrams are in the order of their symbols. One more row closes each order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import eight_bytes, prefetch, select
from offcoder.kernels.memory import Record

SYMBOL, PROBABILITY, BACKOFF, EXTENSIONS, FIELDS = range(5)
ORDER = np.dtype(
    [("count", "<i8"), ("start", "<i8"), ("stride", "<i8")]
    + [(name, "<i8", FIELDS) for name in ("offsets", "masks")]
)
"""`start`, `stride` and `offsets` are in bits."""
MISSING = -1
WINDOW = 512
"""So many searches advance together, so that none waits for memory."""
LOWEST = -99.0
"""The log10 that stands for probability 0, as in ARPA files."""


class Level(NamedTuple):
    """The n-grams of one order, unpacked."""

    symbols: np.ndarray
    probabilities: np.ndarray
    backoffs: np.ndarray
    """Both are log10, as float32. The highest order has no weights, and no `starts`."""
    starts: np.ndarray
    """Of each n-gram's extensions, and then the end of the last."""


class Table(NamedTuple):
    orders: np.ndarray
    rows: np.ndarray
    backoffs: np.ndarray
    """The different weights."""


class Searches(NamedTuple):
    lows: np.ndarray
    highs: np.ndarray
    pending: np.ndarray
    places: np.ndarray
    """Of the symbols whose context is an n-gram of the order at hand."""


def new_searches(room: int = WINDOW) -> Searches:
    return Searches(*np.zeros((4, room), np.int64))


def layout(counts: Sequence[int], backoffs: int) -> tuple[np.ndarray, int]:
    """For so many n-grams of each order and different weights. Also the bytes of the rows."""
    orders, start = np.zeros(len(counts), ORDER), 0
    for k, count in enumerate(counts):
        widths = [(counts[0] - 1).bit_length() if k else 0, 32, 0, 0]
        if k + 1 < len(counts):
            widths[BACKOFF:] = (backoffs - 1).bit_length(), counts[k + 1].bit_length()
        masks = [(1 << width) - 1 for width in widths]
        orders[k] = count, start, sum(widths), np.cumsum([0, *widths[:-1]]), masks
        start += -(-(count + 1) * sum(widths) // 64) * 64
    return orders, start // 8 + 8


@inline
def field(table: Table, order: Record, row: int, which: int) -> int:
    bit = order.start + row * order.stride + order.offsets[which]
    return (eight_bytes(table.rows, bit >> 3) >> (bit & 7)) & order.masks[which]


@inline
def probability(table: Table, order: Record, row: int) -> float:
    return np.uint32(field(table, order, row, PROBABILITY)).view(np.float32)  # type: ignore[return-value]


@inline
def backoff(table: Table, order: Record, row: int) -> float:
    """No field is trusted to stay in bounds."""
    number = min(field(table, order, row, BACKOFF), len(table.backoffs) - 1)
    return table.backoffs[uint64(number)]  # type: ignore[no-any-return]


@inline
def search(
    rows: np.ndarray,
    start: int,
    stride: int,
    mask: int,
    wanted: np.ndarray,
    at: Searches,
    count: int,
) -> None:
    """For the first `count` of `at.pending`: turn `lows` into the row below `highs` that has the
    wanted symbol, or MISSING. Each round takes one step of every search, and prefetches its next.
    """
    while count:
        kept = 0
        for k in range(count):
            i = uint64(at.pending[uint64(k)])
            low, high = at.lows[i], at.highs[i]
            middle = (low + high) >> 1
            bit = start + middle * stride
            symbol = (eight_bytes(rows, bit >> 3) >> (bit & 7)) & mask
            low = select(symbol < wanted[i], middle + 1, low)
            high = select(symbol < wanted[i], high, middle)
            at.lows[i] = select(symbol == wanted[i], middle, select(low < high, low, MISSING))
            at.highs[i], at.pending[uint64(kept)] = high, i
            prefetch(rows, (start + ((low + high) >> 1) * stride) >> 3)
            kept += (low < high) & (symbol != wanted[i])
        count = kept


@inline
def _extend(
    table: Table, k: int, symbols: np.ndarray, count: int, at: Searches, found: np.ndarray
) -> None:
    """Search order `k + 1` for `count` of `at.places`, whose contexts are the rows `found`."""
    shorter, longer, searching = table.orders[k - 1], table.orders[k], 0
    for j in range(count):
        i, context = uint64(at.places[uint64(j)]), found[uint64(j)]
        first = field(table, shorter, context, EXTENSIONS)
        last = min(field(table, shorter, context + 1, EXTENSIONS), longer.count)
        # Only smaller symbols come before it, and the common ones are small.
        low, high = (
            max(first, last - table.orders[0].count + symbols[i]),
            min(last, first + symbols[i] + 1),
        )
        at.lows[i], at.highs[i] = select(low < high, low, MISSING), high
        at.pending[uint64(searching)], searching = i, searching + (low < high)
        prefetch(table.rows, (longer.start + ((low + high) >> 1) * longer.stride) >> 3)
    search(table.rows, longer.start, longer.stride, longer.masks[SYMBOL], symbols, at, searching)


@kernel
def look_up(
    table: Table,
    symbols: np.ndarray,
    count: int,
    opening: int,
    at: Searches,
    found: np.ndarray,
    logs: np.ndarray,
) -> None:
    """The log10 probability of each symbol after those before it. No context crosses `opening`.

    A symbol takes the probability of the longest n-gram that ends with it, and the back-off
    weights of the longer contexts.
    """
    for i in range(count):
        found[uint64(i)], at.places[uint64(i)] = symbols[uint64(i)], i + 1
        logs[uint64(i)] = probability(table, table.orders[0], int64(symbols[uint64(i)]))
    left = count - 1
    for k in range(1, len(table.orders)):
        _extend(table, k, symbols, left, at, found)
        searched, left = left, 0
        for j in range(searched):
            place = at.places[uint64(j)]
            row = at.lows[uint64(place)]
            if row == MISSING:
                logs[uint64(place)] += backoff(table, table.orders[k - 1], found[uint64(j)])
            else:
                logs[uint64(place)] = probability(table, table.orders[k], row)
                found[uint64(left)], at.places[uint64(left)] = row, place + 1
                left += (symbols[uint64(place)] != opening) & (place + 1 < count)


@kernel
def _find_rows(
    symbols: np.ndarray, starts: np.ndarray, rows: np.ndarray, wanted: np.ndarray, at: Searches
) -> None:
    for first in range(0, len(rows), len(at.lows)):
        count, searching = min(len(at.lows), len(rows) - first), 0
        for i in range(count):
            context = rows[first + i]
            at.lows[i] = MISSING
            if context != MISSING and starts[context] < starts[context + 1]:
                at.lows[i], at.highs[i] = starts[context], starts[context + 1]
                at.pending[searching], searching = i, searching + 1
        search(symbols, 0, 32, 0xFFFFFFFF, wanted[first : first + count], at, searching)
        for i in range(count):
            rows[first + i] = at.lows[i]


def rows_of(
    starts: np.ndarray, symbols: np.ndarray, contexts: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """In unpacked levels: the row that extends each context by the wanted symbol, or MISSING."""
    padded, rows = np.append(symbols, np.int32(0)).view(np.uint8), contexts.astype(np.int32)
    _find_rows(padded, starts, rows, np.ascontiguousarray(wanted), new_searches())
    return rows


@kernel
def _put_column(words: np.ndarray, start: int, stride: int, values: np.ndarray) -> None:
    for row in range(len(values)):
        bit, value = start + row * stride, int64(values[uint64(row)]) & 0xFFFFFFFF
        words[uint64(bit >> 6)] |= value << (bit & 63)
        words[uint64((bit >> 6) + 1)] |= (value >> 1) >> (63 - (bit & 63))


def packed(levels: list[Level]) -> Table:
    """This empties `levels` as it goes."""
    weights = [np.unique(level.backoffs) for level in levels]
    backoffs = np.unique(np.concatenate([np.zeros(1, np.float32), *weights]))
    orders, size = layout([len(level.probabilities) for level in levels], len(backoffs))
    rows = np.zeros(size, np.uint8)
    for order in orders:
        level = levels.pop(0)
        numbers = backoffs.searchsorted(level.backoffs).astype(np.int32)
        columns = level.symbols, level.probabilities.view(np.int32), numbers, level.starts
        for offset, mask, values in zip(order["offsets"], order["masks"], columns, strict=True):
            if mask:
                _put_column(rows.view(np.int64), order["start"] + offset, order["stride"], values)
    return Table(orders, rows, backoffs)


@kernel
def _get_column(table: Table, k: int, which: int, start: int, values: np.ndarray) -> None:
    for i in range(len(values)):
        values[uint64(i)] = field(table, table.orders[k], start + i, which)


def unpacked(table: Table, k: int, start: int = 0, stop: int | None = None) -> Level:
    """Some rows of the n-grams of `k + 1` symbols."""
    counts = [*table.orders["count"].tolist(), 0]
    stop = counts[k] if stop is None else stop
    columns = np.empty((FIELDS, stop - start + 1), np.int32)
    for which, values in enumerate(columns):
        _get_column(table, k, which, start, values)
    symbols = columns[SYMBOL, :-1] if k else np.arange(start, stop, dtype=np.int32)
    return Level(
        symbols.clip(max=counts[0] - 1),
        columns[PROBABILITY, :-1].view(np.float32),
        table.backoffs.take(columns[BACKOFF, :-1], mode="clip"),
        np.maximum.accumulate(columns[EXTENSIONS].clip(0, counts[k + 1])),
    )


def free_of_cost(symbols: int) -> Table:
    """Unigrams that take no bits, in the place of a table that is not wanted."""
    numbers, logs = np.arange(symbols, dtype=np.int32), np.zeros(symbols, np.float32)
    return packed([Level(numbers, logs, logs[:0], numbers[:0])])
