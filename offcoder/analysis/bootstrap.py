"""A paired bootstrap interval for differences in bits per byte.

It is Efron's percentile interval, widened as in Hesterberg's expanded one: from ten files, plain
percentiles would hold the truth too rarely.
"""

from math import sqrt
from statistics import NormalDist

import numpy as np

CONFIDENCE = 0.95
FEWEST_UNITS = 10
RESAMPLES = 4000
SEED = 0
DRAWS_AT_ONCE = 1 << 20


def paired_intervals(differences: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The low and the high end for each row of `differences`, summed and divided by the sizes.

    A column is a unit: a file or a segment. Every row is resampled at the same units.
    """
    generator, units = np.random.default_rng(SEED), len(sizes)
    rates, batch = [], max(DRAWS_AT_ONCE // units, 1)
    uniform = np.full(units, 1 / units)
    for done in range(0, RESAMPLES, batch):
        counts = generator.multinomial(units, uniform, min(batch, RESAMPLES - done)).T
        rates.append((differences @ counts) / (sizes @ counts))
    tail = _widened_tail(sizes)
    return np.quantile(np.hstack(rates), [tail, 1 - tail], axis=1).T


def _widened_tail(sizes: np.ndarray) -> float:
    """The share of resamples beyond each end. A few large units count as few: Kish's number."""
    units = max(float(sizes.sum()) ** 2 / float(np.square(sizes, dtype=np.float64).sum()), 3.0)
    reach = sqrt(units / (units - 1)) * _student_quantile((1 + CONFIDENCE) / 2, units - 1)
    return NormalDist().cdf(-reach)


def _student_quantile(probability: float, df: float) -> float:
    """With `df` degrees of freedom, by the first terms of the Cornish-Fisher series."""
    z = NormalDist().inv_cdf(probability)
    return z + (z**3 + z) / (4 * df) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
