"""Writing results so that no accident costs data, or leaves half a file."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from offcoder.cli.attributes import copy_attributes
from offcoder.errors import OffcoderError
from offcoder.system.staging import staged

Write = Callable[[bytes], None]
STDOUT = 1


class ReaderGone(Exception):
    """The pipe was closed at its other end, as by `head`."""


def _writer(descriptor: int) -> Write:
    def write(data: bytes) -> None:
        view = memoryview(data)
        try:
            while view:
                view = view[os.write(descriptor, view) :]
        except BrokenPipeError:
            raise ReaderGone from None

    return write


write_stdout = _writer(STDOUT)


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
        with os.fdopen(
            os.open(path, os.O_WRONLY | getattr(os, "O_BINARY", 0) | appending), "wb"
        ) as file:
            yield _writer(file.fileno())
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
    original = None if source is None else os.fstat(source)
    original = original if original and stat.S_ISREG(original.st_mode) else None
    replaced = _status(path)
    mode = 0o600 if original or private else replaced.st_mode & 0o666 if replaced else 0o666
    with staged(path, mode, Path.replace if force else _publish_as_new) as file:
        yield _writer(file.fileno())
        if original and source is not None:
            copy_attributes(source, original, file.fileno(), Path(file.name))


def _publish_as_new(temporary: Path, path: Path) -> None:
    # Unlike a rename, a link never replaces a file that has appeared meanwhile.
    with contextlib.suppress(OSError):
        return path.hardlink_to(temporary)
    check_is_new(path)
    temporary.replace(path)
