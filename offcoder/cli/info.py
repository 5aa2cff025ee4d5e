"""`offcoder info`"""

from collections.abc import Sequence

import click

from offcoder.archive import SUFFIX
from offcoder.cli import console, options, reports
from offcoder.cli.inputs import opened, with_folders_opened
from offcoder.tables.table import Column, Row, Table

COLUMNS = [
    Column("file", "file"),
    Column("model", "model"),
    Column("blocks", "blocks", ","),
    Column("original_bytes", "original", ","),
    Column("archive_bytes", "archive", ","),
    Column("bits_per_byte", "bits/B", ".3f"),
]
OF_THE_MODEL = [Column(key, key) for key in ("estimator", "conversion", "alphabet")]
"""A level's own are of no interest."""
WHERE_NEEDED = [Column("needs_user_code", "needs user's code"), Column("dictionary", "dictionary")]


@click.command()
@options.files
@options.recursive
@options.table_or_markup
@options.common
def info(files: Sequence[str], recursive: bool, exclude: Sequence[str], form: str) -> int:
    """Show the settings, sizes and blocks of archives, without decoding them."""
    return run_info(files, form, recursive, exclude)


def run_info(files: Sequence[str], form: str, recursive: bool, exclude: Sequence[str]) -> int:
    rows: list[Row] = []
    files = files or [console.STANDARD]
    if recursive:
        files = list(
            with_folders_opened(files, lambda name: name.lower().endswith(SUFFIX), exclude)
        )
    status = console.each_file(files, lambda name: rows.extend(_archives(name)))
    needed = [column for column in WHERE_NEEDED if any(row[column.key] for row in rows)]
    totals = [_total(rows)] if form not in ("json", "csv") and rows and len(files) > 1 else []
    chosen = [] if all(map(_is_a_level, rows)) else OF_THE_MODEL
    reports.show_table(Table(rows + totals, COLUMNS[:2] + chosen + COLUMNS[2:] + needed), form)
    return status


def _is_a_level(row: Row) -> bool:
    from offcoder.codecs.presets import HIGHEST_LEVEL, by_level, method_at

    own = [row["model"], *(row[column.key] for column in OF_THE_MODEL)]
    levels = map(method_at, range(1, HIGHEST_LEVEL + 1))
    return any(own == [by_level(level.model), *level[1:4]] for level in levels)


def _total(rows: list[Row]) -> Row:
    sums = {
        key: sum(row[key] for row in rows) for key in ("blocks", "original_bytes", "archive_bytes")
    }
    return dict.fromkeys(rows[0], "") | sums | {"file": "total", "bits_per_byte": _rate(sums)}


def _rate(row: Row) -> float | None:
    return 8 * row["archive_bytes"] / row["original_bytes"] if row["original_bytes"] else None


def _archives(name: str) -> list[Row]:
    """A row for each run of archives with the same settings."""
    from offcoder.archive.walking import Walker
    from offcoder.codecs.presets import by_level
    from offcoder.system.locks import has_writer

    rows: list[Row] = []
    with opened(name) as file:
        walker, settings = Walker(file, is_growing=lambda: has_writer(file)), None
        for item in walker.survey():
            if item.block:
                rows[-1]["blocks"] += 1
                rows[-1]["stored_blocks"] += not item.block.coded_size
                rows[-1]["original_bytes"] += item.block.length
            elif (found := item.after.method) and found != settings:
                settings = found
                row = {"file": name, **found._asdict(), "model": by_level(found.model)}
                del row["is_from_header"]
                row |= dict.fromkeys(("blocks", "stored_blocks", "original_bytes"), 0)
                rows.append(row | {"archive_bytes": item.start})
    ends = [row["archive_bytes"] for row in rows[1:]] + [walker.position] * bool(rows)
    for row, end in zip(rows, ends, strict=True):
        row["archive_bytes"] = end - row["archive_bytes"]
        row["bits_per_byte"] = _rate(row)
    return rows
