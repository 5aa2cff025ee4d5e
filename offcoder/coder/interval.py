"""The range coder's steps, shared by encoding, decoding and measuring.

The symbols so far have narrowed [0, 1) to an interval. Its leading bytes are in `data`; below
them it starts at `low` and is `range` units wide. Between steps:

    2^38 < range <= 2^62, and low + range <= 2^63 (bit 62 of `low` is a carry into `data`).

The decoder keeps in `low` the distance from the interval's start to the coded point, so there
0 <= low < range, whatever bytes it reads.

A choice among `count` outcomes cuts the range at `edge`s. Each outcome gets one unit, so that
even probability 0 can be coded, and its share of the rest. Probabilities are never rounded to a
fixed total: a step loses at most count / 2^38 of the range.
"""

from math import log2
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, outlined, uint64
from offcoder.kernels.machine import multiply_high, select
from offcoder.kernels.memory import Record, record_type

ENCODE, DECODE, MEASURE = range(3)
PRECISION = 62
SPARE_BITS = 64 - PRECISION
WHOLE = 1 << PRECISION
"""The range at the start, and the share that stands for probability 1."""
LOOKAHEAD_BYTES = 8
SHIFT_BYTES = 3
SHIFT = 8 * SHIFT_BYTES
NARROWEST = 1 << (PRECISION - SHIFT)
TINY = 1e-150
LARGEST_SCALE = 1e300
"""Finite, since 0 times infinity would be an edge that is not a number."""


REGISTERS = record_type(
    mode=np.int64,
    low=np.int64,
    range=np.int64,
    position=np.int64,  # in `data`
    # The ideal length so far is `bits - log2(mass)`.
    bits=np.float64,
    mass=np.float64,
    symbol=np.int64,  # in `costs`
    # For `tolerance.py`, in nats:
    drift=np.float64,
    bin=np.float64,
)


class Coder(NamedTuple):
    registers: Record
    data: np.ndarray
    costs: np.ndarray
    """Empty, or where the ideal length goes, symbol by symbol."""


@inline
def start(registers: Record, mode: int, first: int) -> None:
    """`first` is a decoder's first PRECISION bits. Their LOOKAHEAD_BYTES count as read."""
    registers["mode"], registers["range"], registers["low"] = mode, WHOLE, first
    registers["position"] = LOOKAHEAD_BYTES if mode == DECODE else 0
    registers["bits"], registers["mass"], registers["symbol"] = 0.0, 1.0, 0


@inline
def decoding(coder: Coder) -> bool:
    return coder.registers.mode == DECODE


@inline
def share(mass: float, total: float) -> int:
    """The probability `mass / total` in units of 1 / WHOLE."""
    return int64(min(mass / total, 1.0) * WHOLE)


@inline
def portion(units: int, share: int) -> int:
    return multiply_high(units << SPARE_BITS, share)


@inline
def edge(coder: Coder, share_below: int, outcome: int, count: int) -> int:
    """Where `outcome` starts, given the share of the outcomes before it."""
    return portion(coder.registers.range - count, share_below) + outcome


@inline
def carry(data: np.ndarray, position: int) -> None:
    """Add 1 to the number in `data[:position]`."""
    position -= 1
    while data[position] == 255:
        data[position] = 0
        position -= 1
    data[position] += 1


@inline
def put_digit(data: np.ndarray, position: int, digit: int) -> None:
    for i in range(SHIFT_BYTES):
        data[uint64(position + i)] = (digit >> (SHIFT - 8 - 8 * i)) & 255


@inline
def shift_in(data: np.ndarray, position: int, low: int) -> int:
    """`low` followed by the next SHIFT bits, of which two are in the byte before `position`.

    Past the end they are zeros; `Stream.is_overrun` notices that.
    """
    bits = 0
    for i in range(position - 1, position + SHIFT_BYTES):
        bits = (bits << 8) | (data[uint64(i)] if i < len(data) else 0)
    return (low << SHIFT) | ((bits >> 2) & ((1 << SHIFT) - 1))


@outlined
def widen(registers: Record, data: np.ndarray) -> None:
    while registers.range <= NARROWEST:
        if registers.mode == ENCODE:
            if registers.low >= WHOLE:
                carry(data, registers.position)
            put_digit(data, registers.position, registers.low >> (PRECISION - SHIFT))
            registers.low = (registers.low & (NARROWEST - 1)) << SHIFT
        elif registers.mode == DECODE:
            registers.low = shift_in(data, registers.position, registers.low)
        else:
            registers.low = 0
        registers.position += SHIFT_BYTES
        registers.range <<= SHIFT


@inline
def narrow(coder: Coder, start: int, stop: int) -> None:
    """Keep the part of the range between two edges."""
    registers = coder.registers
    registers.low += -start if decoding(coder) else start
    registers.range = stop - start
    if registers.range <= NARROWEST:
        widen(registers, coder.data)


@inline
def charge(coder: Coder, probability: float) -> None:
    """Count `probability` in the ideal length. This is reported, and decides no bit."""
    registers = coder.registers
    mass = registers.mass * probability
    if mass < TINY:
        registers.bits -= log2(registers.mass) + log2(probability)
        mass = 1.0
    registers.mass = mass


@inline
def record_cost(coder: Coder, ahead: int) -> None:
    """Put what has been charged down to the symbol that is `ahead` of the next."""
    if len(coder.costs):
        registers = coder.registers
        coder.costs[registers.symbol + ahead] += registers.bits - log2(registers.mass)
        registers.bits, registers.mass = 0.0, 1.0


@inline
def end_symbol(coder: Coder) -> None:
    record_cost(coder, 0)
    coder.registers.symbol += 1


@inline
def code_bit(coder: Coder, bit: int, one: int) -> int:
    """Code `bit`, or decode one; `one` is the share of 1."""
    middle = edge(coder, one, 1, 2)
    if decoding(coder):
        bit = int64(coder.registers.low < middle)
    else:
        charge(coder, select(bit != 0, one, WHOLE - one) * (1 / WHOLE))
    narrow(coder, select(bit != 0, 0, middle), select(bit != 0, middle, coder.registers.range))
    return bit


@outlined
def code_uniform(coder: Coder, outcome: int, count: int) -> int:
    """Code or decode one of `count` equally likely outcomes."""
    if count == 1:
        return 0
    step = coder.registers.range // count
    if decoding(coder):
        outcome = min(coder.registers.low // step, count - 1)
    charge(coder, 1.0 / count)
    narrow(
        coder,
        outcome * step,
        coder.registers.range if outcome == count - 1 else (outcome + 1) * step,
    )
    return outcome


@inline
def sum_of(masses: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for i in range(start, stop):
        total += masses[uint64(i)]
    return total


@inline
def code_choice(coder: Coder, outcome: int, masses: np.ndarray, total: float) -> int:
    """Code or decode an outcome of probability `masses[outcome] / total`, scanning from 0."""
    count, scale = len(masses), min(WHOLE / total, LARGEST_SCALE)
    below = 0.0
    if decoding(coder):
        # A guess in floating point saves computing an exact edge for each outcome passed.
        guess = coder.registers.low / coder.registers.range * total
        outcome = 0
        while outcome < count - 1 and below + masses[uint64(outcome)] <= guess:
            below += masses[uint64(outcome)]
            outcome += 1
        if coder.registers.low < _scaled_edge(coder, below, scale, outcome, count):
            outcome, below = 0, 0.0
        stop = _scaled_edge(coder, below + masses[outcome], scale, outcome + 1, count)
        while outcome < count - 1 and coder.registers.low >= stop:
            below += masses[outcome]
            outcome += 1
            stop = _scaled_edge(coder, below + masses[outcome], scale, outcome + 1, count)
        # Only damage points into the range that masses below their total leave unused.
        coder.registers.low = min(coder.registers.low, stop - 1)
    else:
        for i in range(outcome):
            below += masses[uint64(i)]
        stop = _scaled_edge(coder, below + masses[outcome], scale, outcome + 1, count)
        charge(coder, masses[outcome] / total)
    narrow(coder, _scaled_edge(coder, below, scale, outcome, count), stop)
    return outcome


@inline
def _scaled_edge(coder: Coder, below: float, scale: float, outcome: int, count: int) -> int:
    return edge(coder, int64(min(below * scale, float(WHOLE))), outcome, count)
