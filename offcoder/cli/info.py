"""`offcoder info`"""

from collections.abc import Sequence

import click

from offcoder.archive.format import RECIPE, Settings
from offcoder.archive.walking import Walker
from offcoder.cli import console, options, reports
from offcoder.cli.reports import Column, Row
from offcoder.cli.transfer import opened
from offcoder.models.mixing.levels import LEVELS

COLUMNS = [
    Column("file", "file"),
    *(Column(key, key) for key in ("model", "estimator", "conversion", "alphabet")),
    Column("blocks", "blocks", ","),
    Column("original_bytes", "original", ","),
    Column("archive_bytes", "archive", ","),
    Column("bits_per_byte", "bits/B", ".3f"),
]


@click.command()
@options.files
@options.table
@options.common
def info(files: Sequence[str], form: str) -> int:
    """Show the settings, sizes and blocks of archives, without decoding them."""
    rows: list[Row] = []
    status = console.each_file(
        files or [console.STANDARD], lambda name: rows.extend(_archives(name))
    )
    marked = [Column("needs_user_code", "needs user's code")] * any(
        r["needs_user_code"] for r in rows
    )
    reports.show(rows, form, COLUMNS + marked)
    return status


def _archives(name: str) -> list[Row]:
    """A row for each run of archives with the same settings."""
    rows: list[Row] = []
    with opened(name) as file:
        walker, settings = Walker(file), None
        for item in walker.walk():
            if not isinstance(item, Settings):
                walker.skip(item.payload_size)
                rows[-1]["blocks"] += 1
                rows[-1]["stored_blocks"] += not item.coded_size
                rows[-1]["original_bytes"] += item.length
            elif item != settings:
                sizes = dict.fromkeys(("blocks", "stored_blocks", "original_bytes"), 0)
                start = {"archive_bytes": walker.archive_start}
                rows.append({"file": name, **vars(item), "model": _model(item), **sizes, **start})
                settings = item
    ends = [row["archive_bytes"] for row in rows[1:]] + [walker.consumed]
    for row, end in zip(rows, ends, strict=True):
        size = row["archive_bytes"] = end - row["archive_bytes"]
        row["bits_per_byte"] = 8 * size / row["original_bytes"] if row["original_bytes"] else None
    return rows


def _model(settings: Settings) -> str:
    """A recipe under the name of the level that has it."""
    levels = {f"{RECIPE}{recipe}": f"mixing:level={level}" for level, recipe in LEVELS.items()}
    return levels.get(settings.model, settings.model)
