"""`offcoder compare`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from offcoder.cli import console, options, reports
from offcoder.system import progress

if TYPE_CHECKING:
    from offcoder.analysis.comparison import Outcome

PLOTTED_POINTS, PLOTTED_SEGMENTS = 200, 40
MOST_PLOTTED_FILES = 100


@click.command()
@options.file_arguments("names", "FILE_OR_FOLDER...", required=True)
@options.methods
@options.alphabets
@click.option(
    "--train",
    "trains",
    metavar="FILE_OR_FOLDER",
    type=click.Path(readable=False),
    multiple=True,
    help="Learn from this first. Can be repeated: each has rows of its own.",
)
@options.frozen
@options.encoding
@options.alphabet_size
@click.option(
    "--pool",
    is_flag=True,
    help="One row for each method over all files, with its distance from the best.",
)
@options.table_or_markup
@options.unit
@options.plot
@options.scale
@options.workers
@options.common
def compare(
    names: Sequence[str],
    estimators: Sequence[str],
    conversions: Sequence[str],
    models: Sequence[str],
    alphabets: Sequence[str],
    trains: Sequence[str],
    frozen: bool,
    encoding: str | None,
    alphabet_size: int | None,
    pool: bool,
    form: str,
    unit: str,
    plot: Path | None,
    scale: str,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Code each file under estimators and conversions, and show lengths and regret, best first."""
    from offcoder.analysis.comparison import Comparison
    from offcoder.analysis.files import count_not_empty
    from offcoder.analysis.pooling import Pool
    from offcoder.analysis.text import Reading, refuse
    from offcoder.cli.texts import check_options, read
    from offcoder.system.parallel import Pipeline
    from offcoder.tables.results import Results

    check_options(bool(trains), frozen, encoding)
    files: dict[str, None] = {}
    status = console.each_file(names, lambda name: files.update(dict.fromkeys(_files(name))))
    reports.check_output(plot, [*files, *(file for name in trains for file in _files(name))])
    if plot and not pool and len(files) > MOST_PLOTTED_FILES:
        raise click.UsageError(
            f"--plot draws at most {MOST_PLOTTED_FILES} files, unless you --pool"
        )
    readings = [Reading(name, alphabet_size, encoding, refuse) for name in alphabets or ["bytes"]]
    trainings: Any = {name: _training_text(name) for name in trains}
    comparison = Comparison(estimators, conversions, models, readings, trainings, frozen)
    results, pooled, curves = Results[Any](unit=unit), Pool(count_not_empty(files)), _Curves()
    left_out: list[Any] = []

    def measure_file(name: str) -> None:
        plan = comparison.plan(data := read(name), pool and pooled.needs_segments)
        with console.progress_bar(console.shown(name), len(data) * len(plan)):
            outcomes, refusals = comparison.run(plan, name, Pipeline(*workers))
            results.extend(outcome.measurement for outcome in outcomes)
            if pool:
                pooled.add(len(data), outcomes)
            elif plot:
                curves.add(console.shown(name), outcomes)
        for refusal in refusals:
            left_out.append(refusal)
            console.say(f"{console.shown(name)}: {refusal}")
        if form == "table" and not pool:
            _mention_side_information(console.shown(name), outcomes, unit)

    with options.connected(scheduler, threads) as workers:
        status = max(status, console.each_file(files, measure_file))
    if pool and results:
        results = pooled.rows(unit)
    reports.show_table(results.table(), form)
    if plot and results:
        from offcoder.analysis.plots import behind_best, regret_along

        if pool:
            reports.save_plot(behind_best(results, scale=scale), plot)
        else:
            figure = regret_along(curves.regrets, curves.rates, scale=scale, unit=unit)
            reports.save_plot(figure, plot)
    return status or int(bool(left_out))


def _files(name: str) -> list[str]:
    from offcoder.analysis.files import files_of

    return [name] if name == console.STANDARD else files_of(name)


def _training_text(name: str) -> bytes:
    from offcoder.cli.samples import named_in_errors
    from offcoder.cli.texts import read

    parts = []
    for file in _files(name):
        with named_in_errors(file):
            parts.append(read(file))
    return b"".join(parts)


def _mention_side_information(name: str, outcomes: Sequence["Outcome"], unit: str) -> None:
    for where, text in {outcome.where: outcome.text for outcome in outcomes}.items():
        if text.side_bytes:
            side = f"{text.side_bytes:,.0f} bytes of side information, which count in {unit}/B"
            subject = " ".join([name, *where])
            progress.log.warning(
                "%s has %s; the alphabet's size is %s", subject, side, f"{text.d:,}"
            )


class _Curves:
    """For each file: regret where there is an offline length. If not all have one, also rates."""

    def __init__(self) -> None:
        self.regrets: dict[str, dict[str, Any]] = {}
        self.rates: dict[str, dict[str, Any]] = {}

    def add(self, name: str, outcomes: Sequence["Outcome"]) -> None:
        from offcoder.analysis.along import rate_along_text, regret_along_text
        from offcoder.codecs.resolving import resolve

        models = {outcome.combination.model for outcome in outcomes}
        is_trained = outcomes[0].text.train is not None
        with_regret = {m for m in models if resolve(model=m).has_offline_length and not is_trained}
        # In the same order for each file, so that a method keeps its colour.
        for *_, combination, text, where in sorted(outcomes, key=lambda each: each.combination):
            specs = combination if len(models) > 1 else combination[1:]
            label = ", ".join(filter(None, specs)) or combination.model
            title = console.printable(" ".join([name, *where]))
            if combination.model in with_regret:
                regret = regret_along_text(text, *combination, PLOTTED_POINTS)
                self.regrets.setdefault(title, {})[label] = regret
            if with_regret != models:
                rate = rate_along_text(text, *combination, PLOTTED_SEGMENTS)
                self.rates.setdefault(title, {})[label] = rate
