"""The model's settings and needs."""

import numpy as np

from offcoder.coder.sources import MAX_ALPHABET, Source
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.models.base import Model, check_needs_no_interpolation
from offcoder.models.order.source import TABLE_LIMIT, OrderSource
from offcoder.spec import whole_number


class Order(Model):
    """One estimator for each context of k symbols"""

    largest_alphabet = MAX_ALPHABET
    has_offline_length = True

    def __init__(self, k: int = 0) -> None:
        self.k = whole_number("k", k, 0, 8)
        self.spec = f"order:k={self.k}"

    def check(self, conversion: Conversion) -> None:
        """Every conversion works."""
        check_needs_no_interpolation(conversion)

    def memory(self, length: int) -> int:
        return min(2 * TABLE_LIMIT, 128 * min(length, 256 ** (self.k + 1)))

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return 2e-7 + step_seconds

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        return OrderSource(conversion, self.k, memory_limit)
