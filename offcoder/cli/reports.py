"""Standard output for the commands that report: a table in any format, and a figure."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from itertools import islice
from math import isfinite
from pathlib import Path
from typing import Any

from offcoder.cli import outputs
from offcoder.cli.console import is_terminal
from offcoder.tables import markup
from offcoder.tables.table import Column, Row, Table, as_text, plain_text

FORMULA_STARTS = ("=", "+", "-", "@")
ROWS_AT_ONCE, STREAMED_WIDTH = 1024, 10
MARKUPS = {"markdown": markup.markdown, "latex": markup.latex}


def show(
    rows: Sequence[Row], form: str, columns: Sequence[Column], titled_by: Sequence[str] = ()
) -> None:
    show_table(Table(rows, columns, titled_by), form)


def show_table(table: Table, form: str) -> None:
    """JSON and CSV have every field of the rows, and the other formats only the columns."""
    if form == "json":
        plain = [{key: _json(value) for key, value in row.items()} for row in table.rows]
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
    if form in MARKUPS:
        lines = MARKUPS[form](rows, columns, "")
        while piece := "".join(islice(lines, ROWS_AT_ONCE)):
            outputs.write_stdout(piece.encode())
        return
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
            cells = [[column.cell(row) for column in columns] for row in batch]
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


def _json(value: Any) -> Any:
    if isinstance(value, str):
        return os.fsencode(value).decode("utf-8", "backslashreplace")
    return None if isinstance(value, float) and not isfinite(value) else value


def _csv(value: Any) -> Any:
    if not isinstance(value, str | list):
        return value
    text = as_text(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def check_plot(path: Path | None, inputs: Sequence[str | Path]) -> None:
    if path:
        outputs.check_is_no_input(path, outputs.statuses(inputs))


def save_plot(figure: Any, path: Path) -> None:
    from offcoder.analysis.plots import render

    with outputs.output(path, None, force=True) as write:
        write(render(figure, path.suffix[1:].lower()))
