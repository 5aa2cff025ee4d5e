"""The disk cache of machine code: one file for each key, with a checksum that covers the key.

A file is run as it is, so it is read only if no other user could have written it or its folder.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

import xxhash

from offcoder.kernels.target import PACKAGE, origin
from offcoder.system import forks
from offcoder.system.whole_files import whole_file

SUFFIX = ".kernel"
MOST_BYTES = 64 << 20
"""Of one folder. All the built-in kernels for one CPU take about a twentieth of this."""
CHECK_BYTES = 16


def folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "offcoder")
        return
    if not getattr(sys, "frozen", False):  # such a program may be unpacked anew for each run
        yield PACKAGE / "__pycache__" / "kernels"
    with forks.postponed:
        import platformdirs

    try:
        folder = platformdirs.user_cache_path("offcoder")
    except (RuntimeError, KeyError, OSError):  # a user without a home
        return
    if folder.is_absolute():
        yield folder / "kernels"


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only those can write it who could change the running program anyway."""
    if not hasattr(os, "geteuid"):  # Windows keeps both folders to their owners by access lists
        return True
    owners = os.geteuid(), 0, origin().stat().st_uid
    return status.st_uid in owners and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _check(key: str, contents: bytes) -> bytes:
    return xxhash.xxh3_128_digest(key.encode() + contents)


def _open_without_links(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def load(key: str) -> bytes | None:
    for folder in folders():
        path = folder / (key + SUFFIX)
        with contextlib.suppress(OSError), open(path, "rb", opener=_open_without_links) as file:
            if _is_trusted(folder.stat()) and _is_trusted(os.fstat(file.fileno())):
                check, contents = file.read(CHECK_BYTES), file.read()
                if check == _check(key, contents):
                    return contents
    return None


def is_empty() -> bool:
    return not any(folder.is_dir() for folder in folders())


def writable_folder() -> Path | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(0o755, parents=True, exist_ok=True)
            if _is_trusted(folder.stat()) and os.access(folder, os.W_OK):
                return folder
    return None


def save(key: str, contents: bytes) -> None:
    """Where it cannot be saved, the next run compiles it again."""
    if folder := writable_folder():
        with contextlib.suppress(OSError):
            with whole_file(folder / (key + SUFFIX), 0o644, suffix=SUFFIX, syncs=False) as file:
                file.write(_check(key, contents) + contents)
            _prune(folder)


def _prune(folder: Path) -> None:
    """Remove what was used longest ago, until the folder is within its size."""
    files = []
    for path in folder.glob("*" + SUFFIX):
        with contextlib.suppress(FileNotFoundError):  # another process prunes too
            status = path.lstat()
            files.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
