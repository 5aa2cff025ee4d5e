"""What happens along one string: regret, normalizers, cumulative probability and samples."""

from itertools import pairwise
from math import nan
from typing import Any, NamedTuple

import numpy as np

from offcoder import progress
from offcoder.analysis.measure import convert, costs_of_text
from offcoder.analysis.offline import bound_bits, offline_bits
from offcoder.analysis.text import Reading, Text
from offcoder.coder.coding import MAX_SYMBOLS, Symbols
from offcoder.coder.given import as_symbols
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Predictor, drive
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
    text = Reading(alphabet, alphabet_size).text(symbols)
    return regret_along_text(text, model, estimator, conversion, points)


def regret_along_text(
    text: Text, model: str, estimator: str, conversion: str, points: int | None
) -> RegretCurve:
    array, stream = text.symbols, Stream(MEASURE)
    predictor = convert(estimator, conversion, text.d, model=model)
    if text.line_end is not None:
        predictor.restart_after(text.line_end)
    count = len(array) if points is None else whole_number("points", points, 1, MAX_SYMBOLS)
    ends = _even_ends(len(array), count)
    regrets, bounds = [], []
    for start, stop in pairwise(ends.tolist()):
        with progress.quietly():
            drive(predictor, stream, array[start:stop])
            offline = offline_bits(predictor, array[:stop], stream.ideal_bits)
        regrets.append(nan if offline is None else stream.ideal_bits - offline)
        bounds.append(bound_bits(predictor))
        progress.report("tracing", stop, len(array))
    return RegretCurve(ends[1:], np.array(regrets), np.array(bounds, np.float64))


class RateCurve(NamedTuple):
    """The ideal bits per symbol in each stretch that ends at `n`."""

    n: np.ndarray
    bits_per_symbol: np.ndarray


def rate_along_text(
    text: Text, model: str, estimator: str, conversion: str, points: int
) -> RateCurve:
    costs = costs_of_text(text, model, estimator, conversion)
    ends = _even_ends(len(costs), points)
    return RateCurve(ends[1:], np.add.reduceat(costs, ends[:-1]) / np.diff(ends))


def _even_ends(length: int, stretches: int) -> np.ndarray:
    return np.linspace(0, length, min(stretches, length) + 1).round().astype(np.int64)


def normalizers(
    symbols: Any, estimator: str, alphabet_size: int | None = None, *, alphabet: str | None = None
) -> np.ndarray:
    """N = Σ_a q(xa) / q(x), where x is the past of each symbol."""
    array, d, *_ = Reading(alphabet, alphabet_size).text(symbols)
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
