"""The probability that each bit history starts from, as the converted estimator gives it.

What is stored is a small table of corrections to the Krichevsky-Trofimov estimate, so decoding
never runs the estimator.
"""

import functools
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from offcoder.coder.numbers import code_number
from offcoder.coder.stream import Stream
from offcoder.kernels.exact import exp_of_array, log
from offcoder.models.mixing.histories import HIGHEST_COUNT, histories
from offcoder.system import forks

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion

COUNTS = (0, 1, 2, 3, 5, 8, 14, 28)
"""The table has a row and a column for each. Other counts use the next lower."""
STEPS, STEP = 128, 1 / 8
"""A correction of the log-odds is one of this many steps of this size, centred on none."""
NO_CORRECTIONS = [STEPS // 2] * len(COUNTS) ** 2
USUAL = np.array([255.0, 1.0])


def _corrections(conversion: "Conversion") -> list[int]:
    with forks.postponed:
        from offcoder.models.order.predictor import OrderPredictor

    table = []
    for zeros, ones in product(COUNTS, repeat=2):
        predictor, n = OrderPredictor(conversion, 0), zeros + ones
        for t in range(n):  # the ones spread evenly, for predictors that mind the order
            predictor.update((t + 1) * ones // n - t * ones // n)
        zero, one = (max(p, 1e-9) for p in predictor.probabilities())
        steps = round(log(one * (zeros + 0.5) / (zero * (ones + 0.5))) / STEP)
        table.append(min(max(steps + STEPS // 2, 0), STEPS - 1))
    return table


def code_seeds(stream: Stream, conversion: "Conversion | None") -> np.ndarray:
    """Code or decode the table, and return the chance of 1 for each history. None stands for KT."""
    if not code_number(stream, int(conversion is not None), USUAL):
        return usual_seeds()
    wanted = _corrections(conversion) if conversion else NO_CORRECTIONS
    return _seeds([code_number(stream, entry, np.ones(STEPS)) for entry in wanted])


@functools.cache
def usual_seeds() -> np.ndarray:
    return _seeds(NO_CORRECTIONS)


def _seeds(table: list[int]) -> np.ndarray:
    factors = exp_of_array((np.array(table) - STEPS // 2) * STEP)
    _, zeros, ones = histories()
    nearest = np.searchsorted(COUNTS, np.arange(HIGHEST_COUNT + 1), "right") - 1
    odds = (ones + 0.5) / (zeros + 0.5) * factors[nearest[zeros] * len(COUNTS) + nearest[ones]]
    return odds / (1 + odds)
