"""A shaded text as one HTML page, which loads nothing and spans nothing."""

from collections.abc import Iterable, Iterator
from html import escape

from offcoder.analysis.shading import SHADES, Line, Shading, Span, colour

MOST_SEPARATE_SYMBOLS = 200_000
"""Past this, neighbours of one shade share a tooltip, which keeps the page light enough to open."""
HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #111; background: #fff; margin: 2em auto;
  max-width: 72em; padding: 0 1em; overflow-wrap: anywhere }}
h1 {{ font-size: 1.4em }} h2 {{ font-size: 1.1em; margin-top: 1.6em }}
.line {{ display: flex; font: 13px/1.6 ui-monospace, monospace; content-visibility: auto;
  contain-intrinsic-size: auto 1.6em }}
.line > a, .line > small {{ flex: none; width: 7ch; margin-right: 2ch; text-align: right;
  font: inherit; color: #666; user-select: none }}
.line > div, .legend {{ white-space: pre-wrap; min-width: 0 }}
.line span:hover, .line:target {{ outline: 1px solid #111; outline-offset: -1px }}
{shades}
</style></head><body>
<h1>{title}</h1>
<p>{summary}</p>
<p class="legend">Bits: {legend}  Point at the text for its cost.</p>
"""
HEADINGS = '<div class="line"><small>line</small><small>bits</small></div>\n'


def _spans(spans: Iterable[Span]) -> str:
    return "".join(
        f'<span class="s{span.shade}" title="{span.bits:.1f} bits">{escape(span.text)}</span>'
        if span.bits or span.text.strip()
        else span.text
        for span in spans
    )


def _line(line: Line, is_target: bool) -> str:
    target = f' id="line-{line.number}"' if is_target else ""
    return (
        f'<div class="line"{target}><a href="#line-{line.number}">{line.number}</a>'
        f"<small>{line.bits:,.0f}</small><div>{_spans(line.spans)}</div></div>\n"
    )


def page(shading: Shading, title: str, summary: str) -> Iterator[str]:
    shades = "\n".join(f".s{shade} {{ background: rgb{colour(shade)} }}" for shade in range(SHADES))
    texts = {"title": escape(title), "summary": escape(summary)}
    yield HEAD.format(shades=shades, legend=_spans(shading.legend()), **texts)
    merged = len(shading.costs) > MOST_SEPARATE_SYMBOLS
    yield f"<h2>The dearest lines</h2>\n{HEADINGS}"
    yield from (_line(line, is_target=False) for line in shading.dearest(merged))
    yield f"<h2>The text</h2>\n{HEADINGS}"
    yield from (_line(line, is_target=True) for line in shading.lines(merged))
    yield "</body></html>\n"
