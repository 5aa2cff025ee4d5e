"""Logarithms and exponentials that give the same bits on every machine.

The C library's differ between machines in the last place, which would make an archive
unreadable. These use only integer operations and IEEE `+ − × ÷` in a fixed order, are accurate
to a few units in the last place, and give the same results compiled or in plain Python.
"""

from math import inf
from typing import Any

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, kernel, outlined
from offcoder.kernels.vectors import Vector, convert, reinterpret

LN2 = 0.6931471805599453
# ln 2 in two parts, the first so short that its product with an exponent is exact.
LN2_HIGH = 0.6931471803691238
LN2_LOW = 1.9082149292705877e-10
HALF_LN_2PI = 0.9189385332046728
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
SMALLEST_NORMAL = 2.2250738585072014e-308
ROUNDER, ROUNDER_BITS = 12582912.0, 0x4B400000
"""1.5 × 2^23, beside which a float32 has no room for a fraction."""
TWO_TO_54 = 18014398509481984.0


@outlined
def log(x: float) -> float:
    """The natural logarithm of a finite `x`, and -inf at 0."""
    if x <= 0.0:
        return -inf
    shift = 0
    if x < SMALLEST_NORMAL:
        x, shift = x * TWO_TO_54, 54
    bits = np.float64(x).view(np.int64)
    exponent = (bits - SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    # With the mantissa within √2 of 1, ln m = 2 artanh s converges in eleven terms.
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    w = z * z
    even = 1 / 3 + w * (1 / 7 + w * (1 / 11 + w * (1 / 15 + w * (1 / 19))))
    odd = 1 / 5 + w * (1 / 9 + w * (1 / 13 + w * (1 / 17 + w * (1 / 21))))
    twos = float(exponent - shift)
    return float(twos * LN2_HIGH + (2.0 * s + (2.0 * s * z * (even + z * odd) + twos * LN2_LOW)))


@outlined
def exp(x: float) -> float:
    """e^x: 0 below -708 (and for NaN), infinite above 709."""
    if not x >= -708.0:
        return 0.0
    if x > 709.0:
        return inf
    twos = int(x * (1 / LN2) + 1024.5) - 1024
    return float(_exp_of_rest(x, twos) * np.int64((twos + 1023) << 52).view(np.float64))


@inline
def exp_of_lanes(x: Vector) -> Vector:
    """e^x in each lane, for x at most 0. Below -708 it is e^-708."""
    x = vectors.maximum(x, -708.0)
    twos = convert(x * (1 / LN2) + 1024.5, np.int32) - 1024
    power = reinterpret(convert(twos + 1023, np.int64) << 52, np.float64)
    return _exp_of_rest(x, convert(twos, np.float64)) * power


@inline
def rounded(x: Vector) -> Vector:
    """Each float32, which is within ±2^22, as the nearest int32."""
    return reinterpret(x + ROUNDER, np.int32) - ROUNDER_BITS


@inline
def short_exp_of_lanes(x: Vector) -> Vector:
    """e^x in float32 lanes, to about six digits. It is exactly 0 below -48, and e^40 above 40."""
    twos = vectors.minimum(vectors.maximum(x, -50.0), 40.0) * (1 / LN2)
    whole = rounded(twos)
    r = (twos - convert(whole, np.float32)) * LN2
    rest = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120)))))
    return vectors.maximum(rest * reinterpret((whole + 127) << 23, np.float32) - 1.5e-21, 0.0)


def exp_of_array(x: np.ndarray) -> np.ndarray:
    """`exp` of each element, outside kernels. They lie between -708 and 709."""
    twos = (x * (1 / LN2) + 1024.5).astype(np.int64) - 1024
    return np.ldexp(_exp_of_rest(x, twos), twos.astype(np.intc))


@inline
def _exp_of_rest(x: Any, twos: Any) -> Any:
    """e^x / 2^twos, which is near 1."""
    r = (x - twos * LN2_HIGH) - twos * LN2_LOW
    z = r * r
    even = 1 / 720 + z * (1 / 40320 + z * (1 / 3628800 + z * (1 / 479001600)))
    odd = 1 / 5040 + z * (1 / 362880 + z * (1 / 39916800 + z * (1 / 6227020800)))
    rest = (1 / 2 + z * (1 / 24 + z * even)) + r * (1 / 6 + z * (1 / 120 + z * odd))
    return 1.0 + (r + z * rest)


@inline
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    high, low = max(a, b), min(a, b)
    return high if low == -inf else high + log(1.0 + exp(low - high))


@outlined
def log_gamma(x: float) -> float:
    """ln Γ(x) for x > 0, by Stirling's series once x is large enough."""
    if x == 1.0 or x == 2.0:
        return 0.0
    shifted = 1.0
    while x < 16.0:
        shifted *= x
        x += 1.0
    r = 1.0 / x
    z = r * r
    series = r * (1 / 12 - z * (1 / 360 - z * (1 / 1260 - z * (1 / 1680 - z * (1 / 1188)))))
    value = (x - 0.5) * log(x) - x + HALF_LN_2PI + series
    return value if shifted == 1.0 else value - log(shifted)


SMALL_LOG_FACTORIALS = np.array([log_gamma(n + 1.0) for n in range(64)])


@inline
def log_factorial(n: int) -> float:
    return SMALL_LOG_FACTORIALS[n] if 0 <= n < len(SMALL_LOG_FACTORIALS) else log_gamma(n + 1.0)


@inline
def log_binomial(n: int, k: int) -> float:
    if k == 0 or k == n:
        return 0.0
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k)


@kernel
def log_sum(logs: np.ndarray) -> float:
    """ln Σ e^logs."""
    top, total = -inf, 0.0
    for value in logs:
        top = max(top, value)
    for value in logs:
        total += exp(value - top)
    return top + log(total)
