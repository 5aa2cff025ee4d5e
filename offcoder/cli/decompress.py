"""`offcoder decompress` and `offcoder test`"""

from collections.abc import Sequence
from typing import Any

import click

from offcoder.cli import options
from offcoder.cli.transfer import Transfer


@click.command()
@options.files
@options.destination
@options.memory_limit
@options.workers
@options.verbose
@options.common
def decompress(**given: Any) -> int:
    """Restore each FILE.ofc to FILE, or standard input to standard output."""
    return run_decompress(**given)


@click.command()
@options.files
@options.memory_limit
@options.workers
@options.verbose
@options.common
def test(**given: Any) -> int:
    """Decode and check archives, and write nothing."""
    return run_decompress(**given, discard=True)


def run_decompress(
    files: Sequence[str],
    memory_limit: int | None,
    threads: int | None,
    scheduler: str | None,
    **destination: Any,
) -> int:
    from offcoder.archive.reading import Decoding

    transfer = Transfer(False, **destination)
    transfer.check_usage(files)
    with options.connected(scheduler, threads) as workers:
        return transfer.run(files, Decoding(memory_limit, *workers).read_file)
