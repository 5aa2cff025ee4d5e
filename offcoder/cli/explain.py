"""`offcoder explain`"""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from offcoder.cli import console, options, outputs, reports

if TYPE_CHECKING:
    from offcoder.analysis.shading import Line, Shading, Span

PIECES_AT_ONCE = 4096


@click.command()
@click.argument("file", type=click.Path(readable=False))
@options.spec("-m", "model", "Default: mixing; with -e, -x or -a, order:k=0.")
@options.spec("-e", "estimator", "Default: the model's own.")
@options.spec("-x", "conversion", "Default: n1.")
@options.alphabet
@options.training
@click.option(
    "--html", metavar="OUT", type=click.Path(readable=False, path_type=Path), help="Write a page."
)
@options.table
@options.common
def explain(
    file: str,
    model: str | None,
    estimator: str | None,
    conversion: str | None,
    alphabet: str | None,
    train: str | None,
    frozen: bool,
    encoding: str | None,
    alphabet_size: int | None,
    html: Path | None,
    form: str,
) -> int:
    """Show where the bits go: FILE shaded by its cost, and its dearest lines.

    JSON and CSV have a row for each symbol: its start and length in bytes, and its bits.
    """
    import numpy as np

    from offcoder.alphabets.encodings import as_utf8, original_offsets
    from offcoder.analysis.page import page
    from offcoder.analysis.shading import Shading
    from offcoder.analysis.trials import trial_of_codec
    from offcoder.cli.texts import Texts, read
    from offcoder.codecs.resolving import resolve
    from offcoder.coder.interval import MEASURE
    from offcoder.coder.stream import Stream

    reports.check_plot(html, [file, *([train] if train else [])])
    codec = resolve(None, model, estimator, conversion, alphabet)
    texts = Texts(alphabet, train, frozen, encoding, alphabet_size)

    def explain_file(name: str) -> None:
        text, split = texts.of(data := read(name))
        with console.progress_bar(console.shown(name)):
            trial = trial_of_codec(text, codec, Stream(MEASURE))
            costs = trial.costs_in_text()
        starts, lengths = (
            split.spans() if split.spans else (np.arange(len(costs)), np.ones(len(costs), int))
        )
        summary = ", ".join(filter(None, trial.names))
        summary += f": {costs.sum():,.0f} bits in {len(costs):,} symbols"
        summary += f", {costs.mean():.3f} for each" if len(costs) else ""
        if html or form == "table":
            shading = Shading(as_utf8(data, encoding or "utf-8"), (starts, lengths), costs)
        if html:
            with outputs.output(
                html, None, force=True, private=outputs.are_private([name])
            ) as write:
                _write(page(shading, console.shown(name), summary), write, "utf-8")
        if form != "table":
            if encoding:
                offsets = original_offsets(data, encoding)
                starts, lengths = offsets[starts], offsets[starts + lengths] - offsets[starts]
            rows = zip(starts.tolist(), lengths.tolist(), costs.tolist(), strict=True)
            _write(_json(rows) if form == "json" else _csv(rows), outputs.write_stdout, "utf-8")
        else:
            report = _report(
                shading, f"{console.shown(name)}, {console.printable(summary)}", not html
            )
            _write(report, outputs.write_stdout, outputs.stdout_encoding())

    return console.each_file([file], explain_file)


def _write(pieces: Iterator[str], write: outputs.Write, encoding: str) -> None:
    while batch := list(islice(pieces, PIECES_AT_ONCE)):
        write("".join(batch).encode(encoding, "backslashreplace"))


def _json(rows: Iterable[tuple[int, int, float]]) -> Iterator[str]:
    yield "["
    for i, (start, length, bits) in enumerate(rows):
        number: Any = bits if isfinite(bits) else "null"
        yield f'{"," if i else ""}\n{{"start": {start}, "length": {length}, "bits": {number}}}'
    yield "\n]\n"


def _csv(rows: Iterable[tuple[int, int, float]]) -> Iterator[str]:
    yield "start,length,bits\n"
    yield from (f"{start},{length},{bits}\n" for start, length, bits in rows)


def _report(shading: "Shading", summary: str, with_text: bool) -> Iterator[str]:
    from offcoder.analysis.shading import colour

    wanted = console.is_terminal(outputs.STDOUT) or os.environ.get("FORCE_COLOR")
    has_colour = wanted and not os.environ.get("NO_COLOR")

    def shaded(span: "Span") -> str:
        if not (has_colour and span.shade):
            return span.text
        # The nearest of the 216 colours that every terminal has.
        red, green, blue = (round(max(part - 55, 0) / 40) for part in colour(span.shade))
        return click.style(span.text, fg=16, bg=16 + 36 * red + 6 * green + blue)

    def table(lines: Iterable["Line"]) -> Iterator[str]:
        yield f"{'line':>6} {'bits':>6}\n"
        for line in lines:
            text = "".join(map(shaded, line.spans)).rstrip()
            yield f"{line.number:6} {line.bits:6,.0f}  {text}\n"

    if with_text:
        yield from table(shading.lines(merged=True) if has_colour else shading.plain_lines())
        yield "\n"
    yield "The dearest lines\n"
    yield from table(shading.dearest(merged=True))
    if has_colour:
        yield f"\nBits: {''.join(map(shaded, shading.legend()))}"
    yield f"\n{summary}\n"
