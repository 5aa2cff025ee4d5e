"""The `tokens` alphabet. The gaps between tokens are side information."""

import numpy as np

from offcoder import varint
from offcoder.alphabets import characters
from offcoder.alphabets.base import Joiner, Side, Spans, Split, TextCoder, WithVocabulary, unknown
from offcoder.alphabets.gaps import read_gaps, write_gaps
from offcoder.alphabets.pieces import AFTER_GAP, AFTER_WORD, BETWEEN_LISTS, cut, join, spans_of
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import DamagedError
from offcoder.kernels.jit import kernel, uint64
from offcoder.spec import choice
from offcoder.varint import Read

KINDS = {"words": characters.kind_in_words, "space": characters.kind_between_spaces}
LINE_END = 0
"""With `split=space`, the token of no bytes that comes straight after the last of each line."""


@kernel
def _separate(
    numbers: np.ndarray, first_gap: int, ends_line: np.ndarray, tokens: np.ndarray, gaps: np.ndarray
) -> int:
    """Fill in the tokens and the gap before each, and after the last. Return their number.

    Gap 0 is the empty one. `ends_line` is empty unless line ends are tokens.
    """
    count, has_ends = 0, len(ends_line) > 0
    for number in numbers:
        if number < first_gap:
            tokens[uint64(count)], count = number + has_ends, count + 1
            continue
        if has_ends and count and ends_line[number - first_gap]:
            tokens[uint64(count)], count = LINE_END, count + 1
        gaps[uint64(count)] = number - first_gap + 1
    if has_ends and count and tokens[count - 1] != LINE_END:
        tokens[count], gaps[count + 1], gaps[count] = LINE_END, gaps[count], 0
        count += 1
    return count


def _interleaved(tokens: np.ndarray, gaps: np.ndarray, d: int) -> np.ndarray:
    numbers = np.empty(len(tokens) + len(gaps), np.int32)
    numbers[1::2], numbers[::2] = tokens, gaps[: len(tokens) + 1] + d
    return numbers


class Tokens(WithVocabulary):
    """Words, and each other visible character; or with split=space, as KenLM reads them"""

    name, largest, memory_per_byte, reads_utf8 = "tokens", MAX_ALPHABET, 32, True
    symbols_per_byte, has_gaps = 2, True

    def __init__(self, split: str = "words") -> None:
        self._split = choice("split", split, KINDS)
        self.line_end = LINE_END if self._split == "space" else None
        self._first_tokens = [] if self.line_end is None else [b""]

    @property
    def full_spec(self) -> str:
        return f"tokens:split={self._split}"

    def kinds(self, data: bytes) -> np.ndarray:
        return characters.kinds_by(KINDS[self._split]).covering(data)

    def split(self, data: bytes) -> Split:
        numbers, pieces, first_gap = cut(data, self.kinds(data))
        words, blanks = pieces[:first_gap], pieces[first_gap:]
        ends_line = [b"\n" in gap or b"\r" in gap for gap in [*blanks, b""] if self._first_tokens]
        tokens, gaps = np.zeros((2, len(numbers) + 2), np.int32)
        count = _separate(numbers, len(words), np.array(ends_line, np.bool_), tokens, gaps)
        tokens, gaps, vocabulary = tokens[:count], gaps[: count + 1], self._first_tokens + words

        def side(known: Split | None) -> Side:
            old = known.gaps if known else ()
            numbers = {gap: i for i, gap in enumerate(dict.fromkeys([b"", *old, *blanks]))}
            renumbered = np.array([numbers[gap] for gap in [b"", *blanks]], np.int32).take(gaps)
            new_words, new_gaps = unknown(words, known), list(numbers)[1 + len(old) :]
            lists = AFTER_WORD.join(new_words) + BETWEEN_LISTS + AFTER_GAP.join(new_gaps)
            sequence = write_gaps(renumbered, len(numbers), tokens, vocabulary)
            return Side(varint.encode(count), [lists, sequence])

        def spans() -> Spans:
            numbers = _interleaved(tokens, gaps, len(vocabulary))
            starts, lengths = spans_of(numbers, [*vocabulary, b"", *blanks])
            return starts[1::2], lengths[1::2]

        return Split(tokens, len(vocabulary) or 1, side, vocabulary, spans, blanks)

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        count = varint.decode(read)
        words, _, blanks = coder.read(read, 2 * length + 1).partition(BETWEEN_LISTS)
        vocabulary = self._first_tokens + _parts(words, AFTER_WORD)
        gap_list = [b"", *_parts(blanks, AFTER_GAP)]
        is_possible = bool(count) <= len(vocabulary) <= min(count + 1, MAX_ALPHABET)
        if not is_possible or count > length + 1 or len(gap_list) > MAX_ALPHABET:
            raise DamagedError("the vocabulary is damaged")
        sequence = coder.read(read, 3 * (count + 1))

        def joined(tokens: np.ndarray) -> bytes:
            gaps = read_gaps(sequence, len(gap_list), tokens, count, vocabulary)
            numbers = _interleaved(
                tokens[: len(gaps) - (len(tokens) == count)], gaps, len(vocabulary)
            )
            return join(numbers, vocabulary + gap_list, length)

        return Joiner(count, len(vocabulary) or 1, joined)


def _parts(joined: bytes, separator: bytes) -> list[bytes]:
    return joined.split(separator, MAX_ALPHABET) if joined else []
