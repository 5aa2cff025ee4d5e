"""`offcoder compare`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import offcoder
from offcoder import progress
from offcoder.cli import console, options, reports
from offcoder.cli.inputs import opened
from offcoder.cli.reports import Column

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
    from offcoder.alphabets.registry import find_alphabet
    from offcoder.analysis.compare import combinations, compare_text
    from offcoder.analysis.measure import as_text
    from offcoder.models.registry import find_model
    from offcoder.parallel import Pipeline

    symbols = find_alphabet(alphabet)
    with_regret = {
        model.spec for model in map(find_model, models or ["order"]) if model.has_offline_length
    }
    if plot and not with_regret:
        raise click.UsageError("--plot draws regret, which only the order model has")
    reports.check_plot(plot, files)
    rows: list[reports.Row] = []
    curves: dict[str, Any] = {}

    left_out: list[Any] = []
    # With a fixed alphabet, a choice of which nothing works is refused before any file is read.
    for_all = (
        combinations(symbols.largest, estimators, conversions, models) if symbols.fixed else None
    )

    def measure_file(name: str) -> None:
        with opened(name) as file:
            data = file.read()
        text = as_text(data, None, symbols.name)
        chosen, refusals = for_all or combinations(text.d, estimators, conversions, models)
        with console.progress_bar(console.shown(name), len(data) * len(chosen)):
            results, failures = compare_text(text, chosen, Pipeline(*workers))
            rows.extend({"file": name, **asdict(result)} for result in results)
            if plot:
                curves[console.shown(name)] = {
                    ", ".join(combination[len(models) < 2 :]): offcoder.regret_curve(
                        text.symbols,
                        *combination[1:],
                        text.d,
                        model=combination.model,
                        points=PLOTTED_POINTS,
                    )
                    for combination in chosen
                    if combination.model in with_regret
                    and all(combination != failure.combination for failure in failures)
                }
        for refusal in refusals + failures:
            left_out.append(refusal)
            console.say(f"{console.shown(name)}: {refusal}")
        if text.side_bytes and form == "table":
            side = f"{text.d:,} symbols, whose {text.side_bytes:,} bytes count in bits/B"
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
    return status or int(bool(left_out))
