"""A text with the cost of each part of it: lines of shaded spans."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offcoder.alphabets.base import Spans

SHADES = 7
MOST_DEAREST = 10
HIDDEN = re.compile(r"[\0-\x08\n-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
"""What would move a cursor or reorder a line."""


class Span(NamedTuple):
    text: str
    """Safe to show: control characters and bytes that are not UTF-8 are spelt out."""
    bits: float
    shade: int


class Line(NamedTuple):
    number: int
    bits: float
    spans: list[Span]


def _shown(part: bytes) -> str:
    text = part.decode("utf-8", "backslashreplace")
    return HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


class Shading:
    def __init__(self, text: bytes, spans: Spans, costs: np.ndarray) -> None:
        self._text, self.costs = text, costs
        codes = np.frombuffer(text + b"\0", np.uint8)
        ends = [found.end() for found in re.finditer(rb"\r\n?|\n", text)]
        self._line_starts = np.unique([0, *ends, len(text)])
        # A unit is a symbol or a gap. Symbols within a character are one, and so is a line's end.
        starts, lengths = spans
        is_edge = np.zeros(len(codes), np.bool_)
        is_edge[starts] = is_edge[starts + lengths] = True
        is_edge[1:] &= ((codes[1:] & 0xC0) != 0x80) | (codes[:-1] < 128)
        is_edge[1:] &= (codes[:-1] != ord("\r")) | (codes[1:] != ord("\n"))
        is_edge[self._line_starts] = True
        self._edges = np.flatnonzero(is_edge)
        units = np.searchsorted(self._edges, np.minimum(starts, len(text) - 1), "right") - 1
        self._bits = np.bincount(units, costs, len(self._edges) - 1)
        self._firsts = np.searchsorted(self._edges, self._line_starts)
        self._line_bits = np.add.reduceat(self._bits, self._firsts[:-1])
        paid = self._bits[np.isfinite(self._bits) & (self._bits > 0)]
        self.step = float(f"{(paid.mean() if len(paid) else 1) / 2:.1g}")
        """The bits from one shade to the next. The darkest starts at about three times the mean."""
        self._shades = np.minimum(self._bits / self.step, SHADES - 1).astype(np.int64)

    def _line(self, index: int, merged: bool) -> Line:
        first, stop = self._firsts[index : index + 2]
        units = np.arange(first, stop)
        if merged:
            units = units[np.diff(self._shades[first:stop], prepend=-1) != 0]
        bits = np.add.reduceat(self._bits[first:stop], units - first).tolist()
        parts = [self._text[a:b] for a, b in pairwise(self._edges[[*units, stop]].tolist())]
        if (bare := parts[-1].rstrip(b"\r\n")) != parts[-1]:
            parts[-1] = bare + b" "
        spans = list(map(Span, map(_shown, parts), bits, self._shades[units].tolist()))
        return Line(index + 1, float(self._line_bits[index]), spans)

    def lines(self, merged: bool) -> Iterator[Line]:
        """With `merged`, neighbours of one shade are one span."""
        return (self._line(index, merged) for index in range(len(self._line_bits)))

    def plain_lines(self) -> Iterator[Line]:
        """Each as one span without a shade."""
        spans = zip(pairwise(self._line_starts.tolist()), self._line_bits.tolist(), strict=True)
        for number, ((start, stop), bits) in enumerate(spans, 1):
            yield Line(
                number, bits, [Span(_shown(self._text[start:stop].rstrip(b"\r\n")), bits, 0)]
            )

    def dearest(self, merged: bool) -> list[Line]:
        order = np.argsort(-self._line_bits, kind="stable")[:MOST_DEAREST]
        return [self._line(index, merged) for index in order.tolist()]

    def legend(self) -> list[Span]:
        labels = [f" {shade * self.step:g}+ " for shade in range(SHADES)]
        return [Span(label, shade * self.step, shade) for shade, label in enumerate(labels)]


def colour(shade: int) -> tuple[int, int, int]:
    """From white to a red on which black is still easy to read."""
    part = shade / (SHADES - 1)
    return 255, round(255 - 150 * part), round(255 - 185 * part**0.6)
