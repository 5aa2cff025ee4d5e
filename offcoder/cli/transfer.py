"""What `compress`, `decompress` and `test` share: from each source to its output."""

import contextlib
import os
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from offcoder.cli import console, outputs
from offcoder.cli.console import STANDARD
from offcoder.cli.inputs import Input, opened, with_folders_opened
from offcoder.cli.options import PROTECTED
from offcoder.errors import OffcoderError
from offcoder.system import progress

SUFFIX = ".ofc"
SEPARATORS = os.sep, "/"
Pieces = Generator[bytes, None, None]
Convert = Callable[[Input, Path | None], Pieces]
"""Called with the source, and with the output if that is a new file."""
Verify = Callable[[Path, Path], None]
"""Called with the source and its output, before the source is removed."""


@dataclass
class Transfer:
    compressing: bool
    output: str | None = None
    stdout: bool = False
    force: bool = False
    rm: bool = False
    keep: bool = False
    suffix: str = SUFFIX
    recursive: bool = False
    verbose: int = 0
    discard: bool = False

    def check_usage(self, names: Sequence[str]) -> None:
        if self.rm and self.keep:
            raise click.UsageError("-k and --rm cannot be used together")
        if not self.suffix or any(mark in self.suffix for mark in SEPARATORS):
            raise click.UsageError("-S needs a suffix, such as .ofc")
        if self.output is not None and self.stdout:
            raise click.UsageError("-o and -c cannot be used together")
        if self.output not in (None, STANDARD) and (len(names) > 1 or self.recursive):
            raise click.UsageError("-o takes one FILE; use -c to join several")
        if self.output == "" or (self.output or "").endswith(SEPARATORS):
            raise click.UsageError("-o needs the name of a file")

    def run(
        self,
        names: Sequence[str],
        convert: Convert,
        verify: Verify | None = None,
    ) -> int:
        if self.recursive and names:
            names = list(
                with_folders_opened(names, lambda n: bool(self._suffix_of(n)) != self.compressing)
            )
            if not names:
                return 0
        if self.stdout or self.output == STANDARD:
            outputs.check_is_no_input(outputs.STDOUT, outputs.statuses(names))
        return console.each_file(names or [STANDARD], lambda name: self._one(name, convert, verify))

    def _suffix_of(self, name: str) -> str:
        """The suffix that marks `name` as an archive, if it has one."""
        base = Path(name).name.lower()
        known = self.suffix.lower(), SUFFIX
        return next((suffix for suffix in known if base.endswith(suffix) and base != suffix), "")

    def _destination(self, name: str) -> Path | None:
        if self.output not in (None, STANDARD):
            return Path(str(self.output))
        if self.discard or self.stdout or STANDARD in (self.output, name):
            if self.compressing and console.is_terminal(outputs.STDOUT) and not self.force:
                raise OffcoderError("compressed data is not written to a terminal without -f")
            return None
        suffix = self._suffix_of(name)
        if self.compressing and suffix and not self.force:
            raise OffcoderError(f"the name already ends in {suffix}; use -f to compress it again")
        if not self.compressing and not suffix:
            raise OffcoderError(
                f"the name does not end in {self.suffix}; name the output with -o or -c"
            )
        path = Path(name + self.suffix if self.compressing else name[: -len(suffix)])
        if not self.force:  # a pipe or a device too: only -o asks for one
            outputs.check_is_new(path)
        return path

    def _one(self, name: str, convert: Convert, verify: Verify | None) -> None:
        began, written = time.perf_counter(), 0
        if name != STANDARD and Path(name).is_dir() and not self.recursive:
            raise OffcoderError(
                "it is a folder: -r takes the files in it, and tar makes one of all"
            )
        with opened(name) as file, contextlib.ExitStack() as stack:
            is_typed = console.is_terminal(file.fileno())
            if not self.compressing and is_typed and not self.force:
                raise OffcoderError("compressed data is not read from a terminal without -f")
            source, path = Input(name, file), self._destination(name)
            self._spare_the_dictionary(name, path)
            new_file = None if outputs.is_stream(path) else path
            write = (
                None
                if self.discard
                else stack.enter_context(outputs.output(path, file.fileno(), self.force))
            )
            if not is_typed and not (
                write and path is None and console.is_terminal(outputs.STDOUT)
            ):
                size = source.status.st_size if source.is_regular else None
                stack.enter_context(console.progress_bar(console.shown(name), size))
            for piece in stack.enter_context(contextlib.closing(convert(source, new_file))):
                written += len(piece)
                if write:
                    write(piece)
        if self.verbose:
            self._report(name, source.count, written, time.perf_counter() - began)
        if self.rm and source.is_regular and name != STANDARD and new_file:
            if verify:
                with console.progress_bar(f"checking {path}", written):
                    verify(Path(name), new_file)
            source.remove()
        elif self.rm and name != STANDARD:
            progress.log.warning("%s is kept: --rm needs a regular file on both sides", name)

    def _spare_the_dictionary(self, name: str, path: Path | None) -> None:
        protected = outputs.statuses(click.get_current_context().meta.get(PROTECTED, []))
        endangered = outputs.statuses([*([path] if path else []), *([name] if self.rm else [])])
        if any(os.path.samestat(a, b) for a in protected for b in endangered):
            raise OffcoderError("the dictionary would be lost, and archives need it")

    def _report(self, name: str, read: int, written: int, seconds: float) -> None:
        original, coded = (read, written) if self.compressing else (written, read)
        rate = f"{8 * coded / original:.3f} bits per byte, " if original else ""
        speed = f"{original / seconds / 1e6:.2f} MB/s"
        console.say(f"{console.shown(name)}: {read:,} -> {written:,} bytes, {rate}{speed}", "")
