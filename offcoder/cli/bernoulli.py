"""`offcoder bernoulli`"""

from fractions import Fraction
from pathlib import Path

import click

import offcoder
from offcoder.cli import console, options, reports


def _fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text!r} is not a number such as 0.3125 or 5/16") from None


@click.command()
@click.option(
    "--class",
    "class_",
    metavar="SPEC",
    required=True,
    help="dyadic:depth=D, crowded:size=N or given:sources=...",
)
@click.option(
    "--theta", type=_fraction, metavar="NUMBER", help="The true chance of 1, such as 5/16."
)
@click.option("--steps", type=click.IntRange(1), metavar="T", help="Sum the loss over T steps.")
@click.option("--sequence", metavar="BITS", help="Instead, show the estimates after each of these.")
@options.table_or_markup
@options.plot
@options.common
def bernoulli(
    class_: str,
    theta: float | None,
    steps: int | None,
    sequence: str | None,
    form: str,
    plot: Path | None,
) -> None:
    """The exact square losses of Bayes, MDL and maximum likelihood on Bernoulli sequences."""
    if sequence is not None:
        return _estimates(class_, "".join(sequence.split()), form, plot)
    if theta is None or steps is None:
        raise click.UsageError("give --theta and --steps, or --sequence")
    with console.progress_bar("losses"):
        results = offcoder.bernoulli_losses(class_, theta, steps)
    reports.show_table(results.table(), form)
    if plot:
        from offcoder.analysis.plots import losses

        reports.save_plot(losses(results, f"{console.printable(class_)}, true θ = {theta:g}"), plot)


def _estimates(class_: str, sequence: str, form: str, plot: Path | None) -> None:
    if stray := sequence.strip("01"):
        raise click.UsageError(f"--sequence takes only 0 and 1, not {stray[0]!r}")
    bits = [int(bit) for bit in sequence]
    series = offcoder.bernoulli_estimates(class_, bits)
    reports.show_table(series.table(), form)
    if plot:
        from offcoder.analysis.plots import estimates

        reports.save_plot(estimates(series, console.printable(class_)), plot)
