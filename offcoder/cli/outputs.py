"""Writing results so that no accident costs data, or leaves half a file."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from offcoder.cli.attributes import copy_attributes
from offcoder.errors import BusyError, OffcoderError
from offcoder.system.whole_files import make_writable, publish_as_new, whole_file

Write = Callable[[bytes], None]
STDOUT = 1
READER_IS_GONE = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)


class ReaderGone(Exception):
    """The pipe was closed at its other end, as by `head`."""


def writer_to(file: IO[bytes]) -> Write:
    """`file` has no buffer, so its own `write` may take only a part, as after Ctrl-Z."""

    def write(data: bytes) -> None:
        view = memoryview(data)
        try:
            while view:
                if (count := file.write(view)) is None:
                    raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
                view = view[count:]
        except OSError as error:
            if error.errno in READER_IS_GONE:
                raise ReaderGone from None
            raise

    return write


def write_stdout(data: bytes) -> None:
    """Not by `os.write`: only a file object gives UTF-8 to a Windows console as text."""
    with open(STDOUT, "wb", buffering=0, closefd=False) as file:
        writer_to(file)(data)


def stdout_encoding() -> str:
    return sys.__stdout__.encoding if sys.__stdout__ else "utf-8"


def _status(target: Path | int) -> os.stat_result | None:
    try:
        return os.stat(target)  # noqa: PTH116
    except OSError:
        return None


def statuses(names: Sequence[str | Path]) -> list[os.stat_result]:
    return [status for name in names if (status := _status(Path(name)))]


def are_private(names: Sequence[str]) -> bool:
    """Whether any of these is hidden from other users. An output with their text is then too."""
    paths = [Path(name).resolve() for name in names if Path(name).exists()]
    folders = statuses(list({folder for path in paths for folder in path.parents}))
    is_closed = any(not folder.st_mode & stat.S_IXOTH for folder in folders)
    return (
        len(paths) < len(names)
        or is_closed
        or any(not s.st_mode & stat.S_IROTH for s in statuses(paths))
    )


def check_is_no_input(target: Path | int, inputs: Sequence[os.stat_result]) -> None:
    status = _status(target)
    keeps_data = status and (stat.S_ISREG(status.st_mode) or stat.S_ISBLK(status.st_mode))
    if status and keeps_data and any(os.path.samestat(status, source) for source in inputs):
        raise OffcoderError("the output is the input")


def is_stream(path: Path | None) -> bool:
    """Whether the output is written to, not made anew: a device, a pipe, standard output."""
    if path is None:
        return True
    status, stdout = _status(path), _status(STDOUT)
    if status and stdout and path.is_symlink() and os.path.samestat(status, stdout):
        return True
    return status is not None and not stat.S_ISREG(status.st_mode)


@contextlib.contextmanager
def output(
    path: Path | None, source: int | None, force: bool, private: bool = False
) -> Iterator[Write]:
    """Write to `path`, or with None to standard output. A file appears only whole and synced.

    `source` is the descriptor of the input, whose permissions a new file gets.
    """
    check_is_no_input(
        STDOUT if path is None else path, [] if source is None else [os.fstat(source)]
    )
    if path is None:
        yield write_stdout
    elif is_stream(path):
        if stat.S_ISBLK(path.stat().st_mode) and not force:
            raise OffcoderError(f"{path} is a disk; use -f to overwrite it")
        appending = os.O_APPEND if path.is_file() else 0
        flags = os.O_WRONLY | getattr(os, "O_BINARY", 0) | appending
        with os.fdopen(os.open(path, flags), "wb", buffering=0) as file:
            yield writer_to(file)
    else:
        with _new_file(path, source, force, private) as write:
            yield write


def check_is_new(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.lstat()
        raise OffcoderError(f"{path} already exists; use -f to replace it")


@contextlib.contextmanager
def _new_file(path: Path, source: int | None, force: bool, private: bool) -> Iterator[Write]:
    if not force:
        check_is_new(path)
    check_has_no_writer(path)
    original = None if source is None else os.fstat(source)
    original = original if original and stat.S_ISREG(original.st_mode) else None
    replaced = _status(path)
    mode = 0o600 if original or private else replaced.st_mode & 0o666 if replaced else 0o666
    with whole_file(path, mode, _replace if force else _publish_as_new) as file:
        yield writer_to(file.raw)  # type: ignore[attr-defined]
        if original and source is not None:
            copy_attributes(source, original, file.fileno(), Path(file.name))


def check_has_no_writer(path: Path) -> None:
    """Whatever it wrote after the file was replaced or removed would be lost."""
    if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK):
        from offcoder.system.writers import is_being_written

        if is_being_written(path):
            raise BusyError(f"a writer has {path} open, so it is kept")


def _publish_as_new(temporary: Path, path: Path) -> None:
    check_is_new(path)
    publish_as_new(temporary, path)


def _replace(temporary: Path, path: Path) -> None:
    make_writable(path)
    temporary.replace(path)
