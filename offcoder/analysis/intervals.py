"""The intervals in Poland and Hutter's bound on MDL's cumulative loss."""

from fractions import Fraction
from math import log2, sqrt
from typing import NamedTuple

import numpy as np


class Interval(NamedTuple):
    """J_k. I_k is what it leaves out of the one before."""

    low: float
    high: float
    delta: float | None
    """How many bits more the simplest coin of I_k takes than that of J_k. None if it has none."""


def intervals(thetas: np.ndarray, weights: np.ndarray, theta: float) -> list[Interval]:
    """Halve [0, 1] around `theta`, which is in the class, until no other coin is left."""
    coins = [
        (Fraction(t), -log2(w)) for t, w in zip(thetas.tolist(), weights.tolist(), strict=True)
    ]
    true, low, width, found = Fraction(theta), Fraction(0), Fraction(1), []
    while any(coin != true for coin, _ in coins):
        place = (true - low) / width
        low += 0 if place < Fraction(3, 8) else width / 4 if place < Fraction(5, 8) else width / 2
        width /= 2
        inside = [low <= coin < low + width or coin == low + width == 1 for coin, _ in coins]
        left_out = [bits for (_, bits), is_in in zip(coins, inside, strict=True) if not is_in]
        coins = [coin for coin, is_in in zip(coins, inside, strict=True) if is_in]
        delta = max(min(left_out) - min(bits for _, bits in coins), 0.0) if left_out else None
        found.append(Interval(float(low), float(low + width), delta))
    return found


def interval_sum(found: list[Interval]) -> float:
    """Σ 2^−Δ √Δ, with Δ at least 1 under the root: else the slides' bad case would sum to 0."""
    return sum((2**-delta * sqrt(max(delta, 1)) for *_, delta in found if delta is not None), 0.0)
