"""`offcoder compare`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import offcoder
from offcoder import progress
from offcoder.cli import console, options, reports
from offcoder.cli.reports import Column
from offcoder.cli.transfer import opened

PLOTTED_POINTS = 200
COLUMNS = [
    Column("estimator", "estimator"),
    Column("conversion", "conversion"),
    Column("offline_bits", "offline bits", ",.2f"),
    Column("coded_bits", "coded bits", ","),
    Column("regret_bits", "regret", "z,.2f"),
    Column("bound_bits", "bound", ",.1f"),
    Column("bits_per_symbol", "bits/sym", ".4f"),
    Column("bits_per_byte", "bits/B", ".4f"),
]


@click.command()
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(readable=False)
)
@options.combinations
@options.table
@options.plot
@options.workers
@options.common
def compare(
    files: Sequence[str],
    estimators: Sequence[str],
    conversions: Sequence[str],
    models: Sequence[str],
    alphabet: str | None,
    form: str,
    plot: Path | None,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Code each FILE under estimators and conversions, and show lengths and regret, best first."""
    from offcoder.analysis.compare import combinations, compare_split
    from offcoder.archive.alphabets import find_alphabet
    from offcoder.archive.pipeline import Pipeline
    from offcoder.models.order import Order
    from offcoder.models.registry import find_model

    symbols = find_alphabet(alphabet or "bytes")
    if symbols.fixed:
        combinations(symbols.largest, estimators, conversions, models)
    with_regret = {
        model.spec for model in map(find_model, models or ["order"]) if isinstance(model, Order)
    }
    if plot and not with_regret:
        raise click.UsageError("--plot draws regret, which only the order model has")
    reports.check_plot(plot, files)
    rows: list[reports.Row] = []
    curves: dict[str, Any] = {}

    def measure_file(name: str) -> None:
        with opened(name) as file:
            data = file.read()
        split = symbols.split(data)
        chosen = combinations(split.d, estimators, conversions, models)
        with console.progress_bar(console.shown(name), len(data) * len(chosen)):
            results = compare_split(split, len(data), chosen, Pipeline(*workers))
            rows.extend({"file": name, **asdict(result)} for result in results)
            if plot:
                curves[console.shown(name)] = {
                    ", ".join([model] * (len(models) > 1) + [q, conversion]): offcoder.regret_curve(
                        split.symbols, q, conversion, split.d, model=model, points=PLOTTED_POINTS
                    )
                    for model, q, conversion in chosen
                    if model in with_regret
                }
        if split.side and form == "table":
            side = f"{split.d:,} symbols, whose {len(split.side):,} bytes count in bits/B"
            progress.log.warning("%s has %s", console.shown(name), side)

    with options.connected(scheduler, threads) as workers:
        status = console.each_file(files, measure_file)
    if len(models) > 1:
        columns = [Column("model", "model"), *(c for c in COLUMNS if c.key != "bound_bits")]
        reports.show(rows, form, columns, ["file"])
    else:
        reports.show(rows, form, COLUMNS, ["file", "model"])
    if plot and curves:
        from offcoder.analysis.plots import regret_along

        reports.save_plot(regret_along(curves), plot)
    return status
