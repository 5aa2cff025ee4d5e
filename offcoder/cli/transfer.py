"""What `compress`, `decompress` and `test` share: from each source to its output."""

import contextlib
import os
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import click

from offcoder.archive import SUFFIX
from offcoder.cli import console, outputs
from offcoder.cli.callbacks import PROTECTED
from offcoder.cli.console import STANDARD
from offcoder.cli.inputs import Input, opened, with_folders_opened
from offcoder.errors import OffcoderError
from offcoder.system import progress
from offcoder.system.parallel import Job, Pipeline

OTHER_SUFFIXES = dict.fromkeys([".gz", ".bz2", ".xz", ".zst"], "") | {
    ".tgz": ".tar",
    ".txz": ".tar",
}
"""Other compressors' suffixes, and what stays of each."""
SEPARATORS = os.sep, "/"
SMALL_FILE, SMALL_FILE_MEMORY = 4 << 20, 512 << 20
"""The second is about the most that such a file takes, at any level."""
Pieces = Generator[bytes, None, None]
Convert = Callable[[Input, Path | None], Pieces]
"""Called with the source, and with the output if that is a new file."""
Verify = Callable[[Path, Path], None]
"""Called with the source and its output, before the source is removed."""


def _is_small(name: str) -> bool:
    return name != STANDARD and os.path.isfile(name) and os.path.getsize(name) <= SMALL_FILE  # noqa: PTH113, PTH202


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _side_by_side(names: list[str], work: Callable[[str], None], threads: int | None) -> int:
    """As `console.each_file`. What each has to say comes in their order."""

    def held(name: str) -> tuple[int, list[str]]:
        with console.holding() as lines:
            return console.each_file([name], work), lines

    jobs = [Job(held, (name,), 1, SMALL_FILE_MEMORY, is_light=True) for name in names]
    status = 0
    with console.progress_bar(f"{len(names):,} files", len(names)):
        for own, lines in Pipeline[tuple[int, list[str]]](threads).run(jobs):
            status = max(status, own)
            console.release(lines)
    return status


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
    exclude: Sequence[str] = ()
    recompress: bool = False
    verbose: int = 0
    discard: bool = False
    _only_copies: set[tuple[int, int]] = field(default_factory=set, init=False)
    """The outputs whose sources have been removed. Two sources can have one output's name."""

    def check_usage(self, names: Sequence[str]) -> None:
        if self.rm and self.keep:
            raise click.UsageError("-k and --rm cannot be used together")
        if self.exclude and not self.recursive:
            raise click.UsageError("--exclude goes with -r")
        if self.recompress and not self.compressing:
            raise click.UsageError(
                "--recompress is for compressing; `offcoder cat` prints such files"
            )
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
        threads: int | None,
        verify: Verify | None = None,
    ) -> int:
        if self.recursive and names:
            names = list(with_folders_opened(names, self._is_wanted, self.exclude))
            if not names:
                return 0
        if self.stdout or self.output == STANDARD:
            outputs.check_is_no_input(outputs.STDOUT, outputs.statuses(names))
        protected = outputs.statuses(click.get_current_context().meta.get(PROTECTED, []))
        one = partial(self._one, convert=convert, verify=verify, protected=protected)
        status = 0
        for are_small, group in groupby(names or [STANDARD], self._shares_threads(names, threads)):
            each = partial(_side_by_side, threads=threads) if are_small else console.each_file
            status = max(status, each(list(group), one))
        return status

    def _is_wanted(self, name: str) -> bool:
        if not self.compressing:
            return bool(self._suffix_of(name))
        return not self._suffix_of(name) and (
            self.recompress or Path(name).suffix.lower() not in OTHER_SUFFIXES
        )

    def _current_archive(self, source: Input) -> Path | None:
        """With -r: one that has the source's time, and its length unless that was compressed."""
        from offcoder.archive.walking import Walker

        is_beside = self.compressing and not (self.force or self.stdout or self.output)
        if not (self.recursive and is_beside and source.is_regular):
            return None
        with contextlib.suppress(OSError, OffcoderError):
            path = Path(self._beside(source.name))
            if path.is_file() and path.stat().st_mtime_ns == source.status.st_mtime_ns:
                with path.open("rb") as file:
                    length = sum(item.block.length for item in Walker(file).survey() if item.block)
                is_unpacked = self.recompress and Path(source.name).suffix.lower() in OTHER_SUFFIXES
                return path if is_unpacked or length == source.status.st_size else None
        return None

    def _shares_threads(self, names: Sequence[str], threads: int | None) -> Callable[[str], bool]:
        """Tells the files that are too small for threads of their own, unless the order matters."""
        if len(names) < 2 or threads == 1 or ((self.stdout or self.output) and not self.discard):
            return lambda _: False
        paths = [os.path.realpath(name).lower() for name in names]
        made = [self._beside(path).lower() for path in paths if not self.discard]
        return _is_small if len({*paths, *made}) == len(paths) + len(made) else lambda _: False

    def _beside(self, name: str) -> str:
        if self.recompress and (other := Path(name).suffix.lower()) in OTHER_SUFFIXES:
            name = name[: -len(other)] + OTHER_SUFFIXES[other]
        if self.compressing:
            return name + self.suffix
        return name[: len(name) - len(self._suffix_of(name))]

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
        path = Path(self._beside(name))
        if not self.force:  # a pipe or a device too: only -o asks for one
            outputs.check_is_new(path)
        return path

    def _one(
        self, name: str, convert: Convert, verify: Verify | None, protected: list[os.stat_result]
    ) -> None:
        if name != STANDARD and Path(name).is_dir() and not self.recursive:
            raise OffcoderError(
                "it is a folder: -r takes the files in it, and tar makes one of all"
            )
        with opened(name) as file:
            if not self.compressing and console.is_terminal(file.fileno()) and not self.force:
                raise OffcoderError("compressed data is not read from a terminal without -f")
            current = self._current_archive(source := Input(name, file))
            path = current or self._destination(name)
            self._spare_the_dictionary(name, path, protected)
            new_file = None if outputs.is_stream(path) else path
            if not current:
                self._spare_the_only_copy(new_file)
                self._convert(source, path, new_file, convert)
        if self.rm and source.is_regular and name != STANDARD and new_file:
            if verify:
                with console.progress_bar(f"checking {path}", new_file.stat().st_size):
                    verify(Path(name), new_file)
            source.remove()
            self._only_copies.add(_identity(new_file))
        elif self.rm and name != STANDARD:
            progress.log.warning("%s is kept: --rm needs a regular file on both sides", name)

    def _convert(
        self, source: Input, path: Path | None, new_file: Path | None, convert: Convert
    ) -> None:
        began, written, write = time.perf_counter(), 0, None
        with contextlib.ExitStack() as stack:
            if not self.discard:
                write = stack.enter_context(outputs.output(path, source.fileno(), self.force))
            is_shown = write and path is None and console.is_terminal(outputs.STDOUT)
            if not is_shown and not console.is_terminal(source.fileno()):
                size = source.status.st_size if source.is_regular and not self.recompress else None
                stack.enter_context(console.progress_bar(console.shown(source.name), size))
            for piece in stack.enter_context(contextlib.closing(convert(source, new_file))):
                written += len(piece)
                if write:
                    write(piece)
        if self.verbose:
            self._report(source.name, source.count, written, time.perf_counter() - began)

    def _spare_the_dictionary(
        self, name: str, path: Path | None, protected: list[os.stat_result]
    ) -> None:
        endangered = outputs.statuses([*([path] if path else []), *([name] if self.rm else [])])
        if any(os.path.samestat(a, b) for a in protected for b in endangered):
            raise OffcoderError("the dictionary would be lost, and archives need it")

    def _spare_the_only_copy(self, path: Path | None) -> None:
        if self._only_copies and path and path.exists() and _identity(path) in self._only_copies:
            raise OffcoderError(f"{path} is all that is left of another file, and is not replaced")

    def _report(self, name: str, read: int, written: int, seconds: float) -> None:
        original, coded = (read, written) if self.compressing else (written, read)
        rate = f"{8 * coded / original:.3f} bits per byte, " if original else ""
        speed = f"{original / seconds / 1e6:.2f} MB/s"
        console.say(f"{console.shown(name)}: {read:,} -> {written:,} bytes, {rate}{speed}", "")
