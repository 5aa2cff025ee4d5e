"""Standard output for the commands that report: a table, JSON or CSV, and a figure."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from offcoder.cli import outputs
from offcoder.cli.console import is_terminal, printable

Row = dict[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@")
UNWRAPPED = 100_000
ROWS_AT_ONCE, STREAMED_WIDTH = 1024, 10


class Column(NamedTuple):
    key: str
    title: str
    number: str | None = None
    """The format of a number; None for text."""


def show(
    rows: Sequence[Row], form: str, columns: Sequence[Column], titled_by: Sequence[str] = ()
) -> None:
    """A table has only `columns`. It starts anew, with a title, when `titled_by` changes."""
    if form == "json":
        plain = [{key: _json(value) for key, value in row.items()} for row in rows]
        outputs.write_stdout(f"{json.dumps(plain, indent=2)}\n".encode())
    elif form == "csv" and rows:
        stream(rows, form, columns)
    else:
        groups = groupby(rows, lambda row: [as_text(row[key]) for key in titled_by])
        tables = [_table(", ".join(title), list(group), columns) for title, group in groups]
        outputs.write_stdout(
            "\n".join(tables).encode(outputs.stdout_encoding(), "backslashreplace")
        )


def stream(rows: Iterable[Row], form: str, columns: Sequence[Column]) -> None:
    """In constant memory: a table has columns of a fixed width, and JSON a line for each row."""
    rows, is_first = iter(rows), True
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        text, encoding = io.StringIO(), "utf-8"
        if form == "json":
            plain = ({key: _json(value) for key, value in row.items()} for row in batch)
            text.write(("[\n" if is_first else ",\n") + ",\n".join(map(json.dumps, plain)))
        elif form == "csv":
            writer = csv.writer(text, lineterminator="\n")
            writer.writerows([batch[0]] * is_first + [map(_csv, row.values()) for row in batch])
        else:
            cells = [[_cell(row[key], number) for key, _, number in columns] for row in batch]
            widths, encoding = (
                [STREAMED_WIDTH * bool(c.number) for c in columns],
                outputs.stdout_encoding(),
            )
            for line in [[column.title for column in columns]] * is_first + cells:
                text.write("  ".join(map(str.rjust, line, widths)) + "\n")
        outputs.write_stdout(text.getvalue().encode(encoding, "backslashreplace"))
        is_first = False
    if form == "json":
        outputs.write_stdout(b"[]\n" if is_first else b"\n]\n")


def as_text(value: Any) -> str:
    if isinstance(value, list):  # a string of symbols
        return ("" if max(value, default=0) < 10 else " ").join(map(str, value))
    return printable(str(value))


def _json(value: Any) -> Any:
    if isinstance(value, str):
        return os.fsencode(value).decode("utf-8", "backslashreplace")
    return None if isinstance(value, float) and not isfinite(value) else value


def _csv(value: Any) -> Any:
    if not isinstance(value, str | list):
        return value
    text = as_text(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _table(title: str, rows: Sequence[Row], columns: Sequence[Column]) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for column in columns:
        numeric = column.number is not None
        justify: Any = "right" if numeric else "left"
        table.add_column(column.title, justify=justify, no_wrap=numeric, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(row[column.key], column.number)) for column in columns))
    terminal = is_terminal(outputs.STDOUT)
    width = max(shutil.get_terminal_size().columns, 80) if terminal else UNWRAPPED
    Console(file=(text := io.StringIO()), width=width, force_terminal=terminal).print(table)
    lines = [title, *text.getvalue().splitlines()] if title else text.getvalue().splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _cell(value: Any, number: str | None) -> str:
    return "-" if value is None else as_text(value) if number is None else format(value, number)


def check_plot(path: Path | None, inputs: Sequence[str | Path]) -> None:
    if path:
        outputs.check_is_no_input(path, outputs.statuses(inputs))


def save_plot(figure: Any, path: Path) -> None:
    from offcoder.analysis.plots import render

    with outputs.output(path, None, force=True) as write:
        write(render(figure, path.suffix[1:].lower()))
