"""What happens along one string: regret, normalizers, cumulative probability and samples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from offcoder.analysis.measure import convert, costs_of_text
from offcoder.analysis.prefixes import offline_and_bound_bits
from offcoder.analysis.text import Reading, Text
from offcoder.analysis.trials import names_of
from offcoder.codecs.base import Names
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL
from offcoder.coder.coding import MAX_SYMBOLS, Symbols
from offcoder.coder.given import Fixed, Rows, as_source, as_symbols, bad_row, check_row_count
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Predictor, Source, drive
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.spec import Named, whole_number
from offcoder.system import progress
from offcoder.tables.columns import CURVE_COLUMNS
from offcoder.tables.results import Arrays
from offcoder.tables.table import Table

COSTS_AT_ONCE = 1 << 18


class RegretCurve(Arrays):
    """Ideal regret after `n` symbols, and its proven bound. NaN where there is none.

    It unpacks into those three arrays. Its `model`, `estimator` and `conversion` label them.
    """

    layout = Table([], CURVE_COLUMNS, Names._fields)

    def __init__(
        self, names: Names, n: np.ndarray, regret_bits: np.ndarray, bound_bits: np.ndarray
    ) -> None:
        super().__init__(names._asdict(), n=n, regret_bits=regret_bits, bound_bits=bound_bits)
        self.model, self.estimator, self.conversion = names
        self.n, self.regret_bits, self.bound_bits = n, regret_bits, bound_bits

    def __iter__(self) -> Iterator[Any]:
        return iter((self.n, self.regret_bits, self.bound_bits))

    def __missing__(self, place: Any) -> Any:
        if isinstance(place, str):
            raise KeyError(place)
        return tuple(self)[place]


def regret_curve(
    symbols: Any,
    estimator: Named,
    conversion: str = DEFAULT_CONVERSION,
    alphabet_size: int | None = None,
    *,
    model: Named = DEFAULT_MODEL,
    alphabet: str | None = None,
    points: int | None = None,
) -> RegretCurve:
    """The regret after each prefix, or after about `points` evenly spaced ones."""
    text = Reading(alphabet, alphabet_size).text(symbols)
    return regret_along_text(text, model, estimator, conversion, points)


def regret_along_text(
    text: Text, model: Named, estimator: Named, conversion: str, points: int | None
) -> RegretCurve:
    predictor = convert(estimator, conversion, text.d, model=model)
    names, length = names_of(predictor), len(text.symbols)
    count = length if points is None else whole_number("points", points, 1, MAX_SYMBOLS)
    ends = _even_ends(length, count)
    if not length:
        return RegretCurve(names, ends[1:], np.zeros(0), np.zeros(0))
    if text.line_end is not None:
        predictor.restart_after(text.line_end)
    online = _online_bits(predictor, text.symbols, ends[1:])
    offline, bounds = offline_and_bound_bits(
        predictor.conversion, predictor.k, text, ends[1:], online
    )
    with np.errstate(invalid="ignore"):  # both lengths can be infinite
        return RegretCurve(names, ends[1:], online - offline, bounds)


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
    symbols: Any, estimator: Named, alphabet_size: int | None = None, *, alphabet: str | None = None
) -> np.ndarray:
    """N = Σ_a q(xa) / q(x), where x is the past of each symbol."""
    array, d, *_ = Reading(alphabet, alphabet_size).text(symbols)
    return convert(estimator, "rat", d).row_sums(array)


class _GivenRows:
    """A row for each step, or one for all, as a predictor."""

    def __init__(self, source: Rows | Fixed) -> None:
        self.source, self._step = source, 0

    def probabilities(self) -> np.ndarray:
        return self.source.rows[self._step % len(self.source.rows)]  # type: ignore[no-any-return]

    def update(self, symbol: int) -> None:
        self._step += 1


def _row(predictor: Predictor, step: int) -> np.ndarray:
    row = np.asarray(predictor.probabilities(), np.float64)
    if not (row.min() >= 0 and 0 < (total := row.sum()) < np.inf):
        raise bad_row(row, step)
    return row / total


def _rows_in(given: Any) -> Any:
    """None for a predictor."""
    return None if hasattr(given, "probabilities") else as_source(given)


def cumulative_probability(symbols: Any, predictor: Any) -> float:
    """The probability of the strings of this length up to `symbols`, in lexicographic order.

    `predictor` may also be a row of probabilities for each symbol, or one row for all.
    """
    rows = _rows_in(predictor)
    string = as_symbols(symbols, rows.alphabet_size if rows else len(predictor.probabilities()))
    if rows:
        check_row_count(rows, len(string))
        predictor = _GivenRows(rows)
    below, own = 0.0, 1.0
    for t, symbol in enumerate(string.tolist()):
        row = _row(predictor, t)
        below, own = below + own * row[:symbol].sum(), own * row[symbol]
        predictor.update(symbol)
    return float(below + own)


def sample(predictor: Any, n: int | None = None, seed: Any = None) -> np.ndarray:
    """A string of `n` symbols drawn from `predictor`, which is advanced.

    It may also be one row of probabilities for all symbols, or a row for each, which gives `n`.
    """
    rows = _rows_in(predictor)
    if n is None and not isinstance(rows, Rows):
        raise SettingsError("give n, the number of symbols to draw")
    n = whole_number("n", len(rows.rows) if n is None else n, 0, MAX_SYMBOLS)
    if rows:
        check_row_count(rows, n)
        predictor = _GivenRows(rows)
    symbols, points = np.zeros(n, np.int32), np.random.default_rng(seed).random(n)
    if isinstance(rows, Fixed):
        symbols[:] = _symbols_at(points, _row(predictor, 0))
    else:
        for t, point in enumerate(points):
            symbols[t] = symbol = int(_symbols_at(point, _row(predictor, t)))
            predictor.update(symbol)
    return symbols.view(Symbols)


def _symbols_at(points: Any, row: np.ndarray) -> Any:
    below = row.cumsum()
    return (below / below[-1]).searchsorted(points, "right")
