"""Standard output for the commands that report: a table in any format, and a figure."""

import csv
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import isfinite
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from offcoder.cli import outputs
from offcoder.cli.console import is_terminal
from offcoder.tables import markup
from offcoder.tables.table import Column, Row, Table, as_text, plain_text

FORMULA_STARTS = ("=", "+", "-", "@")
STRINGS_AT_ONCE = 1024
STREAMED_WIDTH = 10
MARKUPS = {"markdown": markup.markdown, "latex": markup.latex}


def show_table(table: Table, form: str) -> None:
    """JSON and CSV have every field of the rows, and the other formats only the columns."""
    if form == "json":
        plain = [_json_row(row) for row in table.rows]
        outputs.write_stdout(f"{json.dumps(plain, indent=2)}\n".encode())
    elif form == "csv":
        stream(table.rows, form, table.columns)
    elif form in MARKUPS:
        outputs.write_stdout(markup.written(table, MARKUPS[form]).encode())
    else:
        width = max(shutil.get_terminal_size().columns, 80) if is_terminal(outputs.STDOUT) else None
        text = plain_text(table, width)
        outputs.write_stdout(text.encode(outputs.stdout_encoding(), "backslashreplace"))


def stream(rows: Iterable[Row], form: str, columns: Sequence[Column]) -> None:
    """In constant memory: a table has columns of a fixed width, and JSON a line for each row."""
    encoding = "utf-8"
    if form in MARKUPS:
        lines = MARKUPS[form](rows, columns, "")
    elif form == "json":
        lines = _json_lines(rows)
    elif form == "csv":
        lines = _csv_lines(rows)
    else:
        lines, encoding = _fixed_width_lines(rows, columns), outputs.stdout_encoding()
    write_in_batches(lines, outputs.write_stdout, encoding)


def write_in_batches(strings: Iterator[str], write: outputs.Write, encoding: str) -> None:
    while batch := list(islice(strings, STRINGS_AT_ONCE)):
        write("".join(batch).encode(encoding, "backslashreplace"))


def _json_lines(rows: Iterable[Row]) -> Iterator[str]:
    is_first = True
    for row in rows:
        yield ("[\n" if is_first else ",\n") + json.dumps(_json_row(row))
        is_first = False
    yield "[]\n" if is_first else "\n]\n"


def _csv_lines(rows: Iterable[Row]) -> Iterator[str]:
    # `writerow` returns what the file's `write` does: here, the line itself.
    line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    for index, row in enumerate(rows):
        if index == 0:
            yield line(row.keys())
        yield line(map(_csv, row.values()))


def _fixed_width_lines(rows: Iterable[Row], columns: Sequence[Column]) -> Iterator[str]:
    widths = [STREAMED_WIDTH if column.number else 0 for column in columns]

    def line(cells: Iterable[str]) -> str:
        return "  ".join(map(str.rjust, cells, widths)) + "\n"

    for index, row in enumerate(rows):
        if index == 0:
            yield line(column.title for column in columns)
        yield line(column.cell(row) for column in columns)


def _json_row(row: Row) -> Row:
    return {key: _json(value) for key, value in row.items()}


def _json(value: Any) -> Any:
    if isinstance(value, str):
        return os.fsencode(value).decode("utf-8", "backslashreplace")
    return None if isinstance(value, float) and not isfinite(value) else value


def _csv(value: Any) -> Any:
    if not isinstance(value, str | list):
        return value
    text = as_text(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def check_output(path: Path | None, inputs: Sequence[str | Path]) -> None:
    """A plot or a page, if one is asked for, must not replace an input."""
    if path:
        outputs.check_is_no_input(path, outputs.statuses(inputs))


def save_plot(figure: Any, path: Path) -> None:
    from offcoder.analysis.plots import render

    with outputs.output(path, None, force=True) as write:
        write(render(figure, path.suffix[1:].lower()))
