"""Files that appear only whole: written under another name, and then renamed."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

_unfinished: dict[Path, IO[bytes] | None] = {}


def remove_unfinished() -> None:
    """For a program that is ending by a signal."""
    for path, file in list(_unfinished.items()):
        with contextlib.suppress(OSError):
            if file:
                file.close()  # Windows removes no file that is open
            path.unlink()


@contextlib.contextmanager
def whole_file(
    path: Path,
    mode: int,
    publish: Callable[[Path, Path], object] = Path.replace,
    suffix: str = "",
    syncs: bool = True,
) -> Iterator[IO[bytes]]:
    """A new file, which `publish` turns into `path` if the block ends well."""
    temporary = path.with_name(f".offcoder-{os.urandom(8).hex()}{suffix}")
    _unfinished[temporary] = None
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _unfinished[temporary] = file
            yield file
            file.flush()
            if syncs:
                _sync(file.fileno())
        publish(temporary, path)
    except OSError as error:
        if error.filename in (str(temporary), temporary):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
        del _unfinished[temporary]
    if syncs:
        _sync_folder(path.parent)


def make_writable(path: Path) -> None:
    """Windows removes and replaces no file that is read-only."""
    if os.name == "nt" and path.exists():
        path.chmod(0o666)


def publish_as_new(temporary: Path, path: Path) -> None:
    """Unlike a rename, a link never replaces a file that has appeared meanwhile."""
    if os.name == "nt":
        temporary.rename(path)  # there it replaces nothing
        return
    with contextlib.suppress(OSError):
        return path.hardlink_to(temporary)
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    temporary.replace(path)


def _sync_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # a folder that may be written but not listed
        return
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    """As far as the file system can. On macOS, `fsync` leaves the data in the disk's own cache."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # type: ignore[attr-defined]
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise
