"""`offcoder grep`"""

import contextlib
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import click

import offcoder
from offcoder.archive.contents import contents_of, pieces_of
from offcoder.cli import console, outputs
from offcoder.cli.inputs import opened
from offcoder.errors import OffcoderError
from offcoder.system.parallel import Job, Pipeline

FOUND, NOT_FOUND, TROUBLE = range(3)
WITH_VALUE = "-A -B -C -D -e -f -m --after-context --before-context --context --devices --regexp "
WITH_VALUE += "--file --max-count --label --binary-files --group-separator --dictionary"
FOR_FOLDERS = r"-[dRr]|--(dereference-)?recursive|--directories|--include|--exclude.*"
MEMORY_OF_A_FILE = 512 << 20


class _Search(NamedTuple):
    options: list[str]
    files: list[str]
    dictionary: Any


def _parsed(arguments: Sequence[str], folder: Path) -> _Search:
    """A file of patterns is copied to `folder`, since a pipe can be read only once."""
    given, operands, left = list[tuple[str, str | None]](), list[str](), list(arguments)
    while left:
        if (argument := left.pop(0)) == "--":
            operands, left = operands + left, []
        elif not (found := re.fullmatch(r"(--[^=]+|-\d+|-.)(.*)", argument, re.S)):
            operands.append(argument)
        elif re.fullmatch(FOR_FOLDERS, (flag := found[1])):
            raise click.UsageError(f"{flag} is not supported: name the files, or use find")
        elif flag in WITH_VALUE.split() and not found[2]:
            if not left:
                raise click.UsageError(f"{flag} needs a value")
            given.append((flag, left.pop(0)))
        elif flag.startswith("--") or flag in WITH_VALUE.split():
            given.append((flag, found[2][flag.startswith("--") :] if found[2] else None))
        else:
            given.append((flag, None))
            left[:0] = [f"-{found[2]}"] * bool(found[2])
    if not {"-e", "-f", "--regexp", "--file"} & {flag for flag, _ in given}:
        if not operands:
            raise click.UsageError("grep needs a PATTERN")
        given.append(("-e", operands.pop(0)))
    options, dictionary = ["-H"] * (len(operands) > 1), None
    for number, (flag, value) in enumerate(given):
        if flag in ("-f", "--file"):
            with opened(str(value)) as patterns:
                Path(value := str(folder / str(number))).write_bytes(patterns.read())
        if flag == "--dictionary":
            dictionary = offcoder.Dictionary.load(str(value))
        elif value is None:
            options.append(flag)
        else:
            options += [f"{flag}={value}"] if flag.startswith("--") else [flag, value]
    return _Search(options, operands or [console.STANDARD], dictionary)


def _grep(search: _Search, name: str, output: IO[bytes] | None) -> int:
    label = [f"--label={name}"] * (name != console.STANDARD)
    threads = 1 if len(search.files) > 1 else None
    try:
        with (
            opened(name) as file,
            contents_of(file, threads=threads, dictionary=search.dictionary) as contents,
            subprocess.Popen(
                ["grep", *label, *search.options], 0, None, subprocess.PIPE, output
            ) as grep,
            contextlib.suppress(outputs.ReaderGone),  # it has seen enough
        ):
            assert grep.stdin
            write = outputs.writer_to(grep.stdin)
            for piece in pieces_of(contents):
                write(piece)
    except (OffcoderError, OSError, MemoryError) as error:
        if not {"-s", "--no-messages"} & set(search.options) or isinstance(error, OffcoderError):
            console.complain(error, name)
        return TROUBLE
    if -grep.returncode == getattr(signal, "SIGPIPE", None):
        raise outputs.ReaderGone
    return grep.returncode if grep.returncode in (FOUND, NOT_FOUND) else TROUBLE


def _search_all(search: _Search, folder: Path) -> int:
    """The first file's lines appear at once. The others' wait in `folder` for their turn."""

    def held(number: int, name: str) -> tuple[int, Path]:
        with (path := folder / f"lines-{number}").open("wb") as lines:
            return _grep(search, name, lines if number else None), path

    jobs = [Job(held, each, 1, MEMORY_OF_A_FILE, is_light=True) for each in enumerate(search.files)]
    statuses, is_quiet = set(), {"-q", "--quiet", "--silent"} & set(search.options)
    for status, path in Pipeline[tuple[int, Path]](None).run(jobs):
        if is_quiet and status == FOUND:
            return FOUND
        statuses.add(status)
        with path.open("rb") as lines:
            for piece in pieces_of(lines):
                outputs.write_stdout(piece)
        path.unlink()
    return TROUBLE if TROUBLE in statuses else min(statuses)


class _Unparsed(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["--help"]:
            return super().parse_args(context, args[:1])
        context.params["arguments"] = args
        return []


@click.command(
    cls=_Unparsed,
    options_metavar="[GREP'S OPTIONS] PATTERN [FILE]...",
    context_settings={"help_option_names": ["--help"]},
)
def grep(arguments: Sequence[str]) -> int:
    """Run the system's grep on the contents of compressed or plain files, several at a time.

    The exit status is grep's: 0 if a line is found, 1 if none is, and 2 after an error.
    An archive that needs a dictionary takes --dictionary NAME.ofd.
    """
    if not shutil.which("grep"):
        raise click.UsageError(
            "there is no grep on the path: pipe `offcoder cat` into another tool"
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            search = _parsed(arguments, Path(folder))
            outputs.check_is_no_input(outputs.STDOUT, outputs.statuses(search.files))
        except (OffcoderError, OSError) as error:
            raise click.UsageError(console.describe(error)) from None
        return _search_all(search, Path(folder))
