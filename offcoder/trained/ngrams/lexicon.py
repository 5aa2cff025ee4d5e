"""A text as the symbols of a trained model, and what else a code for it must say.

With V words, the symbols are those, then `<unk>`, then `</s>` where the alphabet has tokens, and
last `<s>`, which is never predicted. The rest of a text is its gaps and the spelling of its unseen
words. A gap is one of the usual ones or is spelt out too, given the characters on its two sides.
"""

import string
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.base import Alphabet
from offcoder.alphabets.pieces import GAP, LONGEST_CHARACTER, next_piece
from offcoder.alphabets.vocabulary import ABSENT, Vocabulary, number_of
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.memory import Record, record, record_type

GAP_KINDS = 16
"""The empty gap, up to 14 other usual ones, and one for all the rest."""
UNUSUAL = GAP_KINDS - 1
CLASSES = [string.ascii_lowercase, string.ascii_uppercase, string.digits, ".?!", ",;:", "([{<"]
CLASSES += [")]}>", '"', "'", "-", "/_", "=+*&|"]
OTHER, WIDE, EDGE, LINE, SIDES = range(len(CLASSES), len(CLASSES) + 5)
"""What else can stand beside a gap: also an end of the text, and on its left a line's end."""
SIDE_OF = np.array(
    [
        next(
            (i for i, own in enumerate(CLASSES) if chr(byte) in own), WIDE if byte > 127 else OTHER
        )
        for byte in range(256)
    ],
    np.uint8,
)
MOST_FOR_A_TOKEN = 4
"""Symbols, for a token and the gap before it."""
CURSOR = record_type(
    **dict.fromkeys(
        ["position", "text", "left", "has_started", "symbols", "gaps", "spelt"], np.int64
    )
)
"""The last three count what is in a `Window`."""


class Lexicon(NamedTuple):
    words: Vocabulary
    usual_gaps: Vocabulary
    kinds: np.ndarray
    has_gaps: bool
    has_lines: bool
    unknown: int
    opening: int
    """The symbols `<unk>` and `<s>`. With gaps, `</s>` lies between them."""


def lexicon_of(alphabet: Alphabet, words: Vocabulary, usual_gaps: Vocabulary) -> Lexicon:
    """A fixed alphabet has all its symbols as words, and so no `<unk>`."""
    unknown, has_lines = int(words.usage["words"]), alphabet.line_end is not None
    opening = unknown + (not alphabet.fixed) + alphabet.has_gaps
    kinds = alphabet.kinds(b"")
    return Lexicon(words, usual_gaps, kinds, alphabet.has_gaps, has_lines, unknown, opening)


class Window(NamedTuple):
    """What `read` has found. Each array has a twin with the number of the text."""

    cursor: Record
    symbols: np.ndarray
    symbol_texts: np.ndarray
    gaps: np.ndarray
    """As `(left * SIDES + right) * GAP_KINDS + kind`."""
    gap_texts: np.ndarray
    spelt: np.ndarray
    """Where each starts and stops."""
    spelt_texts: np.ndarray


def new_window(room: int) -> Window:
    symbols, symbol_texts, gaps, gap_texts = np.zeros((4, room), np.int32)
    spelt, spelt_texts = np.zeros((2 * room, 2), np.int64), np.zeros(2 * room, np.int32)
    return Window(record(CURSOR), symbols, symbol_texts, gaps, gap_texts, spelt, spelt_texts)


@inline
def _put_symbol(out: Window, symbol: int) -> None:
    i = uint64(out.cursor.symbols)
    out.symbols[i], out.symbol_texts[i] = symbol, out.cursor.text
    out.cursor.symbols += 1


@inline
def _put_spelt(out: Window, start: int, stop: int) -> None:
    i = out.cursor.spelt
    out.spelt[i, 0], out.spelt[i, 1], out.spelt_texts[i] = start, stop, out.cursor.text
    out.cursor.spelt += 1


@inline
def _put_gap(lexicon: Lexicon, data: np.ndarray, stop: int, right: int, out: Window) -> None:
    cursor = out.cursor
    start, is_usual = cursor.position, stop == cursor.position + 1 and data[cursor.position] == 32
    if lexicon.has_lines and cursor.left != EDGE and right != EDGE and not is_usual:
        for i in range(start, stop):
            if data[i] == 10 or data[i] == 13:
                _put_symbol(out, lexicon.unknown + 1)
                _put_symbol(out, lexicon.opening)
                cursor.left = LINE
                break
    kind = (
        stop - start
        if is_usual or start == stop
        else number_of(lexicon.usual_gaps, data, start, stop)
    )
    if kind == ABSENT:
        kind = UNUSUAL
        _put_spelt(out, start, stop)
    i = uint64(cursor.gaps)
    out.gaps[i], out.gap_texts[i] = (cursor.left * SIDES + right) * GAP_KINDS + kind, cursor.text
    cursor.gaps += 1


@kernel
def read(lexicon: Lexicon, data: np.ndarray, ends: np.ndarray, goes_on: bool, out: Window) -> bool:
    """Read on in the texts that stop at `ends`. True if `out` has filled before they ended.

    If the last text `goes_on`, a token that may not be whole is left, with the gap before it.
    """
    cursor = out.cursor
    while cursor.text < len(ends):
        if cursor.symbols + MOST_FOR_A_TOKEN > len(out.symbols):
            return True
        start = stop = cursor.position
        end = ends[uint64(cursor.text)]
        while stop == start < end:
            kind, stop = next_piece(lexicon.kinds, data, start, end)
            start = stop if lexicon.has_gaps and kind == GAP else start
        if goes_on and cursor.text == len(ends) - 1 and stop + LONGEST_CHARACTER > end:
            break
        if not cursor.has_started:
            _put_symbol(out, lexicon.opening)
            cursor.has_started, cursor.left = 1, EDGE
        if lexicon.has_gaps:
            right = int64(SIDE_OF[uint64(data[uint64(start)])]) if start < end else EDGE
            _put_gap(lexicon, data, start, right, out)
        if start < end:
            number = number_of(lexicon.words, data, start, stop)
            _put_symbol(out, lexicon.unknown if number == ABSENT else number)
            if number == ABSENT:
                _put_spelt(out, start, stop)
            cursor.left = SIDE_OF[uint64(data[uint64(stop - 1)])]
        else:
            if lexicon.has_gaps:
                _put_symbol(out, lexicon.unknown + 1)
            cursor.text, cursor.has_started = cursor.text + 1, 0
        cursor.position = stop
    return False


class Reader:
    """Reads one batch after another, and gives a window's symbols and gaps at a time."""

    def __init__(self, lexicon: Lexicon, alphabet: Alphabet) -> None:
        self._lexicon: Any = Packed(lexicon)
        self._alphabet, self._window = alphabet, new_window(1 << 16)

    @property
    def taken(self) -> int:
        """Of the latest batch's bytes."""
        return int(self._window.cursor["position"])

    def windows(
        self, data: bytes, ends: Iterable[int], goes_on: bool = False
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        self._alphabet.kinds(data)
        out, is_full = self._window, True
        out.cursor["position"] = out.cursor["text"] = 0
        text, ends = np.frombuffer(data, np.uint8), np.asarray(ends, np.int64)
        while is_full:
            out.cursor["symbols"] = out.cursor["gaps"] = out.cursor["spelt"] = 0
            is_full = read(self._lexicon, text, ends, goes_on, out)
            yield out.symbols[: out.cursor["symbols"]].copy(), out.gaps[: out.cursor["gaps"]]

    def symbols(self, data: bytes) -> np.ndarray:
        """Of one whole text."""
        return np.concatenate([symbols for symbols, _ in self.windows(data, [len(data)])])
