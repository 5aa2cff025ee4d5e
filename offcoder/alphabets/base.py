"""What every alphabet offers."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from offcoder.varint import Read

Spans = tuple[np.ndarray, np.ndarray]
"""The first byte of each symbol, and the number of its bytes."""


class TextCoder(Protocol):
    """Compresses the text that an alphabet stores beside its symbols. The models provide it."""

    def write(self, text: bytes) -> bytes: ...

    def read(self, read: Read, longest: int) -> bytes: ...


def _nothing(coder: TextCoder) -> bytes:
    return b""


class Split(NamedTuple):
    symbols: np.ndarray
    d: int
    side: Callable[[TextCoder], bytes] = _nothing
    """Gives what must be stored beside the symbols."""
    vocabulary: Sequence[Hashable] | None = None
    """What each symbol stands for, where that depends on the text."""
    spans: Callable[[], Spans] | None = None
    """Gives where the symbols lie, unless each is one byte."""


class Joiner(NamedTuple):
    """What a decoder learns from the side information."""

    symbols: int
    d: int
    join: Callable[[np.ndarray], bytes]
    """Takes all the symbols, or the first of them."""


class Alphabet:
    """Its docstring is what `offcoder list` shows."""

    name: str
    largest: int
    fixed = False
    """Whether every text has `largest` symbols to choose from."""
    symbols_per_byte = 1
    """At most."""
    memory_per_byte: int
    reads_utf8 = False
    line_end: int | None = None
    """The symbol after which contexts start afresh."""

    @property
    def full_spec(self) -> str:
        return self.name

    def split(self, data: bytes) -> Split:
        raise NotImplementedError

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        """For a text of `length` bytes."""
        raise NotImplementedError
