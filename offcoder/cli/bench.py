"""`offcoder bench`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from offcoder.cli import console, options, reports
from offcoder.system import progress
from offcoder.tables.table import Column, Table

LEVELS = sorted(set(options.LEVEL_FLAGS.values()))
"""Not from `codecs.presets`, which would make `--help` wait for NumPy."""
COLUMNS = [
    Column("method", "method"),
    Column("compressed_bytes", "bytes", ","),
    Column("bits_per_byte", "bits/B", ".3f"),
    Column("entropy_bits_per_byte", "entropy", ".3f"),
    Column("regret_bits", "regret", "z,.1f"),
    Column("compress_mb_per_s", "comp. MB/s", ".2f"),
    Column("decompress_mb_per_s", "decomp. MB/s", ".2f"),
    Column("peak_memory_mib", "peak MiB", ",.1f"),
]


@click.command()
@options.file_arguments("names", "[CORPUS | PATH]...")
@click.option(
    "--level",
    "levels",
    type=click.IntRange(LEVELS[0], LEVELS[-1]),
    multiple=True,
    metavar="N",
    help=f"Or -{LEVELS[0]} to -{LEVELS[-1]}. Can be repeated. Default: 1, 6 and 9.",
)
@options.together(*(click.option(f"-{n}", f"at_{n}", is_flag=True, hidden=True) for n in LEVELS))
@options.combinations
@options.dictionary
@click.option("--peers/--no-peers", default=True, help="Also run other compressors (the default).")
@click.option(
    "--corpus-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read corpora from this folder, and download nothing.",
)
@options.table_or_markup
@options.plot
@options.scheduler
@options.common
def bench(
    names: Sequence[str],
    levels: Sequence[int],
    estimators: Sequence[str],
    conversions: Sequence[str],
    models: Sequence[str],
    alphabet: str | None,
    dictionary: Any,
    peers: bool,
    corpus_dir: Path | None,
    form: str,
    plot: Path | None,
    scheduler: str | None,
    **flags: bool,
) -> int:
    """Measure size, speed and memory beside other compressors. Every size is verified by decoding.

    \b
    Corpora: calgary, canterbury, large, artificial, silesia, enwik8, loghub
    Sources: bernoulli:p=0.1, zipf:s=1.2, markov:states=16 (each also takes size and seed)
    With no arguments: texts that ship with Python, and the three sources.
    """
    from offcoder.bench import compressors, inputs, runner
    from offcoder.bench.peers import find_peers
    from offcoder.system.parallel import Pipeline

    levels = sorted({*levels, *(int(flag.removeprefix("at_")) for flag, on in flags.items() if on)})
    chosen = compressors.own_methods(levels, estimators, conversions, models, alphabet)
    if dictionary:
        chosen.append(compressors.Offcoder("offcoder -D", dictionary=dictionary))
    if peers:
        found, missing = find_peers()
        chosen += found
        if missing:
            progress.log.warning("not installed, and left out: %s", ", ".join(missing))
    samples: list[inputs.Sample] = []
    status = console.each_file(
        names or inputs.DEFAULT, lambda name: samples.extend(inputs.find_samples(name, corpus_dir))
    )
    reports.check_output(
        plot, [sample.source for sample in samples if isinstance(sample.source, Path)]
    )
    total = len(chosen) * sum(sample.size for sample in samples)
    with options.connected(scheduler, 1 if scheduler is None else None) as workers:  # noqa: SIM117
        with console.progress_bar("benchmark", total):
            results, failures = runner.run(samples, chosen, Pipeline(*workers))
    for failure in failures:
        console.say(
            f"{failure.message}; it is left out" if failure.is_from_peer else failure.message
        )
    totals = runner.totals(results)
    rows = [asdict(result) for result in results + totals]
    columns = [column for column in COLUMNS if any(row[column.key] is not None for row in rows)]
    reports.show_table(Table(rows, columns, titled_by=["file"]), form)
    if plot and totals:
        from offcoder.analysis.plots import size_against_speed

        points = {
            r.method: (r.compress_mb_per_s, r.bits_per_byte) for r in totals if r.bits_per_byte
        }
        title = console.printable(" ".join(names) or "The default texts and sources")
        reports.save_plot(
            size_against_speed(points, f"{title[:70]}: {totals[0].bytes:,} bytes"), plot
        )
    return status or int(not all(failure.is_from_peer for failure in failures))
