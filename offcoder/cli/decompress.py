"""`offcoder decompress` and `offcoder test`"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from offcoder.cli import console, options
from offcoder.cli.inputs import READ_BYTES, Input
from offcoder.cli.transfer import Pieces, Transfer
from offcoder.errors import LimitError

if TYPE_CHECKING:
    from offcoder.archive.decoding import Decoding

UNCHECKED_OUTPUT = 1 << 30
"""Smaller contents are written without asking for the free space, which some disks misreport."""


@click.command()
@options.files
@options.destination
@options.limits
@options.model_path
@options.salvage
@options.dictionary
@options.workers
@options.verbose
@options.common
def decompress(**given: Any) -> int:
    """Restore each FILE.ofc to FILE, or standard input to standard output."""
    return run_decompress(**given)


@click.command()
@options.files
@options.recursive
@options.limits
@options.model_path
@options.dictionary
@options.workers
@options.verbose
@options.common
def test(**given: Any) -> int:
    """Decode and check archives, and write nothing."""
    return run_decompress(**given, salvage=False, discard=True)


def run_decompress(
    files: Sequence[str],
    memory_limit: int | None,
    output_limit: int | None,
    work_limit: int | None,
    model_path: str | None,
    dictionary: Any,
    salvage: bool,
    threads: int | None,
    scheduler: str | None,
    **destination: Any,
) -> int:
    from offcoder.archive.decoding import Decoding
    from offcoder.archive.format import MAGIC

    transfer, faults = Transfer(compressing=False, **destination), list[str]()
    transfer.check_usage(files)
    if salvage and transfer.rm:
        raise click.UsageError("--salvage keeps the archive, and cannot be used with --rm")

    def convert(source: Input, path: Path | None) -> Pieces:
        if salvage:
            yield from _salvaged(source, decoding, faults)
        elif (
            transfer.force
            and transfer.stdout
            and not transfer.discard
            and not source.starts_with(MAGIC)
        ):
            yield from iter(lambda: source.read1(READ_BYTES), b"")  # as `xz -dcf` and `zcat -f` do
        else:
            size = decoding.survey(source) if source.seekable() else 0
            room = _room_for(path) if output_limit is None else None
            _check_room(size, room)
            written = 0
            with contextlib.closing(decoding.read_file(source)) as blocks:
                for piece in iter(blocks.__next__, b""):
                    _check_room(written := written + len(piece), room)
                    yield piece

    with options.connected(scheduler, threads) as (threads, executor):
        decoding = Decoding(
            memory_limit=memory_limit,
            output_limit=output_limit,
            work_limit=work_limit,
            model_path=model_path,
            dictionary=dictionary,
            threads=threads,
            executor=executor,
        )
        return transfer.run(files, convert, 1 if memory_limit else threads) or int(bool(faults))


def _room_for(path: Path | None) -> int | None:
    return max(shutil.disk_usage(path.parent).free, UNCHECKED_OUTPUT) if path else None


def _check_room(size: int, room: int | None) -> None:
    if room is not None and size > room:
        raise LimitError(
            f"the contents are more than the {room:,} bytes free; --output-limit lifts this"
        )


def _salvaged(source: Input, decoding: "Decoding", faults: list[str]) -> Pieces:
    from offcoder.archive.salvage import Salvage

    def report(fault: str) -> None:
        faults.append(fault)
        console.say(f"{console.shown(source.name)}: {fault}")

    with _mapped(source) as data:
        yield from Salvage(data, decoding, report).contents()


@contextlib.contextmanager
def _mapped(source: Input) -> Iterator[Any]:
    """A copy, since the source may be a pipe, or change."""
    import mmap
    import tempfile

    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source.file, copy)
        copy.flush()
        if not copy.tell():
            yield b""
            return
        with mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data
