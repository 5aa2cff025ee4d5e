"""The quick form's runs in a transform: the symbol, and then the number of its repeats as digits.

The number is in bijective base 2, lowest digit first. The digits 1 and 2 are the two symbols after
the last word's. That saves more steps than `runs.py` does, but hides the sections.
"""

import numpy as np

from offcoder.errors import DamagedError
from offcoder.kernels.jit import int64, kernel, uint64
from offcoder.kernels.machine import select
from offcoder.kernels.vectors import load, store, width

DIGITS = 2
FILL = 16
FILL_LANES, NO_SYMBOLS = width(FILL), np.zeros(FILL, np.uint16)


@kernel
def _shorten(symbols: np.ndarray, d: int, ends: np.ndarray, counts: np.ndarray) -> None:
    runs = 0
    for i in range(1, len(symbols)):
        ends[uint64(runs)] = i
        runs += symbols[uint64(i)] != symbols[uint64(i - 1)]
    ends[runs], run, start, size, left = len(symbols), 0, 0, 0, 0
    # Whether a run has more digits would be a hard branch to predict.
    while run <= runs:
        end = ends[uint64(run)]
        symbol = select(left > 0, d + ((left - 1) & 1), symbols[uint64(start)])
        symbols[uint64(size)], size = symbol, size + 1
        counts[uint64(symbol)] += 1
        left = select(left > 0, (left - 1) >> 1, end - start - 1)
        run, start = run + (left == 0), select(left == 0, end, start)


def shortened(symbols: np.ndarray, d: int) -> np.ndarray:
    """In place. Return the count of each symbol and digit."""
    counts = np.zeros(d + DIGITS, np.int64)
    _shorten(symbols, d, np.empty(len(symbols), np.int32), counts)
    return counts


@kernel
def _expand(short: np.ndarray, d: int, out: np.ndarray, counts: np.ndarray) -> int:
    size = last = place = 0
    for symbol in short:
        is_digit = symbol >= d
        repeats = select(is_digit, (int64(symbol) - d + 1) << place, 1)
        last, place = select(is_digit, last, symbol), select(is_digit, place + 1, 0)
        if size + repeats + FILL > len(out):
            return -1
        filling = load(NO_SYMBOLS, 0, FILL_LANES) + last
        for start in range(size, size + repeats, FILL):
            store(out, start, filling)
        size += repeats
        counts[uint64(last)] += repeats
    return size


def expanded(short: np.ndarray, d: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Also the count of each symbol."""
    out, counts = np.empty(most + FILL, np.uint16), np.zeros(d, np.int64)
    if (size := _expand(short, d, out, counts)) < 0:
        raise DamagedError("the runs are longer than their text")
    return out[:size], counts
