"""Runs in a transform, as the symbol and then the number of its repeats.

The number is in bijective base 2, lowest digit first. The digits 1 and 2 are the two symbols after
the last word's.
"""

import numpy as np

from offcoder.errors import DamagedError
from offcoder.kernels.jit import int64, kernel, uint64
from offcoder.kernels.machine import select
from offcoder.kernels.vectors import load, store, width

DIGITS = 2
FILL = 16
FILL_LANES = width(FILL)


@kernel
def _shorten(symbols: np.ndarray, d: int, ends: np.ndarray, counts: np.ndarray) -> int:
    runs = 0
    for i in range(1, len(symbols)):
        ends[uint64(runs)] = i
        runs += symbols[uint64(i)] != symbols[uint64(i - 1)]
    ends[runs], run, start, size, left = len(symbols), 0, 0, 0, 0
    # Whether a run has more digits would be a hard branch to predict.
    while run <= runs:
        end = ends[uint64(run)]
        symbol = select(left > 0, d + (left - 1 & 1), symbols[uint64(start)])
        symbols[uint64(size)], size = symbol, size + 1
        counts[uint64(symbol)] += 1
        left = select(left > 0, left - 1 >> 1, end - start - 1)
        run, start = run + (left == 0), select(left == 0, end, start)
    return size


def shortened(symbols: np.ndarray, d: int) -> tuple[np.ndarray, np.ndarray]:
    """In place. Also the count of each symbol and digit."""
    counts = np.zeros(d + DIGITS, np.int64)
    return symbols[: _shorten(symbols, d, np.empty(len(symbols), np.int32), counts)], counts


@kernel
def _expand(short: np.ndarray, d: int, out: np.ndarray) -> int:
    size = last = place = 0
    for symbol in short:
        is_digit = symbol >= d
        repeats = select(is_digit, int64(symbol) - d + 1 << place, 1)
        last, place = select(is_digit, last, symbol), select(is_digit, place + 1, 0)
        if size + repeats + FILL > len(out):
            return -1
        filling = load(NO_SYMBOLS, 0, FILL_LANES) + last
        for start in range(size, size + repeats, FILL):
            store(out, start, filling)
        size += repeats
    return size


NO_SYMBOLS = np.zeros(FILL, np.uint16)


def expanded(short: np.ndarray, d: int, most: int) -> np.ndarray:
    if (size := _expand(short, d, out := np.empty(most + FILL, np.uint16))) < 0:
        raise DamagedError("the runs are longer than their text")
    return out[:size]
