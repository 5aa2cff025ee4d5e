"""The model's settings, and its loop."""

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import MEASURE, Coder
from offcoder.coder.sources import MAX_ALPHABET, Source
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.kernels.jit import inline, int64, kernel
from offcoder.kernels.memory import Record, record, record_type
from offcoder.models.base import Model, check_is_normalized
from offcoder.models.ngram import steps
from offcoder.models.ngram.counting import MOST_WORDS, Counting, estimated_symbols
from offcoder.models.ngram.shares import Orders
from offcoder.models.ngram.steps import Counts, Even
from offcoder.models.ngram.trie import (
    EMPTY_LINK,
    LINE_START_LINK,
    LONGER,
    MOST_DIGITS,
    NOWHERE,
)
from offcoder.spec import whole_number

LONGEST = 16
PROGRESS = record_type(
    linked=np.int64,  # contexts of the next symbol
    line_end=np.int64,
    frozen=np.bool_,
    only_counts=np.bool_,
    words_for_a_symbol=np.int64,
)


@inline
def _start_line(orders: Orders) -> int:
    orders.links[1] = LINE_START_LINK
    return min(len(orders.entries), 2)


@inline
def _follow(orders: Orders, linked: int) -> int:
    """Link the contexts that end with the latest symbol, and say how many there are."""
    for order in range(min(linked, len(orders.entries) - 1)):
        if orders.entries[order] == NOWHERE:
            return order + 1
        orders.links[order + 1] = orders.entries[order] + LONGER
    return min(linked + 1, len(orders.entries))


@kernel
def _run(coder: Coder, symbols: np.ndarray, model: Counts, base: Even, progress: Record) -> int:
    """Return how many symbols were coded before the pool filled."""
    for step in range(len(symbols)):
        if model.trie.usage.used + progress.words_for_a_symbol > len(model.trie.pool):
            return step
        symbol, linked = int64(symbols[step]), progress.linked
        if symbol == model.d and coder.registers.mode == MEASURE:
            progress.linked = 1
            continue
        if progress.only_counts:
            steps.only_count(model, linked, symbol)
        else:
            symbol, _ = steps.step(coder, model, base, linked, symbol, not progress.frozen)
            symbols[step] = symbol
            interval.end_symbol(coder)
        if symbol == progress.line_end:
            progress.linked = _start_line(model.orders)
        else:
            progress.linked = _follow(model.orders, linked)
    return len(symbols)


class NgramSource(Source):
    """While it learns, the symbol `d` ends a text: the next has no context."""

    most_bytes_per_symbol = 9 * MOST_DIGITS

    def __init__(self, conversion: Conversion, d: int, n: int, memory_limit: int) -> None:
        self.alphabet_size, self.python_code = d, conversion.estimator.python_code
        self.counting, self._base = Counting(conversion, d, n, memory_limit), Even(d, 1 / d)
        self.counting.counts.value.orders.links[0] = EMPTY_LINK
        self._fits, self._progress = conversion.estimator.needs_interpolation, record(PROGRESS)
        self._progress.linked, self._progress.line_end = 1, -1
        self._progress.words_for_a_symbol = self.counting.words_for_a_symbol

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        while len(symbols):
            self.counting.make_room(1)
            done = _run(stream.coder, symbols, self.counting.counts, self._base, self._progress)
            self.counting.raise_errors()
            symbols = symbols[done:]

    def learn(self, symbols: np.ndarray) -> None:
        self._progress.only_counts = not self._fits
        super().learn(symbols)
        self._progress.only_counts = False

    def freeze(self) -> None:
        """What follows is a text of its own."""
        self._progress.frozen = True
        if self._progress.line_end < 0:
            self._progress.linked = 1

    def restart_after(self, symbol: int) -> None:
        self._progress.line_end = symbol
        self._progress.linked = _start_line(self.counting.counts.value.orders)


class Ngram(Model):
    """Interpolates the contexts of fewer than n symbols, with continuation counts"""

    default_estimator = "fitted-discounts"
    largest_alphabet = MAX_ALPHABET

    def __init__(self, n: int = 3) -> None:
        self.n = whole_number("n", n, 1, LONGEST)
        self.spec = f"ngram:n={self.n}"

    def check(self, conversion: Conversion) -> None:
        check_is_normalized(conversion, self.spec)

    def estimated_symbols(self, estimator: Estimator, d: int) -> int:
        return estimated_symbols(estimator, d)

    def memory(self, length: int) -> int:
        return min(8 * MOST_WORDS, 64 * self.n * length)

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return self.n * (3e-7 + 2 * step_seconds)

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        return NgramSource(conversion, d, self.n, memory_limit)
