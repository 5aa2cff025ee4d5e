"""Coding with probabilities that differ a little between the sides: Adler and Tang's PMATIC.

An outcome is coded as binary decisions on its index. The log-odds of each lies in a bin, and both
sides take the bin's centre. Near an edge they might disagree on the bin. So the encoder first says
whether it is near one, and if so both take that edge.
"""

from math import floor
from typing import Any

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import WHOLE, Coder
from offcoder.errors import SettingsError
from offcoder.kernels.exact import LN2, exp, log
from offcoder.kernels.jit import inline, int64, kernel, outlined

SMALLEST, LARGEST = 1e-12, 0.01
MARGIN = 1.01
"""For the rounding of the sums and logarithms."""
FLOOR = 1e-20
"""What each outcome gets of the total at least, so that an underflow on one side does no harm."""
BINARY_FLOOR = 1e-9
"""The same for a chance whose complement is found by subtracting."""


def checked_tolerance(tolerance: Any) -> float:
    is_number = isinstance(tolerance, int | float | np.floating)
    if not (is_number and (tolerance == 0 or SMALLEST <= tolerance <= LARGEST)):
        raise SettingsError(
            f"tolerance must be 0, or a number from {SMALLEST:g} to {LARGEST:g}, not {tolerance!r}"
        )
    return float(tolerance)


def drift_and_bin(tolerance: float) -> tuple[float, float]:
    """The most that log-odds can differ, and the width of bin at which that costs least."""
    drift = MARGIN * log((1 + tolerance) / (1 - tolerance))
    return drift, 16 / (1 << -floor(log(tolerance) / LN2 / 3 - 0.1))


@outlined
def _code_decision(coder: Coder, bit: int, zero: float, one: float) -> int:
    drift, width = coder.registers.drift, coder.registers.bin
    place = log(one / zero) / width
    centre, edge = np.floor(place + 0.5), np.floor(place) + 0.5
    is_near = int64(abs(place - edge) * width <= drift)
    is_near = interval.code_bit(coder, is_near, interval.share(2 * drift, width))
    odds = exp(width * (edge if is_near else centre))
    return interval.code_bit(coder, bit, min(interval.share(odds, 1 + odds), WHOLE - 1))


@outlined
def _code_by_halves(coder: Coder, outcome: int, masses: np.ndarray, total: float) -> int:
    first, stop = 0, len(masses)
    while stop - first > 1:
        middle = (first + stop) // 2
        below = interval.sum_of(masses, first, middle) / total + (middle - first) * FLOOR
        above = interval.sum_of(masses, middle, stop) / total + (stop - middle) * FLOOR
        is_above = _code_decision(coder, int64(outcome >= middle), below, above)
        first, stop = (middle, stop) if is_above else (first, middle)
    return first


@inline
def code_choice(coder: Coder, outcome: int, masses: np.ndarray, total: float) -> int:
    """`interval.code_choice`, within the coder's tolerance if it has one."""
    if coder.registers.drift:
        return _code_by_halves(coder, outcome, masses, total)
    return interval.code_choice(coder, outcome, masses, total)


@inline
def code_bit(coder: Coder, bit: int, one: float) -> int:
    """Code or decode a bit that is 1 with chance `one`, within the tolerance if there is one."""
    if coder.registers.drift:
        return _code_decision(coder, bit, 1.0 - one + BINARY_FLOOR, one + BINARY_FLOOR)
    return interval.code_bit(coder, bit, interval.share(one, 1.0))


@kernel
def code_rows(coder: Coder, symbols: np.ndarray, rows: np.ndarray) -> int:
    """As `rows.code_rows`. One row serves all the symbols."""
    for step in range(len(symbols)):
        row = rows[min(step, len(rows) - 1)]
        total = interval.sum_of(row, 0, len(row))
        for mass in row:
            total = total if mass >= 0 else 0.0
        if not 0 < total < np.inf:
            return step
        symbols[step] = _code_by_halves(coder, int64(symbols[step]), row, total)
    return len(symbols)
