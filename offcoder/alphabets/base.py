"""What every alphabet offers."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from offcoder import varint
from offcoder.errors import SettingsError
from offcoder.varint import Read

T = TypeVar("T")
Spans = tuple[np.ndarray, np.ndarray]
"""The first byte of each symbol, and the number of its bytes."""


class TextCoder(Protocol):
    """Compresses the text that an alphabet stores beside its symbols. The models provide it."""

    def write(self, text: bytes) -> bytes: ...

    def read(self, read: Read, longest: int) -> bytes: ...


class Side(NamedTuple):
    """What must be stored beside the symbols."""

    plain: bytes = b""
    texts: Sequence[bytes] = ()
    """These follow it, compressed."""

    def written(self, coder: TextCoder) -> bytes:
        return self.plain + b"".join(map(coder.write, self.texts))


class Split(NamedTuple):
    symbols: np.ndarray
    d: int
    side: Callable[["Split | None"], Side] = lambda known: Side()
    """Given the split of a text that the decoder has already, it leaves out that vocabulary."""
    vocabulary: Sequence[Hashable] | None = None
    """What each symbol stands for, where that depends on the text."""
    spans: Callable[[], Spans] | None = None
    """Gives where the symbols lie, unless each is one byte."""
    gaps: Sequence[bytes] = ()
    """The different gaps between its symbols."""


def unknown(vocabulary: Sequence[T], known: "Split | None") -> list[T]:
    if known is None:
        return list(vocabulary)
    has = set(known.vocabulary or ())
    return [entry for entry in vocabulary if entry not in has]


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
    has_gaps = False
    """Whether what lies between its symbols is side information."""
    line_end: int | None = None
    """The symbol after which contexts start afresh."""

    @property
    def full_spec(self) -> str:
        return self.name

    def kinds(self, data: bytes) -> np.ndarray:
        """For `pieces.next_piece`, on this text. It is always the same array."""
        raise SettingsError(f"the alphabet {self.name} does not read text")

    def most_symbols(self, length: int, head: bytes) -> tuple[int, int]:
        """At most how many symbols a text has, and different ones, by the start of its side."""
        d = self.largest if self.fixed else min(self.largest, length)
        return self.symbols_per_byte * length, d

    def split(self, data: bytes) -> Split:
        raise NotImplementedError

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        """For a text of `length` bytes."""
        raise NotImplementedError


class WithVocabulary(Alphabet):
    """Its side information starts with the number of symbols, and the length of its vocabulary."""

    def most_symbols(self, length: int, head: bytes) -> tuple[int, int]:
        cursor = varint.Cursor(head + bytes(2))
        count, spelt = varint.decode(cursor.read), varint.decode(cursor.read)
        count = min(count, length + 1)
        return count, max(min(count + 1, spelt + 1, self.largest), 2)
