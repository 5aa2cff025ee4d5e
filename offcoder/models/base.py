"""What every model offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion
    from offcoder.estimators.machinery.base import Estimator

DEFAULT_ESTIMATOR = "kt"


class Model(ABC):
    """A model with its keys checked. Its docstring is what `offcoder list` shows."""

    spec: str
    """With every key."""
    default_estimator = DEFAULT_ESTIMATOR
    largest_alphabet = 256
    binary = False
    """Whether the estimator sees yes-no decisions, not symbols."""
    has_offline_length = False

    def estimated_symbols(self, estimator: "Estimator", d: int) -> int:
        """The size of the alphabet that the estimator sees."""
        return 2 if self.binary else d

    def check(self, conversion: "Conversion") -> None:
        """Refuse one that it cannot run."""
        check_needs_no_interpolation(conversion)
        check_is_normalized(conversion, self.spec)

    @abstractmethod
    def memory(self, length: int) -> int:
        """The most bytes that the tables take for `length` symbols."""

    @abstractmethod
    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        """About the most that one of `d` symbols takes, given the time of a conversion's step."""

    @abstractmethod
    def start(
        self,
        conversion: "Conversion",
        d: int,
        stream: Stream,
        symbols: np.ndarray,
        memory_limit: int,
    ) -> Source:
        """A source for `symbols`, which when decoding are known only in number.

        What the model needs to know of them in advance goes through `stream` first.
        """


def check_needs_no_interpolation(conversion: "Conversion") -> None:
    if conversion.estimator.needs_interpolation:
        raise SettingsError(
            f"{conversion.estimator.spec} works only in ngram and lm; "
            "the nearest that works here is kneser-ney"
        )


def check_is_normalized(conversion: "Conversion", model: str) -> None:
    if not conversion.normalized or conversion.ends:
        raise conversion.impossible(f"with {conversion.spec} cannot run in {model}", "n1")
