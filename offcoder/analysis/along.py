"""What happens along one string: regret, normalizers, cumulative probability and samples."""

from typing import Any, NamedTuple

import numpy as np

from offcoder.analysis.measure import convert, costs_of_text
from offcoder.analysis.prefixes import offline_and_bound_bits
from offcoder.analysis.text import Reading, Text
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL
from offcoder.coder.coding import MAX_SYMBOLS, Symbols
from offcoder.coder.given import as_symbols, bad_row
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Predictor, Source, drive
from offcoder.coder.stream import Stream
from offcoder.spec import whole_number
from offcoder.system import progress

COSTS_AT_ONCE = 1 << 18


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
    predictor = convert(estimator, conversion, text.d, model=model)
    length = len(text.symbols)
    count = length if points is None else whole_number("points", points, 1, MAX_SYMBOLS)
    ends = _even_ends(length, count)
    if not length:
        return RegretCurve(ends[1:], np.zeros(0), np.zeros(0))
    if text.line_end is not None:
        predictor.restart_after(text.line_end)
    online = _online_bits(predictor, text.symbols, ends[1:])
    offline, bounds = offline_and_bound_bits(
        predictor.conversion, predictor.k, text, ends[1:], online
    )
    with np.errstate(invalid="ignore"):  # both lengths can be infinite
        return RegretCurve(ends[1:], online - offline, bounds)


def _online_bits(source: Source, symbols: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of the prefixes with these lengths."""
    bits, before = np.empty(len(ends)), np.longdouble(0)
    for part in progress.even_slices("tracing", len(symbols), COSTS_AT_ONCE):
        (stream := Stream(MEASURE)).keep_costs(part.stop - part.start)
        with progress.quietly():
            drive(source, stream, symbols[part])
        sums = before + stream.costs.cumsum(dtype=np.longdouble)
        first, stop = ends.searchsorted([part.start, part.stop], "right")
        bits[first:stop], before = sums[ends[first:stop] - 1 - part.start], sums[-1]
    return bits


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
    return convert(estimator, "rat", d).row_sums(array)


def _row(predictor: Predictor, step: int) -> np.ndarray:
    row = np.asarray(predictor.probabilities(), np.float64)
    if not (row.min() >= 0 and 0 < (total := row.sum()) < np.inf):
        raise bad_row(row, step)
    return row / total


def cumulative_probability(symbols: Any, predictor: Predictor) -> float:
    """The probability of the strings of this length up to `symbols`, in lexicographic order."""
    below, own = 0.0, 1.0
    for t, symbol in enumerate(as_symbols(symbols, len(predictor.probabilities())).tolist()):
        row = _row(predictor, t)
        below, own = below + own * row[:symbol].sum(), own * row[symbol]
        predictor.update(symbol)
    return float(below + own)


def sample(predictor: Predictor, n: int, seed: Any = None) -> np.ndarray:
    """A string of `n` symbols drawn from `predictor`, which is advanced."""
    generator = np.random.default_rng(seed)
    symbols = np.zeros(whole_number("n", n, 0, MAX_SYMBOLS), np.int32)
    for t, point in enumerate(generator.random(n)):
        below = _row(predictor, t).cumsum()
        symbols[t] = symbol = int((below / below[-1]).searchsorted(point, "right"))
        predictor.update(symbol)
    return symbols.view(Symbols)
