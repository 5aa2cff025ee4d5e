"""`offcoder explain`"""

from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from typing import Any

import click

from offcoder.cli import console, options, outputs, reports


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
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=10,
    metavar="N",
    help="List the N most surprising lines. Default: 10.",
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
    top: int,
    form: str,
) -> int:
    """Show where the bits go: FILE shaded by its cost, and its most surprising lines.

    JSON and CSV have a row for each symbol: its start and length in bytes, and its bits.
    """
    import numpy as np

    from offcoder.alphabets.encodings import as_utf8, original_offsets
    from offcoder.analysis.page import page
    from offcoder.analysis.shading import Shading
    from offcoder.analysis.surprise import most_surprising
    from offcoder.analysis.trials import trial_of_codec
    from offcoder.cli.shaded_text import report
    from offcoder.cli.texts import Texts, read
    from offcoder.codecs.resolving import resolve
    from offcoder.coder.interval import MEASURE
    from offcoder.coder.stream import Stream

    reports.check_output(html, [file, *([train] if train else [])])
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
        method = console.printable(", ".join(filter(None, trial.names)))
        del trial  # ranking starts a second model
        total = f"{costs.sum():,.0f} bits in {len(costs):,} symbols"
        total += f", {costs.mean():.3f} bits a symbol" if len(costs) else ""
        if html or form == "table":
            shading = Shading(as_utf8(data, encoding or "utf-8"), (starts, lengths), costs)
            with console.progress_bar(f"{console.shown(name)}, reversed"):
                surprises = most_surprising(shading, text, codec, top)
        if html:
            pieces = page(shading, surprises, console.shown(name), method, len(data))
            private = outputs.are_private([name])
            with outputs.output(html, None, force=True, private=private) as write:
                reports.write_in_batches(pieces, write, "utf-8")
        if form != "table":
            if encoding:
                offsets = original_offsets(data, encoding)
                starts, lengths = offsets[starts], offsets[starts + lengths] - offsets[starts]
            rows = zip(starts.tolist(), lengths.tolist(), costs.tolist(), strict=True)
            lines = _json(rows) if form == "json" else _csv(rows)
            reports.write_in_batches(lines, outputs.write_stdout, "utf-8")
        else:
            summary = f"{console.shown(name)}, {method}: {total}"
            lines = report(shading, surprises, summary, with_text=not html)
            reports.write_in_batches(lines, outputs.write_stdout, outputs.stdout_encoding())

    return console.each_file([file], explain_file)


def _json(rows: Iterable[tuple[int, int, float]]) -> Iterator[str]:
    yield "["
    for i, (start, length, bits) in enumerate(rows):
        number: Any = bits if isfinite(bits) else "null"
        yield f'{"," if i else ""}\n{{"start": {start}, "length": {length}, "bits": {number}}}'
    yield "\n]\n"


def _csv(rows: Iterable[tuple[int, int, float]]) -> Iterator[str]:
    yield "start,length,bits\n"
    yield from (f"{start},{length},{bits}\n" for start, length, bits in rows)
