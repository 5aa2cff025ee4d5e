"""What happens along one string: regret, normalizers, cumulative probability and samples."""

from itertools import pairwise
from math import nan
from typing import Any, NamedTuple

import numpy as np

from offcoder import progress
from offcoder.analysis.measure import as_text, convert
from offcoder.analysis.offline import bound_bits, offline_bits
from offcoder.coder.coding import MAX_SYMBOLS, Symbols
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Predictor, as_symbols, drive
from offcoder.coder.stream import Stream
from offcoder.models.method import DEFAULT_CONVERSION
from offcoder.models.registry import DEFAULT_MODEL
from offcoder.spec import whole_number


class RegretCurve(NamedTuple):
    """Ideal regret after `n` symbols, and its proven bound. NaN where there is none."""

    n: np.ndarray
    regret_bits: np.ndarray
    bound_bits: np.ndarray


def regret_curve(
    symbols: Any,
    estimator: str,
    conversion: str = DEFAULT_CONVERSION,
    alphabet_size: int | None = None,
    *,
    model: str = DEFAULT_MODEL,
    alphabet: str | None = None,
    points: int | None = None,
) -> RegretCurve:
    """The regret after each prefix, or after about `points` evenly spaced ones."""
    array, d, *_ = as_text(symbols, alphabet_size, alphabet)
    predictor, stream = convert(estimator, conversion, d, model=model), Stream(MEASURE)
    count = len(array) if points is None else whole_number("points", points, 1, MAX_SYMBOLS)
    ends = np.linspace(0, len(array), min(count, len(array)) + 1).round().astype(np.int64)
    regrets, bounds = [], []
    for start, stop in pairwise(ends.tolist()):
        with progress.quietly():
            drive(predictor, stream, array[start:stop])
            offline = offline_bits(predictor, array[:stop])
        regrets.append(nan if offline is None else stream.ideal_bits - offline)
        bounds.append(bound_bits(predictor))
        progress.report("tracing", stop, len(array))
    return RegretCurve(ends[1:], np.array(regrets), np.array(bounds, np.float64))


def normalizers(
    symbols: Any, estimator: str, alphabet_size: int | None = None, *, alphabet: str | None = None
) -> np.ndarray:
    """N = Σ_a q(xa) / q(x), where x is the past of each symbol."""
    array, d, *_ = as_text(symbols, alphabet_size, alphabet)
    predictor, sums = convert(estimator, "rat", d), []
    for symbol in array:
        predictor.update(symbol)
        sums.append(predictor.last_row_sum)
    return np.array(sums)


def _row(predictor: Predictor) -> np.ndarray:
    row = np.asarray(predictor.probabilities(), np.float64)
    return row / row.sum()


def cumulative_probability(symbols: Any, predictor: Predictor) -> float:
    """The probability of the strings of this length up to `symbols`, in lexicographic order."""
    below, own = 0.0, 1.0
    for symbol in as_symbols(symbols, len(predictor.probabilities())).tolist():
        row = _row(predictor)
        below, own = below + own * row[:symbol].sum(), own * row[symbol]
        predictor.update(symbol)
    return float(below + own)


def sample(predictor: Predictor, n: int, seed: Any = None) -> np.ndarray:
    """A string of `n` symbols drawn from `predictor`, which is advanced."""
    generator = np.random.default_rng(seed)
    symbols = np.zeros(whole_number("n", n, 0, MAX_SYMBOLS), np.int32)
    for t in range(n):
        row = _row(predictor)
        symbols[t] = generator.choice(len(row), p=row)
        predictor.update(int(symbols[t]))
    return symbols.view(Symbols)
