"""Writing results so that no accident costs data, or leaves half a file."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from offcoder.errors import OffcoderError

Write = Callable[[bytes], None]
STDOUT = 1
_unfinished: set[Path] = set()


class ReaderGone(Exception):
    """The pipe was closed at its other end, as by `head`."""


def remove_unfinished() -> None:
    for path in list(_unfinished):
        path.unlink(missing_ok=True)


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
def output(path: Path | None, source: os.stat_result | None, force: bool) -> Iterator[Write]:
    """Write to `path`, or with None to standard output. A file appears only whole and synced."""
    check_is_no_input(STDOUT if path is None else path, [source] if source else [])
    if path is None:
        yield write_stdout
    elif is_stream(path):
        if stat.S_ISBLK(path.stat().st_mode) and not force:
            raise OffcoderError(f"{path} is a disk; use -f to overwrite it")
        appending = os.O_APPEND if path.is_file() else 0
        with os.fdopen(os.open(path, os.O_WRONLY | appending), "wb") as file:
            yield _writer(file.fileno())
    else:
        with _new_file(path, source, force) as write:
            yield write


def _exists(path: Path) -> OffcoderError:
    return OffcoderError(f"{path} already exists; use -f to replace it")


@contextlib.contextmanager
def _new_file(path: Path, source: os.stat_result | None, force: bool) -> Iterator[Write]:
    with contextlib.suppress(FileNotFoundError):
        if path.lstat() and not force:
            raise _exists(path)
    model = source if source and stat.S_ISREG(source.st_mode) else None
    replaced = _status(path)
    mode = 0o600 if model else replaced.st_mode & 0o666 if replaced else 0o666
    temporary = path.with_name(f".offcoder-{secrets.token_hex(8)}")
    _unfinished.add(temporary)
    try:
        with open(
            temporary, "xb", 0, opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            yield _writer(file.fileno())
            if model:
                _copy_attributes(model, file.fileno())
            os.fsync(file.fileno())
        _publish(temporary, path, force)
    except OSError as error:
        if error.filename in (str(temporary), temporary):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
        _unfinished.discard(temporary)
    _sync_folder(path.parent)


def _copy_attributes(source: os.stat_result, descriptor: int) -> None:
    if os.name != "posix":
        return
    for owner in (source.st_uid, -1), (-1, source.st_gid):
        with contextlib.suppress(OSError):
            os.fchown(descriptor, *owner)
    mode = source.st_mode & 0o777
    if os.fstat(descriptor).st_gid != source.st_gid:  # another group gets no more than anyone
        shared = mode & mode >> 3 & 0o7
        mode = mode & 0o700 | shared << 3 | shared
    with contextlib.suppress(PermissionError):  # as on FAT; the file then stays private
        os.fchmod(descriptor, mode)
    with contextlib.suppress(PermissionError):
        os.utime(descriptor, ns=(source.st_atime_ns, source.st_mtime_ns))


def _publish(temporary: Path, path: Path, force: bool) -> None:
    if not force:
        # Unlike a rename, a link never replaces a file that has appeared meanwhile.
        with contextlib.suppress(OSError):
            return path.hardlink_to(temporary)
        if os.path.lexists(path):
            raise _exists(path)
    temporary.replace(path)


def _sync_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # a folder that may be written but not listed
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
