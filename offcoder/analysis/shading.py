"""A text as lines of words, with the cost of each word and its shade.

A word is a run of letters and digits, a run of spaces, a line's end, or any other character.
It never ends inside a symbol of the model, unless the line does or the word is very long.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offcoder.alphabets.base import Spans

SHADES = 7
LEAST_STEP = 2
"""Bits from one shade to the next. So a text that holds no surprise stays pale."""
DARKEST_QUANTILE = 0.99
LONGEST_WORD = 64
NEAR_WORDS = 16
"""A long line is cut after a space, if there is one within so many words."""
CONTROLS = re.compile(r"([\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e])")
"""What would move a cursor, or disguise a text by overriding the direction of its letters."""
OTHER, LETTER, MARK, APOSTROPHE, SPACE, LINE_END = range(6)


class Passage(NamedTuple):
    """A line, or a part of a long one."""

    line: int
    """Counted from 1."""
    words: slice
    bits: float
    starts_line: bool
    ends_line: bool


def shown(text: str) -> str:
    """With control characters and bytes that are not UTF-8 spelt out."""
    text = text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _width(text: str) -> int:
    """The length of what is shown, as JavaScript counts it."""
    return len(shown(text).encode("utf-16-le")) // 2


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character in "\r\n":
        return LINE_END
    if character in "'’":
        return APOSTROPHE
    if character == "\t" or category == "Zs":
        return SPACE
    if category in ("Mn", "Mc", "Me", "Cf"):
        return MARK
    # Chinese and Japanese have no spaces to find their words by. Korean has.
    is_wide = unicodedata.east_asian_width(character) == "W" and not "가" <= character <= "힣"
    return LETTER if (character.isalnum() or character == "_") and not is_wide else OTHER


def _looked_up(characters: np.ndarray) -> np.ndarray:
    """The kind of each character, its bytes in the file, and its width."""
    counts = np.bincount(characters)
    table = np.zeros((3, len(counts)), np.uint8)
    for code in np.flatnonzero(counts).tolist():
        size = len((character := chr(code)).encode("utf-8", "surrogateescape"))
        table[:, code] = _kind(character), size, _width(character)
    return table[:, characters]


def _word_edges(kinds: np.ndarray) -> np.ndarray:
    """Whether a word starts at each character, and a last True for the end of the text."""
    is_letter = (kinds == LETTER) | (kinds == MARK)
    is_letter[1:-1] |= (kinds[1:-1] == APOSTROPHE) & is_letter[:-2] & is_letter[2:]
    continues = (is_letter[:-1] & is_letter[1:]) | (kinds[1:] == MARK)
    continues |= (kinds[:-1] == kinds[1:]) & (kinds[1:] >= SPACE)
    is_edge = np.ones(len(kinds) + 1, np.bool_)
    is_edge[1:-1] = ~continues
    return is_edge


class Shading:
    """Its arrays have an entry for each word."""

    def __init__(self, data: bytes, spans: Spans, costs: np.ndarray) -> None:
        self._text, self.size = data.decode("utf-8", "surrogateescape"), len(data)
        characters = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), "<u4")
        kinds, sizes, widths = _looked_up(characters)
        offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        starts, lengths = spans
        is_symbol_edge = np.zeros(len(data) + 1, np.bool_)
        is_symbol_edge[starts] = is_symbol_edge[starts + lengths] = True
        is_edge = _word_edges(kinds) & is_symbol_edge[offsets]
        ends = [found.end() for found in re.finditer(r"\r\n?|\n", self._text)]
        line_edges = np.unique([0, *ends, len(self._text)])
        is_edge[line_edges] = True
        edges = np.flatnonzero(is_edge)
        for word in np.flatnonzero(np.diff(edges) > LONGEST_WORD).tolist():
            is_edge[edges[word] : edges[word + 1] - 1 : LONGEST_WORD] = True

        self._edges = np.flatnonzero(is_edge)
        self._line_edges = np.searchsorted(self._edges, line_edges)
        self._is_space = kinds[self._edges[:-1]] >= SPACE
        firsts = np.searchsorted(starts, offsets[self._edges[:-1]])
        self.symbol_edges = np.append(firsts, len(starts))
        """Each word's first symbol, and then the number of symbols."""
        self.widths = np.add.reduceat(widths, self._edges[:-1], dtype=np.int32)
        self.bits = sums(costs, self.symbol_edges)
        self.rounded_bits = self.bits.round(1)
        """The bits as the reader sees them. The shades follow these, so they agree with the key."""
        usual = self.rounded_bits[np.isfinite(self.rounded_bits) & ~self._is_space]
        darkest = np.quantile(usual, DARKEST_QUANTILE) if len(usual) else 0
        self.step = max(round(darkest / (SHADES - 1)), LEAST_STEP)
        self.shades = np.clip(self.rounded_bits / self.step, 0, SHADES - 1).astype(np.uint8)

    @property
    def line_count(self) -> int:
        return len(self._line_edges) - 1

    def text(self, words: slice) -> str:
        return self._text[self._edges[words.start] : self._edges[words.stop]]

    def cuts(self, longest: int, size: int) -> np.ndarray:
        """Edges among the words: of lines, and about every `size` characters in the long ones."""
        offsets, cuts = self._edges[self._line_edges], [self._line_edges]
        after_spaces = np.append(np.flatnonzero(self._is_space) + 1, len(self.bits))
        for line in np.flatnonzero(np.diff(offsets) > longest).tolist():
            start, stop = offsets[line : line + 2]
            even = np.linspace(start, stop, (stop - start) // size + 1, dtype=np.int64)[1:-1]
            words = np.searchsorted(self._edges, even)
            spaced = after_spaces[np.searchsorted(after_spaces, words)]
            cuts.append(np.where(spaced - words < NEAR_WORDS, spaced, words))
        return np.unique(np.concatenate(cuts))

    def passages(self, cuts: np.ndarray | None = None) -> Iterator[Passage]:
        """Between each cut and the next. By default, the lines."""
        cuts = self._line_edges if cuts is None else cuts
        lines = np.searchsorted(self._line_edges, cuts[:-1], "right")
        return map(
            Passage,
            lines.tolist(),
            (slice(*pair) for pair in pairwise(cuts.tolist())),
            sums(self.bits, cuts).tolist(),
            (cuts[:-1] == self._line_edges[lines - 1]).tolist(),
            (cuts[1:] == self._line_edges[lines]).tolist(),
        )

    def shaded(self, words: slice) -> Iterator[tuple[str, int]]:
        """Each span of one shade: its text, and the shade."""
        changes = np.flatnonzero(np.diff(self.shades[words])) + words.start + 1
        for start, stop in pairwise([words.start, *changes.tolist(), words.stop]):
            yield self.text(slice(start, stop)), int(self.shades[start])

    def escapes(self, words: slice) -> list[int]:
        """Where control characters are spelt out in what is shown, counted as `widths` are."""
        widths = [_width(part) for part in CONTROLS.split(self.text(words))]
        return np.cumsum(widths)[:-1:2].tolist()  # type: ignore[no-any-return]

    def key(self) -> list[str]:
        """For each shade, the least bits that have it."""
        return [f"{shade * self.step}+" for shade in range(SHADES)]


def sums(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of the values between each edge and the next, of which there may be none."""
    totals, has_any = np.zeros(len(edges) - 1), edges[:-1] < edges[1:]
    totals[has_any] = np.add.reduceat(values[edges[0] : edges[-1]], edges[:-1][has_any] - edges[0])
    return totals


def colour(shade: int, on_dark: bool = False) -> tuple[int, int, int]:
    """From the background to a red on which the text is still easy to read."""
    part = shade / (SHADES - 1)
    if on_dark:
        return round(22 + 178 * part), round(22 + 18 * part), round(24 + 6 * part)
    return 255, round(255 - 150 * part), round(255 - 185 * part**0.6)
