"""Coding with probabilities that the caller supplies: a row for each symbol, or one for all."""

from math import inf

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import (
    NARROWEST,
    PRECISION,
    SHIFT,
    SHIFT_BYTES,
    SPARE_BITS,
    WHOLE,
    Coder,
)
from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import multiply_high, opaque, prefetch, select, wrapping_multiply_add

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
def _share_below(before: np.ndarray, symbol: int, d: int, in_group: float) -> int:
    """The share of the symbols below `symbol`, given the mass of those in its group."""
    if symbol == d:
        return WHOLE
    group = symbol // GROUP
    # Two orders of summing disagree in the last place: the group's own total settles it.
    mass = min(before[group] + in_group, before[group + 1]) if symbol % GROUP else before[group]
    return interval.share(mass, before[len(before) - 1])


@inline
def _edges(coder: Coder, row: np.ndarray, before: np.ndarray, symbol: int) -> tuple[int, int]:
    d, below = len(row), 0.0
    for other in range(symbol - symbol % GROUP, symbol):
        below += row[uint64(other)]
    return (
        interval.edge(coder, _share_below(before, symbol, d, below), symbol, d),
        interval.edge(
            coder, _share_below(before, symbol + 1, d, below + row[symbol]), symbol + 1, d
        ),
    )


@inline
def _guess(coder: Coder, row: np.ndarray, before: np.ndarray, total: float) -> int:
    """The symbol at the coded point, but for rounding."""
    target = coder.registers.low / coder.registers.range * total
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
            start, stop = _edges(coder, row, before, symbol)
            if not interval.decoding(coder) or start <= coder.registers.low < stop:
                break
            if coder.registers.low < start:
                highest = symbol - 1
            else:
                lowest = symbol + 1
            symbol = (lowest + highest) // 2
        symbols[step] = symbol
        interval.charge(coder, row[symbol] / total)
        interval.narrow(coder, start, stop)
        interval.end_symbol(coder)
    return len(symbols)


def group_scratch(alphabet_size: int) -> np.ndarray:
    return np.empty(alphabet_size // GROUP + 2)


@kernel
def tabulate(
    rows: np.ndarray, before: np.ndarray, shares: np.ndarray, guesses: np.ndarray
) -> float:
    """For the one row, fill the share below each symbol and the first symbol of each small part of
    the range. The shares are those of `code_rows`, so either can decode the other."""
    row, total, below = rows[0], _sum_groups(rows, 0, before), 0.0
    if not total > 0.0:
        return 0.0
    for symbol in range(len(row)):
        shares[symbol] = _share_below(before, symbol, len(row), below)
        below = (below + row[symbol]) if (symbol + 1) % GROUP else 0.0
    shares[len(row)] = WHOLE
    symbol = 0
    for i in range(len(guesses)):
        while symbol < len(row) - 1 and shares[symbol + 1] <= (i << (PRECISION - GUESS_BITS)):
            symbol += 1
        guesses[i] = symbol
    return total


# The two loops below are `interval.narrow` with the coder held in registers: with one fixed
# distribution, nothing else takes time.


@kernel
def encode_fixed(coder: Coder, symbols: np.ndarray, shares: np.ndarray, digits: np.ndarray) -> None:
    """Digits of SHIFT bits and a carry go to `digits` first, so that shifting needs no branch."""
    registers, d = coder.registers, len(shares) - 1
    # Each step waits on the one before through `units` alone: the range less d, ready to multiply.
    low, units, made = registers.low, (registers.range - d) << SPARE_BITS, 0
    if_wide, if_narrow = opaque((1 - d) << SPARE_BITS), opaque(((1 << SHIFT) - d) << SPARE_BITS)
    for t in range(len(symbols)):
        symbol = symbols[t]
        start = multiply_high(units, shares[uint64(symbol)])
        extent = multiply_high(units, shares[uint64(symbol + 1)]) - start
        low += start + symbol
        while extent < (NARROWEST >> SHIFT):  # rare: more than one digit
            digits[made], made = low >> (PRECISION - SHIFT), made + 1
            low, extent = (low & (NARROWEST - 1)) << SHIFT, ((extent + 1) << SHIFT) - 1
        digits[uint64(made)], narrow = low >> (PRECISION - SHIFT), extent < NARROWEST
        made += narrow
        low = select(narrow, (low & (NARROWEST - 1)) << SHIFT, low)
        shifted = wrapping_multiply_add(extent, 1 << (SHIFT + SPARE_BITS), if_narrow)
        units = select(narrow, shifted, wrapping_multiply_add(extent, 1 << SPARE_BITS, if_wide))
    carried, position = 0, registers.position
    for i in range(made - 1, -1, -1):
        digit = digits[uint64(i)] + carried
        interval.put_digit(coder.data, position + SHIFT_BYTES * i, digit)
        carried = digit >> SHIFT
    if carried:
        interval.carry(coder.data, registers.position)
    registers.low, registers.range = low, ((units >> SPARE_BITS) & (WHOLE - 1)) + d
    registers.position += SHIFT_BYTES * made


@kernel
def decode_fixed(
    coder: Coder, symbols: np.ndarray, shares: np.ndarray, guesses: np.ndarray
) -> None:
    registers, d = coder.registers, len(shares) - 1
    low, width, position = registers.low, registers.range, registers.position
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
    registers.low, registers.range, registers.position = low, width, position
