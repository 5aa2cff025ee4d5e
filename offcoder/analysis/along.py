"""What happens along one string: its regret, its rate and its normalizers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from offcoder.analysis.measure import convert, costs_of_text
from offcoder.analysis.prefixes import offline_and_bound_bits
from offcoder.analysis.segments import edges_of
from offcoder.analysis.text import Reading, Text
from offcoder.analysis.trials import names_of
from offcoder.codecs.base import Names
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL
from offcoder.coder.coding import MAX_SYMBOLS
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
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
    ends = edges_of(length, count)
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
    """The ideal bits per symbol in each segment that ends at `n`."""

    n: np.ndarray
    bits_per_symbol: np.ndarray


def rate_along_text(
    text: Text, model: str, estimator: str, conversion: str, points: int
) -> RateCurve:
    costs = costs_of_text(text, model, estimator, conversion)
    ends = edges_of(len(costs), points)
    return RateCurve(ends[1:], np.add.reduceat(costs, ends[:-1]) / np.diff(ends))


def normalizers(
    symbols: Any, estimator: Named, alphabet_size: int | None = None, *, alphabet: str | None = None
) -> np.ndarray:
    """N = Σ_a q(xa) / q(x), where x is the past of each symbol."""
    array, d, *_ = Reading(alphabet, alphabet_size).text(symbols)
    return convert(estimator, "rat", d).row_sums(array)
