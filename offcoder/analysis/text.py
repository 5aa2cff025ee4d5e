"""What is measured: symbols from bytes, tokens or numbers, and those to train on first."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.base import Side, Split
from offcoder.alphabets.encodings import as_utf8, reason_against_utf8
from offcoder.alphabets.registry import find_alphabet
from offcoder.buffers import byte_view
from offcoder.codecs.side_text import SIDE_TEXT, size_given
from offcoder.coder.given import as_symbols
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import InputError, LimitError, SettingsError
from offcoder.spec import whole_number
from offcoder.system.progress import log


class Text(NamedTuple):
    symbols: np.ndarray
    d: int
    size: int | None = None
    """Of the file that the symbols came from, if there is one."""
    side_bytes: float = 0
    line_end: int | None = None
    train: np.ndarray | None = None
    frozen: bool = False
    has_extra_end: bool = False
    """Whether the last symbol is a `</s>` that stands for nothing in the text."""


def refuse(reason: str) -> None:
    raise InputError(reason)


def warn(reason: str) -> None:
    log.warning("%s", reason.replace("--encoding ", "encoding="))


class Reading(NamedTuple):
    """How the caller's data become symbols."""

    alphabet: str | None = None
    alphabet_size: int | None = None
    encoding: str | None = None
    if_not_utf8: Callable[[str], None] = warn

    def split(self, data: Any) -> Split:
        if self.alphabet is not None:
            return find_alphabet(self.alphabet).split(self.contents(data))
        if self.encoding is not None:
            raise SettingsError("an encoding goes with an alphabet, such as tokens")
        if isinstance(data, str):
            raise InputError("a str needs an alphabet, such as tokens or chars; or split it first")
        data = data if isinstance(data, Sequence | np.ndarray | memoryview) else list(data)
        if are_tokens(data):
            return _numbered(data.tolist() if isinstance(data, np.ndarray) else data)
        symbols = as_symbols(data, self.size_or(MAX_ALPHABET))
        return Split(
            symbols, self.size_or(256 if _holds_bytes(data) else int(symbols.max(initial=0)) + 1)
        )

    def size_or(self, default: int) -> int:
        given = default if self.alphabet_size is None else self.alphabet_size
        return whole_number("alphabet_size", given, 1, MAX_ALPHABET)

    def contents(self, data: Any) -> bytes:
        """What the alphabet reads."""
        alphabet = find_alphabet(self.alphabet)
        if alphabet.fixed and self.alphabet_size not in (None, alphabet.largest):
            raise SettingsError(f"the alphabet {alphabet.name} has no other alphabet_size")
        if isinstance(data, str):
            return data.encode("utf-8", "surrogateescape")
        if not is_bytes(data):
            raise InputError("an alphabet reads bytes or a str: tokens and numbers take none")
        data = data if isinstance(data, bytes) else bytes(byte_view(data))
        if self.encoding is not None:
            return as_utf8(data, self.encoding)
        if alphabet.reads_utf8 and (reason := reason_against_utf8(data)):
            self.if_not_utf8(reason)
        return data

    def text(self, data: Any, train: Any = None, frozen: bool = False) -> Text:
        return TextReader(self, train, frozen).text(data)


class TextReader:
    """Reads any number of texts after one training text, which it reads once."""

    def __init__(self, reading: Reading, train: Any = None, frozen: bool = False) -> None:
        if frozen and train is None:
            raise SettingsError("a frozen model needs a text to train on")
        self.reading, self._train, self._frozen, self._saved = reading, train, bool(frozen), None
        if frozen and reading.alphabet not in (None, "bits"):
            from offcoder.analysis.frozen import SavedReading

            alphabet = find_alphabet(reading.alphabet)
            self._saved = SavedReading(reading.contents(train), alphabet, reading.alphabet_size)
        elif self.training is not None and not len(self.training.symbols):
            raise InputError("there is nothing to train on: the training text has no symbol")

    @cached_property
    def training(self) -> Split | None:
        return None if self._train is None else self.reading.split(self._train)

    @cached_property
    def _known_side(self) -> Side:
        return self.training.side(None) if self.training else Side()

    def text(self, data: Any, split: Split | None = None) -> Text:
        """`split` is that of `data`, if the caller has it."""
        if text := self._as_saved(data):
            return text
        split = split or self.reading.split(data)
        text, size = self._joined(split), self._size_of(data)
        return text._replace(size=size, side_bytes=self._side_bytes(split) if size else 0)

    def without_size(self, data: Any, split: Split | None = None) -> Text:
        """This saves coding the side information."""
        return self._as_saved(data) or self._joined(split or self.reading.split(data))

    def _as_saved(self, data: Any) -> Text | None:
        """As `score` reads it, if the model is frozen and the text has a symbol."""
        if (saved := self._saved) is None:
            return None
        symbols = saved.symbols(contents := self.reading.contents(data))
        if len(symbols) <= (saved.end is not None):
            return None
        side_bytes = saved.side_bits(contents) / 8
        return Text(
            symbols,
            saved.d,
            size=len(contents),
            side_bytes=side_bytes,
            line_end=saved.end,
            train=saved.train,
            frozen=True,
            has_extra_end=saved.adds_end,
        )

    def _joined(self, split: Split) -> Text:
        """In one alphabet with the training text: of all the symbols that either has."""
        alphabet, train = self.reading.alphabet, self.training
        line_end = None if alphabet is None else find_alphabet(alphabet).line_end
        if train is not None and (split.vocabulary is not None or train.vocabulary is not None):
            split, train = _in_one_vocabulary(split, train)
        needed = max(split.d, train.d if train else 0)
        if (d := self.reading.size_or(needed)) < needed:
            raise SettingsError(f"there are {needed:,} different tokens, more than alphabet_size")
        earlier = None if train is None else train.symbols
        return Text(split.symbols, d, line_end=line_end, train=earlier, frozen=self._frozen)

    def _size_of(self, data: Any) -> int | None:
        """In bytes, if `data` are bytes."""
        if self.reading.alphabet is None and not isinstance(data, bytes | bytearray | memoryview):
            return None
        return size_of(data)

    def _side_bytes(self, split: Split) -> int:
        side = split.side(self.training)
        return size_given(side, self._known_side) if self.training else len(side.written(SIDE_TEXT))


def size_of(data: Any) -> int:
    return len(
        data.encode("utf-8", "surrogateescape") if isinstance(data, str) else byte_view(data)
    )


def _holds_bytes(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype == np.uint8
    return is_bytes(data) and memoryview(data).format == "B"


def is_bytes(data: Any) -> bool:
    """An array of other integers than `uint8`, of booleans or of strings holds symbols."""
    if isinstance(data, np.ndarray):
        return data.dtype.kind not in "OSTUbiu" or data.dtype == np.uint8
    try:
        memoryview(data)
    except TypeError:
        return False
    return True


def are_tokens(data: Any) -> bool:
    """Numbers are symbols already."""
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "OSTU" and data.ndim == 1 and are_tokens(data.tolist())
    if isinstance(data, bytes | bytearray | memoryview) or not isinstance(data, Sequence):
        return False
    return not all(issubclass(kind, Number | np.bool_) for kind in set(map(type, data)))


def _numbered(tokens: Sequence[Hashable]) -> Split:
    try:
        numbers = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    except TypeError as error:
        raise InputError(f"symbols must be a flat sequence of hashable tokens: {error}") from None
    symbols = np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens))
    return Split(symbols, _checked_size(numbers), vocabulary=list(numbers))


def _checked_size(numbers: dict[Hashable, int]) -> int:
    if len(numbers) > MAX_ALPHABET:
        raise LimitError(f"there are more than {MAX_ALPHABET:,} different tokens")
    return len(numbers) or 1


def _in_one_vocabulary(split: Split, train: Split) -> tuple[Split, Split]:
    numbers: dict[Hashable, int] = {}
    symbols = []
    for part in train, split:
        if part.vocabulary is None and len(part.symbols):
            raise InputError("give tokens for both the text and its training, or numbers for both")
        renumbered = [numbers.setdefault(token, len(numbers)) for token in part.vocabulary or ()]
        symbols.append(np.array(renumbered, np.int32).take(part.symbols))
    return Split(symbols[1], _checked_size(numbers)), Split(symbols[0], _checked_size(numbers))
