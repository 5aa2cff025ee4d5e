"""Strings as points of the unit interval: where one lies, and drawing one."""

from typing import Any

import numpy as np

from offcoder.coder.coding import MAX_SYMBOLS, Symbols
from offcoder.coder.given import Fixed, Rows, as_source, as_symbols, bad_row, check_row_count
from offcoder.coder.sources import Predictor
from offcoder.errors import SettingsError
from offcoder.spec import whole_number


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
