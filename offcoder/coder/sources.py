"""Sources of probabilities, and the one loop that drives any of them through the coder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from offcoder.coder.interval import DECODE, MEASURE
from offcoder.coder.stream import Stream
from offcoder.errors import AlphabetError, SettingsError, TruncatedError
from offcoder.system import progress

MAX_ALPHABET = 1 << 24
LARGEST_SLICE = 1 << 16


class Predictor(Protocol):
    def probabilities(self) -> Any:
        """The probability of each symbol at the next step."""

    def update(self, symbol: int) -> Any:
        """Take `symbol` as the next."""


class Source(ABC):
    """Something that codes symbols in a kernel, and can resume where it stopped."""

    alphabet_size: int
    most_bytes_per_symbol = 9
    slice_size: int | None = None
    """How many symbols it must be given at a time, if that matters."""
    keeps_symbols = False
    """Whether encoding leaves the array of symbols as it is."""
    python_code: str | None = None
    """The name of the user's code that runs at each step, if any."""

    @abstractmethod
    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        """Code the int32 array `symbols`, or fill it when `stream` decodes."""

    def learn(self, symbols: np.ndarray) -> None:
        """From symbols that are not coded."""
        drive(self, Stream(MEASURE), symbols)

    def freeze(self) -> None:
        """Learn nothing from now on."""
        raise SettingsError("this model cannot be frozen; the nearest that can is ngram")

    def restart_after(self, symbol: int) -> None:
        """Forget the context after each `symbol`, which ends a line."""
        raise AlphabetError("only order and ngram start their contexts afresh on each line")


class CutShort(TruncatedError):
    """The coded bits ran out. The first `certain` symbols did not depend on what is missing."""

    def __init__(self, certain: int) -> None:
        super().__init__(certain)
        self.certain = certain

    def __str__(self) -> str:
        return "the coded bits end before the symbols do"


def drive(source: Source, stream: Stream, symbols: np.ndarray) -> None:
    """Code `symbols`, or fill them when `stream` decodes, a slice at a time."""
    for _ in driven(source, stream, symbols):
        pass


def driven(source: Source, stream: Stream, symbols: np.ndarray) -> Iterator[slice]:
    """As `drive`, with a pause after each slice."""
    copying = stream.mode == DECODE or bool(stream.tolerance) or not source.keeps_symbols
    stream.reserve(len(symbols))  # pages cost nothing until they are written; copies do
    for part in _slices(source, stream, len(symbols)):
        chunk = symbols[part].astype(np.int32, order="C", copy=copying)
        stream.reserve_for(len(chunk), source.most_bytes_per_symbol)
        source.code(stream, chunk)
        if stream.mode == DECODE:
            if stream.is_overrun:
                raise CutShort(part.start)
            symbols[part] = chunk
        yield part


def _slices(source: Source, stream: Stream, count: int) -> Iterator[slice]:
    if source.slice_size:
        return progress.even_slices(progress.CODING, count, source.slice_size)
    if stream.is_cut:
        return _slices_up_to_a_cut(source, stream, count)
    slow = progress.Forecast(source.python_code, count) if source.python_code else None
    return progress.slices(progress.CODING, count, LARGEST_SLICE, slow)


def _slices_up_to_a_cut(source: Source, stream: Stream, count: int) -> Iterator[slice]:
    """Ever shorter, since the one that reaches the cut is lost."""
    start = 0
    while start < count:
        size = max(stream.bytes_left // source.most_bytes_per_symbol, start // 4096, 1)
        yield slice(start, start := min(start + min(size, LARGEST_SLICE), count))


def symbol_type(alphabet_size: int) -> type:
    return np.uint8 if alphabet_size <= 256 else np.int32
