"""Cutting a text into pieces and numbering them, and putting pieces together again."""

from collections.abc import Sequence

import numpy as np

from offcoder.alphabets.base import Spans
from offcoder.alphabets.vocabulary import ABSENT, Vocabulary, add, enlarged, vocabulary_of, words_of
from offcoder.errors import DamagedError
from offcoder.kernels.jit import inline, int64, kernel, outlined, uint64
from offcoder.kernels.memory import Record, grown, record, record_type

GAP, LETTER, ALONE = range(3)
"""The kinds of character. A piece is a run of one kind, or one character that stands alone."""
ESCAPED = 0xDC00
"""A byte that is not valid UTF-8 is the character of this plus the byte, as in Python."""
LONGEST_CHARACTER = 4
AFTER_WORD, AFTER_GAP, BETWEEN_LISTS = b"\n", b"a", b"\0"
"""A stored vocabulary joins each list by a byte that its pieces cannot hold."""
DONE = record_type(position=np.int64, text=np.int64, pieces=np.int64)


@outlined
def wide_character(data: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """The code of the UTF-8 character at `start`, which is not ASCII, and where it stops."""
    first = int64(data[start])
    length = 2 + (first >= 0xE0) + (first >= 0xF0)
    code, is_valid = first & (0x7F >> length), 0xC2 <= first <= 0xF4 and start + length <= stop
    for i in range(start + 1, min(start + length, stop)):
        code, is_valid = (code << 6) | (data[i] & 0x3F), is_valid and (data[i] & 0xC0) == 0x80
    least = 0x80 if length == 2 else 0x800 if length == 3 else 0x10000
    if is_valid and least <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
        return code, start + length
    return ESCAPED + first, start + 1


@inline
def _character(kinds: np.ndarray, data: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    code, after = int64(data[uint64(start)]), start + 1
    if code > 127 and len(kinds) > 256:
        code, after = wide_character(data, start, stop)
    return int64(kinds[uint64(code)]), after


@inline
def next_piece(kinds: np.ndarray, data: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """Its kind, and where it stops. `kinds` has that of each byte, or of each character."""
    kind, end = _character(kinds, data, start, stop)
    while kind != ALONE and end < stop:
        following, after = _character(kinds, data, end, stop)
        if following != kind:
            break
        end = after
    return kind, end


@kernel
def _number(
    data: np.ndarray,
    ends: np.ndarray,
    margin: int,
    kinds: np.ndarray,
    vocabulary: Vocabulary,
    done: Record,
    numbers: np.ndarray,
    kind_of: np.ndarray,
) -> bool:
    """False if the vocabulary is full."""
    while done.text < len(ends):
        while done.position < ends[done.text]:
            kind, stop = next_piece(kinds, data, done.position, ends[done.text])
            if stop + margin > len(data) and done.text == len(ends) - 1:
                return True
            number = add(vocabulary, data, done.position, stop)
            if number == ABSENT:
                return False
            numbers[uint64(done.pieces)], kind_of[uint64(number)] = number, kind
            done.pieces, done.position = done.pieces + 1, stop
        done.text += 1
    return True


class Numbering:
    """Gives pieces their numbers, in order of first occurrence."""

    def __init__(self) -> None:
        self.vocabulary, self._kinds = vocabulary_of([]), np.zeros(0, np.uint8)

    def numbers(
        self, data: np.ndarray, ends: np.ndarray, kinds: np.ndarray, goes_on: bool = False
    ) -> tuple[np.ndarray, int]:
        """Of the texts that stop at `ends`, and the bytes taken. A last text that `goes_on` keeps
        any piece that may not be whole.
        """
        done, numbers = record(DONE), np.empty(len(data), np.int32)
        margin = LONGEST_CHARACTER * goes_on
        while not _number(data, ends, margin, kinds, self.vocabulary, done, numbers, self._kinds):
            self.vocabulary = enlarged(self.vocabulary, len(data))
            self._kinds = grown(self._kinds, len(self.vocabulary.edges))
        return numbers[: done["pieces"]], int(done["position"])

    @property
    def are_gaps(self) -> np.ndarray:
        return self._kinds[: self.vocabulary.usage["words"]] == GAP  # type: ignore[no-any-return]


def cut(data: bytes, kinds: np.ndarray) -> tuple[np.ndarray, list[bytes], int]:
    """The number of each piece, the different ones sorted with the gaps last, and the first gap."""
    numbering = Numbering()
    numbers, _ = numbering.numbers(np.frombuffer(data, np.uint8), np.array([len(data)]), kinds)
    found, are_gaps = words_of(numbering.vocabulary), numbering.are_gaps
    keys: Sequence[bytes | str] = found
    if len(kinds) > 256 and not data.isascii():
        keys = [piece.decode("utf-8", "surrogateescape") for piece in found]
    order = np.array(sorted(range(len(found)), key=keys.__getitem__), np.int64)
    order = order[np.argsort(are_gaps[order], kind="stable")]
    ranks = np.argsort(order).astype(np.int32)
    return ranks.take(numbers), [found[i] for i in order.tolist()], int((~are_gaps).sum())


def lengths_of(numbers: np.ndarray, pieces: Sequence[bytes]) -> np.ndarray:
    return np.array([len(piece) for piece in pieces], np.int64)[numbers]


def spans_of(numbers: np.ndarray, pieces: Sequence[bytes]) -> Spans:
    lengths = lengths_of(numbers, pieces)
    return lengths.cumsum() - lengths, lengths


@kernel
def _expand(symbols: np.ndarray, letters: np.ndarray, ends: np.ndarray, out: np.ndarray) -> int:
    """Return the bytes written, or -1 if they do not fit."""
    position = 0
    for symbol in symbols:
        if position + ends[symbol + 1] - ends[symbol] > len(out):
            return -1
        for i in range(ends[symbol], ends[symbol + 1]):
            out[position] = letters[i]
            position += 1
    return position


def join(symbols: np.ndarray, vocabulary: Sequence[bytes], longest: int) -> bytes:
    letters = np.frombuffer(b"".join(vocabulary), np.uint8)
    ends, out = np.cumsum([0, *map(len, vocabulary)]), np.empty(longest, np.uint8)
    length = _expand(symbols.astype(np.int32, copy=False), letters, ends, out)
    if length < 0:
        raise DamagedError("the words are longer than their block")
    return out[:length].tobytes()
