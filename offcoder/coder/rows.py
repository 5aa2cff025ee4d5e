"""Coding with probabilities that the caller supplies: a row for each symbol, or one for all."""

from math import inf

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import NARROWEST, PRECISION, SHIFT, SHIFT_BYTES, WHOLE, Coder
from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import prefetch, select

GROUP = 32
"""A row is summed in groups of this many, so that a symbol is found in two short scans."""
LANES = vectors.width(8)
PREFETCH_AHEAD = 1024
GUESS_BITS = 12


@inline
def _sum_groups(rows: np.ndarray, step: int, before: np.ndarray) -> float:
    """Set `before[g]` to the mass of the groups before `g`. Return the total; 0 if bad."""
    d = rows.shape[1]
    mass = 0.0
    smallest = 0.0
    if d >= GROUP:
        lowest = vectors.load(rows, step * d, LANES)
        for group in range(d // GROUP):
            start = step * d + group * GROUP
            prefetch(rows, start + PREFETCH_AHEAD)
            prefetch(rows, start + PREFETCH_AHEAD + GROUP // 2)
            part = vectors.load(rows, start, LANES)
            lowest = vectors.minimum(lowest, part)
            sums = vectors.convert(part, np.float64)
            for offset in range(len(LANES), GROUP, len(LANES)):
                part = vectors.load(rows, start + offset, LANES)
                lowest = vectors.minimum(lowest, part)
                sums = sums + vectors.convert(part, np.float64)
            before[group] = mass
            mass += vectors.total(sums)
        smallest = vectors.least(lowest)
    before[d // GROUP] = mass
    for symbol in range(d - d % GROUP, d):
        smallest = min(smallest, rows[step, symbol])
        mass += rows[step, symbol]
    before[d // GROUP + 1] = mass
    return mass if smallest >= 0.0 and mass < inf else 0.0


@inline
def _edges(
    coder: Coder, row: np.ndarray, before: np.ndarray, total: float, symbol: int, below: float
) -> tuple[int, int]:
    """The interval of `symbol`, given the mass `below` it within its group."""
    group, d = symbol // GROUP, len(row)
    # Two orders of summing disagree in the last place: the group's own total settles it.
    limit = before[group + 1]
    last = symbol % GROUP == GROUP - 1 or symbol == d - 1
    start = min(before[group] + below, limit)
    stop = limit if last else min(before[group] + (below + row[symbol]), limit)
    return (
        interval.edge(coder, interval.share(start, total), symbol, d),
        interval.edge(coder, interval.share(stop, total), symbol + 1, d),
    )


@inline
def _mass_in_group_below(row: np.ndarray, symbol: int) -> float:
    below = 0.0
    for other in range(symbol - symbol % GROUP, symbol):
        below += row[uint64(other)]
    return below


@inline
def _guess(coder: Coder, row: np.ndarray, before: np.ndarray, total: float) -> int:
    """The symbol at the coded point, but for rounding."""
    target = coder.at.low / coder.at.range * total
    group = 0
    for later in range(1, (len(row) - 1) // GROUP + 1):
        group += before[later] <= target
    symbol, mass = group * GROUP, before[group]
    while symbol < len(row) - 1:
        mass += row[uint64(symbol)]
        if mass > target:
            break
        symbol += 1
    return symbol


@kernel
def code_rows(coder: Coder, symbols: np.ndarray, rows: np.ndarray, before: np.ndarray) -> int:
    """Code `symbols[t]` with `rows[t]`, and return how many were done before a bad row."""
    for step in range(len(symbols)):
        total = _sum_groups(rows, step, before)
        if not total > 0.0:
            return step
        row = rows[step]
        symbol = _guess(coder, row, before, total) if interval.decoding(coder) else symbols[step]
        lowest, highest = 0, len(row) - 1
        while True:
            start, stop = _edges(
                coder, row, before, total, symbol, _mass_in_group_below(row, symbol)
            )
            if not interval.decoding(coder) or start <= coder.at.low < stop:
                break
            if coder.at.low < start:
                highest = symbol - 1
            else:
                lowest = symbol + 1
            symbol = (lowest + highest) // 2
        symbols[step] = symbol
        interval.charge(coder, row[symbol] / total)
        interval.narrow(coder, start, stop)
    return len(symbols)


def group_scratch(alphabet_size: int) -> np.ndarray:
    return np.empty(alphabet_size // GROUP + 2)


@kernel
def tabulate(row: np.ndarray, shares: np.ndarray, guesses: np.ndarray) -> float:
    """Fill the share below each symbol, and the first symbol of each 2^-GUESS_BITS of the range."""
    total = 0.0
    for mass in row:
        total += mass
    below = 0.0
    for symbol in range(len(row)):
        shares[symbol] = interval.share(below, total)
        below += row[symbol]
    shares[len(row)] = WHOLE
    symbol = 0
    for i in range(len(guesses)):
        while symbol < len(row) - 1 and shares[symbol + 1] <= i << (PRECISION - GUESS_BITS):
            symbol += 1
        guesses[i] = symbol
    return total


# The two loops below are `interval.narrow` with the coder held in registers: with one fixed
# distribution, nothing else takes time.


@kernel
def encode_fixed(coder: Coder, symbols: np.ndarray, shares: np.ndarray, digits: np.ndarray) -> None:
    """Digits of SHIFT bits and a carry go to `digits` first, so that shifting needs no branch."""
    at, d = coder.at, len(shares) - 1
    low, width, made = at.low, at.range, 0
    for symbol in symbols:
        start = interval.portion(width - d, shares[uint64(symbol)])
        width = interval.portion(width - d, shares[uint64(symbol + 1)]) - start + 1
        low += start + symbol
        while True:
            digits[uint64(made)], narrow = low >> (PRECISION - SHIFT), width <= NARROWEST
            made += narrow
            low = select(narrow, (low & (NARROWEST - 1)) << SHIFT, low)
            width = select(narrow, width << SHIFT, width)
            if width > NARROWEST:
                break
    carried = 0
    for i in range(made - 1, -1, -1):
        digit = digits[uint64(i)] + carried
        interval.put_digit(coder.data, at.position + SHIFT_BYTES * i, digit)
        carried = digit >> SHIFT
    if carried:
        interval.carry(coder.data, at.position)
    at.low, at.range, at.position = low, width, at.position + SHIFT_BYTES * made


@kernel
def decode_fixed(
    coder: Coder, symbols: np.ndarray, shares: np.ndarray, guesses: np.ndarray
) -> None:
    at, d = coder.at, len(shares) - 1
    low, width, position = at.low, at.range, at.position
    for step in range(len(symbols)):
        symbol = int64(guesses[uint64(low // ((width >> GUESS_BITS) + 1))])
        lowest, highest, stride = 0, d - 1, 1
        while True:
            start = interval.portion(width - d, shares[uint64(symbol)]) + symbol
            stop = interval.portion(width - d, shares[uint64(symbol + 1)]) + symbol + 1
            if low >= stop:
                lowest = symbol + 1
            elif low < start:
                highest = symbol - 1
            else:
                break
            # The guess is near: gallop from it, then bisect.
            middle = (lowest + highest) // 2
            symbol = min(symbol + stride, middle) if low >= stop else max(symbol - stride, middle)
            stride = min(2 * stride, d)
        symbols[step] = symbol
        low -= start
        width = stop - start
        while width <= NARROWEST:
            low = interval.shift_in(coder.data, position, low)
            position += SHIFT_BYTES
            width <<= SHIFT
    at.low, at.range, at.position = low, width, position
