"""What is measured: symbols from bytes, tokens or numbers, and those to train on first."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.base import Alphabet, Split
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
            alphabet = find_alphabet(self.alphabet)
            if alphabet.fixed and self.alphabet_size not in (None, alphabet.largest):
                raise SettingsError(f"the alphabet {alphabet.name} has no other alphabet_size")
            return alphabet.split(self._utf8(data, alphabet))
        if self.encoding is not None:
            raise SettingsError("an encoding goes with an alphabet, such as tokens")
        if isinstance(data, str):
            raise InputError("a str needs an alphabet, such as tokens or chars; or split it first")
        data = data if isinstance(data, Sequence | np.ndarray | memoryview) else list(data)
        if are_tokens(data):
            return _numbered(data.tolist() if isinstance(data, np.ndarray) else data)
        symbols = as_symbols(data, self._size(MAX_ALPHABET))
        return Split(
            symbols, self._size(256 if _holds_bytes(data) else int(symbols.max(initial=0)) + 1)
        )

    def training(self, data: Any) -> Split:
        if not len((split := self.split(data)).symbols):
            raise InputError("there is nothing to train on: the training text has no symbol")
        return split

    def _size(self, default: int) -> int:
        given = default if self.alphabet_size is None else self.alphabet_size
        return whole_number("alphabet_size", given, 1, MAX_ALPHABET)

    def _utf8(self, data: Any, alphabet: Alphabet) -> bytes:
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
        return with_size(*self.both(data, train, frozen), data, self)

    def both(self, data: Any, train: Any, frozen: bool) -> tuple[Text, Split, Split | None]:
        """The text without its size, which takes coding the side information, and the splits."""
        split, earlier = self.split(data), None if train is None else self.training(train)
        return self.joined(split, earlier, frozen, data, train), split, earlier

    def _as_saved(self, split: Split, data: Any, train: Any) -> Text:
        from offcoder.analysis.frozen import frozen_reading

        alphabet, quiet = find_alphabet(self.alphabet), self._replace(if_not_utf8=lambda _: None)
        data, train = quiet._utf8(data, alphabet), quiet._utf8(train, alphabet)
        symbols, d, side_bits, end, learnt = frozen_reading(
            data, train, alphabet, self.alphabet_size
        )
        return Text(
            symbols,
            d,
            len(data),
            side_bits / 8,
            end,
            learnt,
            True,
            len(symbols) > len(split.symbols),
        )

    def joined(
        self, split: Split, train: Split | None, frozen: bool, data: Any, train_data: Any
    ) -> Text:
        """Both in one alphabet: of all the symbols that either has, or frozen, as `score` reads."""
        if frozen and train is None:
            raise SettingsError("a frozen model needs a text to train on")
        if frozen and self.alphabet not in (None, "bits") and len(split.symbols):
            return self._as_saved(split, data, train_data)
        line_end = None if self.alphabet is None else find_alphabet(self.alphabet).line_end
        if train is not None and (split.vocabulary is not None or train.vocabulary is not None):
            split, train = _in_one_vocabulary(split, train)
        needed = max(split.d, train.d if train else 0)
        if (d := self._size(needed)) < needed:
            raise SettingsError(f"there are {needed:,} different tokens, more than alphabet_size")
        earlier = None if train is None else train.symbols
        return Text(split.symbols, d, line_end=line_end, train=earlier, frozen=bool(frozen))


def with_size(text: Text, split: Split, train: Split | None, data: Any, reading: Reading) -> Text:
    """With what bits per byte take, if `data` are bytes."""
    is_listed = reading.alphabet is None and not isinstance(data, bytes | bytearray | memoryview)
    if is_listed or text.size is not None:
        return text
    size = len(
        data.encode("utf-8", "surrogateescape") if isinstance(data, str) else byte_view(data)
    )
    if not size:
        return text._replace(size=0)
    side = split.side(train)
    side_bytes = size_given(side, train.side(None)) if train else len(side.written(SIDE_TEXT))
    return text._replace(size=size, side_bytes=side_bytes)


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
