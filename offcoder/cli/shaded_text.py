"""What `explain` prints: a text shaded by its cost, and its most surprising lines."""

import functools
import os
from collections.abc import Iterator

import click

from offcoder.analysis.shading import Passage, Shading, colour, shown
from offcoder.analysis.surprise import Surprise
from offcoder.cli import console, outputs


def report(
    shading: Shading, surprises: list[Surprise], summary: str, with_text: bool
) -> Iterator[str]:
    wanted = console.is_terminal(outputs.STDOUT) or os.environ.get("FORCE_COLOR")
    has_colour = wanted and not os.environ.get("NO_COLOR")

    def text_of(passage: Passage) -> str:
        if has_colour:
            text = "".join(_shaded(shown(part), at) for part, at in shading.shaded(passage.words))
        else:
            text = shown(shading.text(passage.words))
        # A line's end is shaded as a space.
        text = text.replace("\r\n", " ").replace("\r", " ").replace("\n", " ")
        return f"{'' if passage.starts_line else '...'}{text}{'' if passage.ends_line else '...'}"

    def row(passage: Passage, more: str = "") -> str:
        return f"{passage.line:6} {passage.bits:6,.0f}{more}  {text_of(passage)}".rstrip() + "\n"

    headings = f"{'line':>6} {'bits':>6}"
    if with_text:
        yield f"{headings}\n"
        yield from map(row, shading.passages())
        yield "\n"
    if surprises:
        yield f"The most surprising lines\n{headings} surprise\n"
        yield from (row(passage, f" {rate:8.2f}") for passage, rate in surprises)
        yield "\n"
    if has_colour:
        key = (_shaded(f" {label} ", shade) for shade, label in enumerate(shading.key()))
        yield f"Bits a word: {''.join(key)}\n"
    yield f"{summary}\n"


def _shaded(text: str, shade: int) -> str:
    return click.style(text, fg=16, bg=_terminal_colour(shade)) if shade else text


@functools.cache
def _terminal_colour(shade: int) -> int:
    """The nearest of the 216 colours that every terminal has."""
    red, green, blue = (round(max(part - 55, 0) / 40) for part in colour(shade))
    return 16 + 36 * red + 6 * green + blue
