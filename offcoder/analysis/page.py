"""A shaded text as one HTML page, which loads nothing.

The text is there as plain rows, so that a browser can search and select it, and rows come in
groups, which it lays out only when they are near the screen. Each group carries the widths and
the bits of its words. From those `page.js` shades it, and tells a word's bits.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from math import ceil

from offcoder.analysis.shading import SHADES, Passage, Shading, colour, shown
from offcoder.analysis.surprise import Surprise

GROUP_ROWS, GROUP_WORDS = 200, 2000
"""A group ends with the row that reaches either."""
LONGEST_ROW, ROW_SIZE = 8000, 4000
"""In characters. A longer line takes several rows."""
COLUMNS = 110
"""For a guess at the height of a group that has not been laid out."""
TOP = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: where the bits go</title>
<style>
{style}</style></head><body style="--digits: {digits}">
<header>
<h1>{title}</h1>
<p>A model read this text and tried to predict what comes next. The redder a word, the more it
surprised the model, and the more bits it takes to store. {total}</p>
<p>To see a word's bits, point at it or tap it, or move to the text with Tab and use the arrow keys.
<noscript><strong>The shades and the words' bits need JavaScript.</strong></noscript></p>
<details><summary>Which model?</summary><code>{method}</code></details>
</header>
<nav><div id="key" data-step="{step}">Bits a word {key}</div>{way_back}</nav>
<main>
"""
LIST = """<h2 id="list">The most surprising lines</h2>
<p>These are the hardest to predict for their length, even from the rest of the file.
<span class="wide">Surprise is in bits a {unit}.</span> A line's number leads to its place.</p>
<div class="text" tabindex="0" role="group" aria-labelledby="list">
<div class="headings" data-margin="surprise"></div>
"""
TEXT = """<h2 id="all">The text</h2>
<div id="text" class="text" tabindex="0" role="group" aria-labelledby="all">
<div class="headings" data-margin="bits"></div>
"""
END = """</main>
<div id="tip" role="status"></div>
<script>{script}</script>
</body></html>
"""


def page(
    shading: Shading, surprises: list[Surprise], title: str, method: str, size: int
) -> Iterator[str]:
    """`size` is the file's, in bytes."""
    script, bits = _resource("page.js"), shading.bits.sum()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    total = f"Its {size:,} bytes take {bits:,.0f} bits, or {bits / (size or 1):.3f} bits a byte."
    yield TOP.format(
        policy=f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'",
        title=escape(title),
        style=_resource("page.css") + _shades(),
        digits=len(str(shading.line_count)),
        total=total if size else "The file is empty.",
        method=escape(method),
        step=shading.step,
        key="".join(f'<span class="s{i}">{label}</span>' for i, label in enumerate(shading.key())),
        way_back='<a href="#list">Back to the list</a>' if surprises else "",
    )
    if surprises:
        yield LIST.format(unit="byte" if shading.symbol_edges[-1] == size else "symbol")
        yield from (_listed(shading, surprise) for surprise in surprises)
        yield "</div>\n"
    yield TEXT
    for rows in _grouped(shading.passages(shading.cuts(LONGEST_ROW, ROW_SIZE))):
        yield _group(shading, rows, "".join(_numbered(shading, row) for row in rows))
    yield "</div>\n"
    yield END.format(script=script)


def _resource(name: str) -> str:
    return files("offcoder.analysis").joinpath(name).read_text("utf-8")


def _shades() -> str:
    def rules(on_dark: bool) -> str:
        return "".join(
            f"{selector} {{ background-color: rgb{colour(shade, on_dark)} }}\n"
            for shade in range(SHADES)
            for selector in (f".s{shade}", f"::highlight(s{shade})")
        )

    return f"{rules(False)}@media screen and (prefers-color-scheme: dark) {{\n{rules(True)}}}\n"


def _grouped(rows: Iterable[Passage]) -> Iterator[list[Passage]]:
    group: list[Passage] = []
    for row in rows:
        group.append(row)
        if len(group) == GROUP_ROWS or row.words.stop - group[0].words.start >= GROUP_WORDS:
            yield group
            group = []
    if group:
        yield group


def _group(shading: Shading, rows: list[Passage], html: str) -> str:
    words = slice(rows[0].words.start, rows[-1].words.stop)
    numbers = {
        "widths": shading.widths[words].tolist(),
        "tenths": (shading.rounded_bits[words] * 10).round().tolist(),
        "escapes": shading.escapes(words),
    }
    # JSON has no infinity, but JavaScript reads too large a number as that.
    data = json.dumps(numbers, separators=(",", ":")).replace(".0", "").replace("Infinity", "1e999")
    height = sum(ceil(len(shading.text(row.words)) / COLUMNS) for row in rows)
    return (
        f'<div class="group" style="--rows: {height}" data-first="{words.start}" '
        f"data-words='{data}'>{html}</div>\n"
    )


def _row(shading: Shading, row: Passage, attributes: str) -> str:
    text = shown(shading.text(row.words))
    direction = "" if text.isascii() else ' dir="auto"'
    # A parser would turn a bare carriage return into a line feed.
    text = escape(text, quote=False).replace("\r", "&#13;")
    return f"<div {attributes}{direction}>{text}</div>"


def _numbered(shading: Shading, row: Passage) -> str:
    number = f'id="line-{row.line}" data-line="{row.line}" ' if row.starts_line else ""
    return _row(shading, row, f'{number}data-margin="{row.bits:,.0f}"')


def _listed(shading: Shading, surprise: Surprise) -> str:
    row = surprise.passage
    margin = f'data-margin="{surprise.bits_per_symbol:.2f}"'
    text = _group(shading, [row], _row(shading, row, margin))
    word = "" if row.starts_line else f' data-word="{row.words.start}"'
    return f'<div class="listed"><a href="#line-{row.line}"{word}>{row.line}</a>{text}</div>\n'
