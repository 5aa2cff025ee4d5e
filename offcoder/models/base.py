"""What every model offers to the archive and to measurements."""

import numpy as np

from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.conversions.registry import find_conversion
from offcoder.errors import SettingsError
from offcoder.estimators.registry import DEFAULT_ESTIMATOR

DEFAULT_MEMORY_LIMIT = 8 << 30


class Model:
    """A model with its settings checked. `start` gives a source that codes one string."""

    spec: str
    default_estimator = DEFAULT_ESTIMATOR
    binary = False
    """Whether the estimator sees yes-no decisions, not symbols."""
    largest_alphabet = 256
    grows = False
    """Whether the tables grow with the contexts that occur, so that `memory` is a ceiling."""

    def convert(self, estimator: str, conversion: str, d: int) -> Conversion:
        """The converted estimator as this model uses it on an alphabet of `d` symbols."""
        self.check_alphabet(d)
        converted = find_conversion(estimator, conversion, 2 if self.binary else d)
        self.check(converted)
        return converted

    def check_alphabet(self, d: int) -> None:
        if d > self.largest_alphabet:
            raise SettingsError(
                f"{self.spec} takes at most {self.largest_alphabet} symbols, "
                "which rules out words; the nearest that works is order:k=1"
            )

    def check(self, conversion: Conversion) -> None:
        if not conversion.normalized or conversion.ends:
            raise conversion.impossible(f"with {conversion.spec} cannot run in {self.spec}", "n1")

    def memory(self, length: int) -> int:
        """The bytes that the tables take for `length` symbols."""
        raise NotImplementedError

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        """A source for `symbols`, which when decoding are known only in number.

        What the model needs to know of them in advance goes through `stream` first.
        """
        raise NotImplementedError
