"""`offcoder regret`"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import click

import offcoder
from offcoder.cli import console, options, reports


@click.command()
@options.spec("-e", "estimator", "An estimator.", multiple=True, required=True)
@options.spec("-x", "conversion", "Default: n1.", multiple=True, default=["n1"])
@click.option(
    "--alphabet-size", type=int, required=True, metavar="D", help="The number of symbols."
)
@click.option(
    "-n", "length", type=click.IntRange(1), required=True, metavar="N", help="The longest length."
)
@options.table_or_markup
@options.unit
@options.plot
@options.scale
@options.common
def regret(
    estimators: Sequence[str],
    conversions: Sequence[str],
    alphabet_size: int,
    length: int,
    form: str,
    unit: str,
    plot: Path | None,
    scale: str,
) -> None:
    """The exact worst-case regret at each length up to N, and a string that attains it."""
    from offcoder.analysis.worst_case import search_structure
    from offcoder.conversions.registry import find_conversion

    pairs = list(product(estimators, conversions))
    for pair in pairs:
        search_structure(find_conversion(*pair, alphabet_size), length)
    with console.progress_bar("worst case"):
        results = [offcoder.worst_case(*pair, alphabet_size, length) for pair in pairs]
    reports.show_table(offcoder.WorstCase.table_of(results, unit), form)
    if plot:
        from offcoder.analysis.plots import worst_cases

        reports.save_plot(worst_cases(results, scale=scale, unit=unit), plot)
