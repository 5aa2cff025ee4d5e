"""`offcoder info`"""

from collections.abc import Sequence

import click

from offcoder.cli import console, options, reports
from offcoder.cli.inputs import opened
from offcoder.cli.reports import Column, Row

COLUMNS = [
    Column("file", "file"),
    *(Column(key, key) for key in ("model", "estimator", "conversion", "alphabet")),
    Column("blocks", "blocks", ","),
    Column("original_bytes", "original", ","),
    Column("archive_bytes", "archive", ","),
    Column("bits_per_byte", "bits/B", ".3f"),
]
WHERE_NEEDED = [Column("needs_user_code", "needs user's code"), Column("dictionary", "dictionary")]


@click.command()
@options.files
@options.table
@options.common
def info(files: Sequence[str], form: str) -> int:
    """Show the settings, sizes and blocks of archives, without decoding them."""
    return run_info(files, form)


def run_info(files: Sequence[str], form: str) -> int:
    rows: list[Row] = []
    status = console.each_file(
        files or [console.STANDARD], lambda name: rows.extend(_archives(name))
    )
    needed = [column for column in WHERE_NEEDED if any(row[column.key] for row in rows)]
    reports.show(rows, form, COLUMNS + needed)
    return status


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
        size = row["archive_bytes"] = end - row["archive_bytes"]
        row["bits_per_byte"] = 8 * size / row["original_bytes"] if row["original_bytes"] else None
    return rows
