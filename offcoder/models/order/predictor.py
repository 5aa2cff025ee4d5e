"""The predictor that `offcoder.convert` returns."""

import numpy as np

from offcoder.coder.given import as_symbols
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import drive
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.models.common import tally as counting
from offcoder.models.order.source import OrderSource


class OrderPredictor(OrderSource):
    """A source that can also be stepped by hand. The coder still runs its compiled loop."""

    def __init__(self, conversion: Conversion, k: int) -> None:
        super().__init__(conversion, k)
        self._meter = Stream(MEASURE)

    def probabilities(self) -> np.ndarray:
        """The probability of each symbol at the next step. Under `rat` they need not sum to 1."""
        self.code(self._meter, np.zeros(0, np.int32))
        row = np.empty(self.alphabet_size)
        counting.spread(self._tally, self._progress["context"], row)
        return row / self._progress["total"]

    def update(self, symbol: int) -> None:
        self.code(self._meter, as_symbols([symbol], self.alphabet_size).astype(np.int32))

    def row_sums(self, symbols: np.ndarray) -> np.ndarray:
        """Take `symbols`, and return the sum of the row before each."""
        self._note_row_sums(sums := np.empty(len(symbols)))
        drive(self, Stream(MEASURE), symbols)
        self._note_row_sums(sums[:0])
        return sums
