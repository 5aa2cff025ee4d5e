"""`offcoder score`"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import click

import offcoder
from offcoder.cli import console, options, reports
from offcoder.cli.samples import Samples, named_in_errors
from offcoder.errors import OffcoderError
from offcoder.tables.columns import SCORE_COLUMNS
from offcoder.tables.table import Column

COLUMNS = [Column("line", "line", "d"), *SCORE_COLUMNS, Column("file", "file")]


@click.command()
@click.argument("path", metavar="MODEL", type=click.Path(readable=False))
@options.files
@click.option("--lines", is_flag=True, help="Score each line, not each file.")
@click.option("--field", metavar="KEY", help="Score this field of each line of JSON.")
@options.encoding
@options.table_or_markup
@options.workers
@options.common
def score(
    path: str,
    files: Sequence[str],
    lines: bool,
    field: str | None,
    encoding: str | None,
    form: str,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Score each FILE with a MODEL that `train` made, or with an ARPA file."""
    if lines and field is not None:
        raise click.UsageError("--field reads lines already: leave out --lines")
    with named_in_errors(path), console.progress_bar(console.shown(path)):
        model = offcoder.load(path)
    samples, places, status = Samples(encoding, model.reads_utf8), deque[Any](), 0

    def numbered(name: str) -> Iterator[tuple[int | None, str | bytes]]:
        if field is not None:
            return samples.fields(name, field)
        return (
            enumerate(samples.lines(name), 1)
            if lines
            else iter([(None, b"".join(samples.parts(name)))])
        )

    def texts() -> Iterator[str | bytes]:
        nonlocal status
        for name in files or [console.STANDARD]:
            try:
                for line, text in numbered(name):
                    places.append((name, line))
                    yield text
            except (OffcoderError, OSError) as error:
                status = max(status, console.complain(error, name))

    with options.connected(scheduler, threads) as (threads, executor):
        scores = model.scores(texts(), threads=threads, executor=executor)
        keys = "file", "line", *offcoder.Score._fields
        rows = (dict(zip(keys, places.popleft() + each, strict=True)) for each in scores)
        reports.stream(rows, form, COLUMNS)
    return status
