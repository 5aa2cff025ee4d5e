"""Tables in Markdown, LaTeX and HTML, a line at a time. A user's text stays text in each."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from offcoder.tables.table import MISSING, Column, Row, Table

Markup = Callable[[Iterable[Row], Sequence[Column], str], Iterator[str]]

MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|$~^&#@{}]|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)
"""With those that start mathematics, a citation, an emoji or a link in common dialects."""
LATEX_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # at the start of a row, these two would belong to the \\ before them
    "*": "{*}",
}
LATEX_LETTERS = "ßæÆœŒøØłŁ"
LATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
LAST_LATIN_LETTER = "\u017e"


def _in_markdown(text: str) -> str:
    escaped = MARKDOWN_SIGNS.sub(r"\\\g<0>", text)
    return re.sub("^ | $", "&#32;", escaped)


def markdown(rows: Iterable[Row], columns: Sequence[Column], title: str) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_in_markdown, cells))} |\n"

    if title:
        yield f"**{_in_markdown(title)}**\n\n"
    yield line(column.title for column in columns)
    yield f"|{'|'.join('--:' if column.number else ':--' for column in columns)}|\n"
    for row in rows:
        yield line(column.cell(row) for column in columns)


def _latex_has(character: str) -> bool:
    """Without a package. Any other character would stop pdfLaTeX."""
    if character.isascii() or character in LATEX_LETTERS:
        return True
    accent = unicodedata.normalize("NFD", character)[1:]
    return character <= LAST_LATIN_LETTER and len(accent) == 1 and accent in LATEX_ACCENTS


def _in_latex(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)
    spelt = "".join(c if _latex_has(c) else ascii(c)[1:-1] for c in composed)
    escaped = "".join(LATEX_SIGNS.get(c, c) for c in spelt)
    return re.sub(r"([-, ])(?=\1)", r"\1{}", escaped)  # pairs of these would merge


def latex(rows: Iterable[Row], columns: Sequence[Column], title: str) -> Iterator[str]:
    """A `tabular` that needs no package."""

    def cell(column: Column, row: Row) -> str:
        text = column.cell(row)
        if text == MISSING and (column.number or row[column.key] is None):
            return "--"
        if column.number:
            return text.replace("-", "$-$").replace("inf", r"$\infty$")
        return _in_latex(text)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + " \\\\\n"

    yield f"\\begin{{tabular}}{{{''.join('r' if column.number else 'l' for column in columns)}}}\n"
    if title:
        yield line([f"\\multicolumn{{{len(columns)}}}{{l}}{{{_in_latex(title)}}}"])
    yield "\\hline\n" + line(_in_latex(column.title) for column in columns) + "\\hline\n"
    for row in rows:
        yield line(cell(column, row) for column in columns)
    yield "\\hline\n\\end{tabular}\n"


def html(rows: Iterable[Row], columns: Sequence[Column], title: str) -> Iterator[str]:
    def line(tag: str, cells: Iterable[str]) -> str:
        starts = (f"<{tag}>" if c.number else f'<{tag} style="text-align:left">' for c in columns)
        pairs = zip(starts, cells, strict=True)
        return f"<tr>{''.join(f'{start}{escape(cell)}</{tag}>' for start, cell in pairs)}</tr>\n"

    # The classes keep a notebook from reading $x$ as mathematics.
    yield '<table class="tex2jax_ignore mathjax_ignore" style="text-align:right">\n'
    if title:
        yield f'<caption style="caption-side:top;text-align:left">{escape(title)}</caption>\n'
    yield f"<thead>{line('th', (column.title for column in columns))}</thead>\n<tbody>\n"
    for row in rows:
        yield line("td", (column.cell(row) for column in columns))
    yield "</tbody>\n</table>\n"


def written(table: Table, markup: Markup) -> str:
    rows, columns, _, title = table.under_one_title()
    return "".join(markup(rows, columns, title)) if rows else ""
