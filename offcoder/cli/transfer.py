"""What `compress`, `decompress` and `test` share: from each source to its output."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import click

from offcoder import progress
from offcoder.cli import console, outputs
from offcoder.cli.console import STANDARD
from offcoder.errors import OffcoderError

SUFFIX = ".ofc"
CHANGED = "it changed while it was being read, and is kept"
Pieces = Generator[bytes, None, None]
Verify = Callable[[Path, Path], None]
"""Called with the source and its output, before the source is removed."""


@contextlib.contextmanager
def opened(name: str) -> Iterator[IO[bytes]]:
    with open(0 if name == STANDARD else name, "rb", closefd=name != STANDARD) as file:
        yield file


class _Counted:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.count = file, 0

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        if data is None:  # never to be taken for the end
            raise OffcoderError("the input is in non-blocking mode and has run dry")
        self.count += len(data)
        return data


@dataclass
class Transfer:
    compressing: bool
    output: str | None = None
    stdout: bool = False
    force: bool = False
    rm: bool = False
    verbose: int = 0
    discard: bool = False

    def check_usage(self, names: Sequence[str]) -> None:
        if self.output is not None and self.stdout:
            raise click.UsageError("-o and -c cannot be used together")
        if self.output not in (None, STANDARD) and len(names) > 1:
            raise click.UsageError("-o takes one FILE; use -c to join several")
        if self.output == "" or (self.output or "").endswith(os.sep):
            raise click.UsageError("-o needs the name of a file")

    def run(
        self,
        names: Sequence[str],
        convert: Callable[[Any], Pieces],
        verify: Verify | None = None,
    ) -> int:
        if self.stdout or self.output == STANDARD:
            outputs.check_is_no_input(outputs.STDOUT, outputs.statuses(names))
        return console.each_file(names or [STANDARD], lambda name: self._one(name, convert, verify))

    def _destination(self, name: str) -> Path | None:
        if self.output not in (None, STANDARD):
            return Path(str(self.output))
        if self.discard or self.stdout or STANDARD in (self.output, name):
            if self.compressing and os.isatty(outputs.STDOUT) and not self.force:
                raise OffcoderError("compressed data is not written to a terminal without -f")
            return None
        is_archive = Path(name).suffix.lower() == SUFFIX
        if self.compressing and is_archive and not self.force:
            raise OffcoderError(f"the name already ends in {SUFFIX}; use -f to compress it again")
        if not self.compressing and not is_archive:
            raise OffcoderError(f"the name does not end in {SUFFIX}; name the output with -o or -c")
        path = Path(name + SUFFIX if self.compressing else name[: -len(SUFFIX)])
        if not self.force:  # a pipe or a device too: only -o asks for one
            outputs.check_is_new(path)
        return path

    def _one(self, name: str, convert: Callable[[Any], Pieces], verify: Verify | None) -> None:
        began, written = time.monotonic(), 0
        with opened(name) as file, contextlib.ExitStack() as stack:
            if not self.compressing and file.isatty() and not self.force:
                raise OffcoderError("compressed data is not read from a terminal without -f")
            status, source, path = os.fstat(file.fileno()), _Counted(file), self._destination(name)
            is_file = stat.S_ISREG(status.st_mode)
            removing = self.rm and is_file and name != STANDARD and not outputs.is_stream(path)
            write = (
                None
                if self.discard
                else stack.enter_context(outputs.output(path, file.fileno(), self.force))
            )
            if not file.isatty() and not (write and path is None and os.isatty(outputs.STDOUT)):
                size = status.st_size if is_file else None
                stack.enter_context(console.progress_bar(console.shown(name), size))
            for piece in stack.enter_context(contextlib.closing(convert(source))):
                written += len(piece)
                if write:
                    write(piece)
        if self.verbose:
            self._report(name, source.count, written, time.monotonic() - began)
        if removing and path:
            if verify:
                with console.progress_bar(f"checking {path}", written):
                    verify(Path(name), path)
            _remove_unchanged(Path(name), status)
        elif self.rm and name != STANDARD:
            progress.log.warning("%s is kept: --rm needs a regular file on both sides", name)

    def _report(self, name: str, read: int, written: int, seconds: float) -> None:
        original, coded = (read, written) if self.compressing else (written, read)
        rate = f"{8 * coded / original:.3f} bits per byte, " if original else ""
        speed = f"{original / seconds / 1e6:.2f} MB/s"
        console.say(f"{console.shown(name)}: {read:,} -> {written:,} bytes, {rate}{speed}", "")


def _remove_unchanged(path: Path, before: os.stat_result) -> None:
    now = path.stat()
    unchanged = (now.st_size, now.st_mtime_ns) == (before.st_size, before.st_mtime_ns)
    if not (unchanged and os.path.samestat(now, before)):
        raise OffcoderError(CHANGED)
    path.unlink()
