"""Following logs by their names, as `tail -F` does."""

import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from offcoder.archive.contents import contents_of, pieces_of
from offcoder.cli import console, outputs
from offcoder.cli.inputs import opened
from offcoder.errors import OffcoderError

PAUSE_SECONDS = 0.2
LAST_BYTES = 4
"""Too few to reach a run's marker, which is the one byte of a log that changes."""
Read = Callable[[io.BufferedReader], Iterator[bytes]]


def _ending(file: io.BufferedReader, size: int) -> bytes:
    """The bytes before `size`. They differ once the file was cut, even if it has grown again."""
    raw, start = file.raw, max(size - LAST_BYTES, 0)
    position = raw.tell()
    raw.seek(start, os.SEEK_SET)
    ending = raw.read(size - start)
    raw.seek(position, os.SEEK_SET)
    return ending or b""


def _has_successor(name: str, file: io.BufferedReader) -> bool:
    """While a new file is empty, the writer may still hold the old one."""
    own = os.fstat(file.fileno())
    return any(new.st_size and not os.path.samestat(new, own) for new in outputs.statuses([name]))


def _followed(name: str, read: Read, reading: dict[str, Any]) -> Iterator[bytes]:
    """An empty piece says that there is nothing more for now."""
    Path(name).stat()
    while True:
        while not any(status.st_size for status in outputs.statuses([name])):
            read = pieces_of
            yield b""
        with opened(name) as file, contents_of(file, **reading) as contents:
            while True:
                is_last = _has_successor(name, file)
                ending = _ending(file, size := os.fstat(file.fileno()).st_size)
                yield from filter(None, read(contents))
                read = pieces_of
                yield b""
                if is_last or _ending(file, size) != ending:
                    break


def follow_all(names: Sequence[str], first_read: Read, reading: dict[str, Any]) -> NoReturn:
    logs = {name: _followed(name, first_read, reading) for name in names}
    while True:
        for name, log in logs.items():
            try:
                for piece in iter(log.__next__, b""):
                    outputs.write_stdout(piece)
            except OffcoderError as error:
                raise OffcoderError(console.describe(error, name)) from None
        time.sleep(PAUSE_SECONDS)
