"""`offcoder compare`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from offcoder.cli import console, options, reports
from offcoder.cli.reports import Column
from offcoder.system import progress

if TYPE_CHECKING:
    from offcoder.analysis.compare import Combination
    from offcoder.analysis.text import Text

PLOTTED_POINTS, PLOTTED_STRETCHES = 200, 40
COLUMNS = [
    Column("model", "model"),
    Column("estimator", "estimator"),
    Column("conversion", "conversion"),
    Column("offline_bits", "offline bits", ",.2f"),
    Column("coded_bits", "coded bits", ","),
    Column("regret_bits", "regret", "z,.2f"),
    Column("bound_bits", "bound", ",.1f"),
    Column("bits_per_symbol", "bits/sym", ".4f"),
    Column("bits_per_byte", "bits/B", ".4f"),
    Column("perplexity", "perplexity", ",.2f"),
    Column("unseen_symbols", "unseen", ","),
    Column("perplexity_seen", "on seen", ",.2f"),
]


@click.command()
@options.file_arguments("files", "FILE...", required=True)
@options.combinations
@options.training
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
    train: str | None,
    frozen: bool,
    encoding: str | None,
    alphabet_size: int | None,
    form: str,
    plot: Path | None,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Code each FILE under estimators and conversions, and show lengths and regret, best first."""
    from offcoder.analysis.compare import combinations, compare_text
    from offcoder.analysis.text import with_size
    from offcoder.cli.texts import Texts, read
    from offcoder.codecs.resolving import resolve
    from offcoder.system.parallel import Pipeline

    codecs = [resolve(model=model) for model in models or ["order"]]
    with_regret = {codec.name for codec in codecs if codec.has_offline_length and train is None}
    reports.check_plot(plot, [*files, *([train] if train else [])])
    texts = Texts(alphabet, train, frozen, encoding, alphabet_size)
    curves = _Curves(with_regret, len(models) > 1, len(with_regret) < max(len(models), 1))
    rows: list[reports.Row] = []
    left_out: list[Any] = []
    for_all = None
    if texts.alphabet.fixed:  # a choice of which nothing works is refused before any file is read
        for_all = combinations(texts.alphabet.largest, estimators, conversions, models)

    def measure_file(name: str) -> None:
        text, split = texts.of(data := read(name))
        text = with_size(text, split, texts.training, data, texts.reading)
        chosen, refusals = for_all or combinations(text.d, estimators, conversions, models)
        with console.progress_bar(console.shown(name), len(data) * len(chosen)):
            results, failures = compare_text(text, chosen, Pipeline(*workers))
            rows.extend({"file": name, **asdict(result)} for result in results)
            failed = [failure.combination for failure in failures]
            for combination in chosen:
                if plot and combination not in failed:
                    curves.add(console.shown(name), text, combination)
        for refusal in refusals + failures:
            left_out.append(refusal)
            console.say(f"{console.shown(name)}: {refusal}")
        if text.side_bytes and form == "table":
            side = f"{text.side_bytes:,.0f} bytes of side information, which count in bits/B"
            progress.log.warning(
                "%s has %s; the alphabet's size is %s", console.shown(name), side, f"{text.d:,}"
            )

    with options.connected(scheduler, threads) as workers:
        status = console.each_file(files, measure_file)
    columns = _columns(len(models) > 1, bool(with_regret), train is not None)
    reports.show(rows, form, columns, ["file"] if len(models) > 1 else ["file", "model"])
    if plot and (curves.regrets or curves.rates):
        from offcoder.analysis.plots import regret_along

        reports.save_plot(regret_along(curves.regrets, curves.rates), plot)
    return status or int(bool(left_out))


def _columns(has_models: bool, has_regret: bool, is_trained: bool) -> list[Column]:
    """What fits in a table."""
    hidden = ["bound_bits"] if has_models else ["model"]
    hidden += ["perplexity"] if has_regret else ["offline_bits", "regret_bits", "bound_bits"]
    hidden += [] if is_trained else ["unseen_symbols", "perplexity_seen"]
    return [column for column in COLUMNS if column.key not in hidden]


class _Curves:
    """For each file: regret where there is an offline length, and else bits per symbol."""

    def __init__(self, with_regret: set[str], names_models: bool, has_rates: bool) -> None:
        self._has_rates = has_rates
        self._with_regret, self._names_models = with_regret, names_models
        self.regrets: dict[str, dict[str, Any]] = {}
        self.rates: dict[str, dict[str, Any]] = {}

    def add(self, title: str, text: "Text", combination: "Combination") -> None:
        from offcoder.analysis.along import rate_along_text, regret_along_text

        label = ", ".join(filter(None, combination[not self._names_models :])) or combination.model
        if combination.model in self._with_regret:
            regret = regret_along_text(text, *combination, PLOTTED_POINTS)
            self.regrets.setdefault(title, {})[label] = regret
        if self._has_rates:
            rate = rate_along_text(text, *combination, PLOTTED_STRETCHES)
            self.rates.setdefault(title, {})[label] = rate
