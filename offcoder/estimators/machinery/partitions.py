"""The number of partitions of an integer, as a logarithm that is the same on every machine."""

from functools import lru_cache
from math import pi, sqrt

import numpy as np

from offcoder.kernels.exact import HALF_LN_2PI, exp, log
from offcoder.kernels.jit import inline, kernel, uint64

TABLE_STEPS = 1 << 26
LONGEST_TABLE = 1 << 20
FIRST_ASYMPTOTIC = 1001
GROWTH = pi * sqrt(2 / 3)


def log_partitions(n: int, most_parts: int) -> float:
    """ln of the number of partitions of `n` into at most `most_parts` parts."""
    if n <= 1 or most_parts == 1:
        return 0.0
    if most_parts >= n >= FIRST_ASYMPTOTIC:
        # The first term of Rademacher's series, exact to double precision from here on.
        root = sqrt(n - 1 / 24)
        return GROWTH * root + log((GROWTH - 1 / root) / (4 * pi * sqrt(2) * root * root))
    size = 1 << max(n.bit_length(), 10)
    parts = min(most_parts, size)
    if size <= LONGEST_TABLE and size * parts <= TABLE_STEPS:
        return float(_table(size, parts)[n])
    return _saddle_point(n, most_parts)


@lru_cache(16)
def _table(size: int, parts: int) -> np.ndarray:
    table = np.zeros(size)
    _fill(table, parts, min(GROWTH / 2 / sqrt(size), parts / size))
    return table


@kernel
def _fill(table: np.ndarray, parts: int, decay: float) -> None:
    """Entry n is scaled by e^(-decay n) while it is summed, which keeps it within a double."""
    table[0] = 1.0
    for part in range(1, parts + 1):
        factor = exp(-decay * part)
        for n in range(part, len(table)):
            table[uint64(n)] += factor * table[uint64(n - part)]
    for n in range(len(table)):
        table[n] = log(table[n]) + decay * n


@inline
def _cumulants(beta: float, parts: int) -> tuple[float, float, float, float, float]:
    """ln Π 1/(1 - e^(-βk)) over k ≤ parts, and the first four cumulants of the sum of the parts."""
    log_product = first = second = third = fourth = 0.0
    for part in range(1, min(parts, int(50 / beta) + 1) + 1):
        k = float(part)
        x = beta * k
        gap = x * (1 - x / 2 * (1 - x / 3)) if x < 1e-4 else 1 - exp(-x)
        mean = (1 - gap) / gap
        variance = mean * (1 + mean)
        log_product -= log(gap)
        first += k * mean
        second += k * k * variance
        third += k * k * k * variance * (1 + 2 * mean)
        fourth += k * k * k * k * variance * (1 + 6 * variance)
    return log_product, first, second, third, fourth


@kernel
def _saddle_point(n: int, parts: int) -> float:
    """The saddle-point estimate with one Edgeworth term. Its error is about 1/(360 parts³)."""
    beta = min(GROWTH / 2 / sqrt(n), parts / n)
    log_product = second = third = fourth = 0.0
    for _ in range(50):
        log_product, first, second, third, fourth = _cumulants(beta, parts)
        if abs(first - n) < 1e-12 * n:
            break
        beta += (first - n) / second * first / n  # Newton's step on 1/first, nearly linear in β
    correction = fourth / (8 * second * second) - 5 * third * third / (
        24 * second * second * second
    )
    return n * beta + log_product - HALF_LN_2PI - log(second) / 2 + correction
