"""`offcoder cat`"""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import click

from offcoder.archive.contents import PIECE_BYTES, contents_of, pieces_of
from offcoder.cli import console, options, outputs
from offcoder.cli.inputs import opened

USUAL_LINE_BYTES = 256


def _span(_: Any, parameter: Any, given: str | None) -> slice | None:
    if given is None:
        return None
    if given.count(":") != 1:
        raise click.BadParameter(f"{given!r} is not a range such as 100:200, 1M: or :4k")
    return slice(*(options.Size()(each, parameter) if each else None for each in given.split(":")))


@click.command()
@options.files
@click.option("--tail", type=click.IntRange(0, 1 << 40), metavar="N", help="The last N lines.")
@click.option("--bytes", "span", metavar="START:STOP", callback=_span, help="Counted from 0.")
@click.option("--follow", is_flag=True, help="Wait for more, also when the log is rotated.")
@options.limits
@options.model_path
@options.dictionary
@options.threads
@options.common
def cat(
    files: Sequence[str], tail: int | None, span: slice | None, follow: bool, **reading: Any
) -> int:
    """Print the contents of offcoder, gzip, bzip2, xz, zstd and plain files."""
    if span and (follow or tail is not None):
        raise click.UsageError("--bytes cannot be used with --tail or --follow")
    outputs.check_is_no_input(outputs.STDOUT, outputs.statuses(files))
    chosen: Any = pieces_of
    if span:
        chosen = partial(_between, span)
    elif tail is not None:
        chosen = partial(_last_lines, tail)
    if follow and files and console.STANDARD not in files:
        from offcoder.cli.following import follow_all

        follow_all(files, chosen, reading)

    def show(name: str) -> None:
        with opened(name) as file, contents_of(file, **reading) as contents:
            for piece in chosen(contents):
                outputs.write_stdout(piece)

    return console.each_file(files or [console.STANDARD], show)


def _between(span: slice, contents: io.BufferedReader) -> Iterator[bytes]:
    start, stop = min(span.start or 0, 1 << 62), 1 << 62 if span.stop is None else span.stop
    origin = contents.tell() if contents.seekable() else None  # standard input may be partly read
    position = 0 if origin is None or not start else contents.seek(origin + start) - origin
    while position < stop and (piece := contents.read1(min(PIECE_BYTES, stop - position))):
        yield piece[max(start - position, 0) :]
        position += len(piece)


def _last_lines(count: int, contents: io.BufferedReader) -> Iterator[bytes]:
    """This leaves `contents` at the end."""
    if not contents.seekable():
        yield b"".join(deque(contents, count))
        return
    origin, end, size = contents.tell(), contents.seek(0, io.SEEK_END), USUAL_LINE_BYTES * count
    while count:
        start = contents.seek(max(end - size, origin))
        lines = deque(io.BytesIO(contents.read(end - start)), count + 1)
        if len(lines) > count or start == origin:
            yield b"".join(list(lines)[-count:])
            return
        size *= 8
