"""`offcoder regret`"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click

import offcoder
from offcoder.cli import console, options, reports
from offcoder.cli.reports import Column

SHOWN_SYMBOLS = 40
COLUMNS = [
    Column("n", "n", "d"),
    Column("regret_bits", "worst regret (bits)", "z.6f"),
    Column("bound_bits", "bound", ".3f"),
    Column("expected_regret_bits", "expected", "z.6f"),
    Column("witness", "witness"),
]
FIELDS = (
    "estimator",
    "conversion",
    "n",
    "regret_bits",
    "bound_bits",
    "witness",
    "expected_regret_bits",
)


@click.command()
@options.spec("-e", "estimator", "An estimator.", multiple=True, required=True)
@options.spec("-x", "conversion", "Default: n1.", multiple=True, default=["n1"])
@click.option(
    "--alphabet-size", type=int, required=True, metavar="D", help="The number of symbols."
)
@click.option(
    "-n", "length", type=click.IntRange(1), required=True, metavar="N", help="The longest length."
)
@options.table
@options.plot
@options.common
def regret(
    estimators: Sequence[str],
    conversions: Sequence[str],
    alphabet_size: int,
    length: int,
    form: str,
    plot: Path | None,
) -> None:
    """The exact worst-case regret at each length up to N, and a string that attains it."""
    from offcoder.analysis.worst_case import search_structure
    from offcoder.conversions.registry import find_conversion

    pairs = list(product(estimators, conversions))
    for pair in pairs:
        search_structure(find_conversion(*pair, alphabet_size), length)
    with console.progress_bar("worst case"):
        results = [offcoder.worst_case(*pair, alphabet_size, length) for pair in pairs]
    rows = [
        {key: getattr(row, key) for key in FIELDS} for result in results for row in result.by_length
    ]
    for row in rows:
        if form == "table" and len(row["witness"]) > SHOWN_SYMBOLS:
            row["witness"] = reports.as_text(row["witness"][:SHOWN_SYMBOLS]) + "..."
    reports.show(rows, form, COLUMNS, ["estimator", "conversion"])
    if plot:
        from offcoder.analysis.plots import worst_cases

        reports.save_plot(worst_cases(results, alphabet_size), plot)
