"""A table: rows with every field, and the columns that a reader is shown."""

import io
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from offcoder.printable import printable

Row = dict[str, Any]
MISSING = "-"
SHOWN_SYMBOLS = 40
UNWRAPPED = 100_000


class Column(NamedTuple):
    key: str
    title: str
    number: str | None = None
    """The format of a number; None for text."""

    def cell(self, row: Row) -> str:
        if (value := row[self.key]) is None or value != value:
            return MISSING
        if value is ...:
            return "..."
        if isinstance(value, list) and len(value) > SHOWN_SYMBOLS:
            return as_text(value[:SHOWN_SYMBOLS]) + "..."
        return as_text(value) if self.number is None else format(value, self.number)


class Table(NamedTuple):
    rows: Sequence[Row]
    columns: Sequence[Column]
    titled_by: Sequence[str] = ()
    """The fields that are named above the rows, and not in each."""
    title: str = ""

    def title_of(self, row: Row) -> str:
        names = (as_text(row[key]) for key in self.titled_by if row[key] is not None)
        return ", ".join(filter(None, [self.title, *names]))

    def under_one_title(self) -> "Table":
        """The fields of `titled_by` that differ between rows become the first columns."""
        differing = [key for key in self.titled_by if differs(self.rows, key)]
        common = self._replace(titled_by=[key for key in self.titled_by if key not in differing])
        columns = [*(Column(key, key) for key in differing), *self.columns]
        return Table(self.rows, columns, (), common.title_of(self.rows[0]) if self.rows else "")


def differs(rows: Sequence[Row], key: str) -> bool:
    return len({row[key] for row in rows} - {...}) > 1


def as_text(value: Any) -> str:
    if isinstance(value, list):  # a string of symbols
        return ("" if max(value, default=0) < 10 else " ").join(map(str, value))
    return printable(str(value))


def plain_text(table: Table, terminal_width: int | None = None) -> str:
    """It starts anew whenever its title changes."""
    return "\n".join(
        _aligned(title, list(rows), table.columns, terminal_width)
        for title, rows in groupby(table.rows, table.title_of)
    )


def _aligned(title: str, rows: Sequence[Row], columns: Sequence[Column], width: int | None) -> str:
    import rich.console
    import rich.table
    import rich.text

    table = rich.table.Table(box=None, pad_edge=False)
    for column in columns:
        numeric = column.number is not None
        justify: Any = "right" if numeric else "left"
        table.add_column(column.title, justify=justify, no_wrap=numeric, overflow="fold")
    for row in rows:
        table.add_row(*(rich.text.Text(column.cell(row)) for column in columns))
    text = io.StringIO()
    rich.console.Console(
        file=text, width=width or UNWRAPPED, force_terminal=bool(width), force_jupyter=False
    ).print(table)
    lines = [title, *text.getvalue().splitlines()] if title else text.getvalue().splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)
