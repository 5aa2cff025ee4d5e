"""What a sample of a block says: whether it is a log or a table, and how it is laid out.

Only the encoder looks. It stores the `Layout`, so how it decides is no part of the format.
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder.numbers import code_number
from offcoder.coder.stream import Stream
from offcoder.kernels.jit import int64, kernel, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, wrapping_multiply_add

SHARES = 16
MAY_HAVE_LAYOUT = np.array([63.0, 1.0])
WINDOWS, WINDOW_BYTES, TABLE_SIZE, SURE_RUN = 4, 1 << 15, 1 << 14, 3
ZERO, NINE = b"09"
LINE_ENDS, OTHER_RECORD_ENDS, SEPARATORS = b"\n\r\0\x1e", b"{[;,", b",\t;|"
FEWEST_RECORDS, MOST_RECORDS, SAME_COLUMNS = 4, 64, 0.9
CONTROLS, MOST_CONTROLS = bytes([*range(1, 9), *range(14, 27)]), 0.02
ENOUGH_SURE, ENOUGH_WITH_DIGITS = 1 / 3, 2 / 3
"""Shares of the bytes. Prose and source code have up to a fifth that are sure."""


class Layout(NamedTuple):
    record_end: int
    separator: int
    """The same as `record_end`, unless the text is a table."""
    mixed_share: int
    """It sizes the mixer's table, for 1 + this in SHARES of the bytes."""


class Survey(NamedTuple):
    layout: Layout
    unsure: np.ndarray
    """How often each byte was hard to guess."""


def code_layout(stream: Stream, layout: Layout | None) -> Layout | None:
    """Code it, or that there is none. Or decode that."""
    if not code_number(stream, int(layout is not None), MAY_HAVE_LAYOUT):
        return None
    fields = zip(layout or (0, 0, 0), (256, 256, SHARES), strict=True)
    return Layout(*(code_number(stream, value, np.ones(count)) for value, count in fields))


@kernel
def _count_unsure(sample: np.ndarray, table: np.ndarray, unsure: np.ndarray) -> None:
    """Bytes that are not what followed the last dozen, with all digits alike, several times."""
    recent = 0
    for byte in sample:
        slot = uint64((wrapping_multiply_add(recent, GOLDEN, 0) >> 40) & (len(table) - 1))
        run = (int64(table[slot]) >> 8) * ((table[slot] & 255) == byte)
        table[slot] = (min(run + 1, SURE_RUN) << 8) | byte
        unsure[byte] += run < SURE_RUN
        masked = ZERO if ZERO <= byte <= NINE else int64(byte)
        recent = wrapping_multiply_add(masked, SPREADER, recent << 5)


def _record_end(sample: bytes) -> int | None:
    ends = (end for end in LINE_ENDS + OTHER_RECORD_ENDS if sample.count(end) >= FEWEST_RECORDS)
    return next(ends, None)


def _separator(windows: list[bytes], end: int) -> int:
    """The commonest of those that nearly all lines have equally often, outside quotes."""
    lines = [each for window in windows for each in window.split(bytes([end]))[1:-1][:MOST_RECORDS]]
    unquoted = [b"".join(line.split(b'"')[::2]) for line in lines if b'":' not in line]
    best = 0, end
    for separator in SEPARATORS if end in LINE_ENDS and len(unquoted) >= FEWEST_RECORDS else ():
        counts = sorted(line.count(separator) for line in unquoted)
        usual = counts[len(counts) // 2]
        if usual and counts.count(usual) >= SAME_COLUMNS * len(lines):
            best = max(best, (usual, separator))
    return best[1]


def survey(symbols: np.ndarray) -> Survey | None:
    """None for prose, and for what is no text."""
    parts = np.array_split(symbols, WINDOWS)
    windows = [part[:WINDOW_BYTES].astype(np.uint8).tobytes() for part in parts]
    sample, unsure = b"".join(windows), np.zeros(256, np.int64)
    if (end := _record_end(sample)) is None:
        return None
    text = sample.translate(None, CONTROLS + b"\0" * bool(end))
    if len(text) < (1 - MOST_CONTROLS) * len(sample) or b"\0\0" in text:
        return None
    _count_unsure(np.frombuffer(sample, np.uint8), np.zeros(TABLE_SIZE, np.uint16), unsure)
    sure, digits = 1 - unsure.sum() / len(sample), unsure[ZERO : NINE + 1].sum() / len(sample)
    separator = _separator(windows, end)
    if separator == end and sure < ENOUGH_SURE and sure + digits < ENOUGH_WITH_DIGITS:
        return None
    return Survey(Layout(end, separator, min(int(SHARES * (1 - sure)), SHARES - 1)), unsure)
