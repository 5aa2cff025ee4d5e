"""One writer for each file, while any number read it.

filelock and portalocker lock a file's first bytes on Windows, where that shuts readers out.
"""

import contextlib
import os
import stat
import sys
import time
from typing import Any, Literal

from offcoder.errors import BusyError

BUSY = "another writer has the archive open"
TRIES, SECONDS_BETWEEN = 20, 0.005
"""A reader holds the lock for a moment, when it asks whether there is a writer."""

BEYOND_THE_DATA = 1 << 43
Operation = Literal["EX", "SH", "UN"]
"""To write, to ask whether anyone does, and to let go."""


def _change(descriptor: int, operation: Operation) -> None:
    if sys.platform == "win32":
        import msvcrt

        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, BEYOND_THE_DATA, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK if operation == "UN" else msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)
    else:
        import fcntl

        fcntl.flock(descriptor, getattr(fcntl, f"LOCK_{operation}") | fcntl.LOCK_NB)


def _is_granted(descriptor: int, operation: Operation) -> bool:
    """Where there are no locks, always."""
    try:
        _change(descriptor, operation)
    except (BlockingIOError, PermissionError):
        return False
    except (OSError, ImportError):
        pass
    return True


def lock(*descriptors: int) -> None:
    """Through the first of these that can. Another may hold the lock already, for its owner."""
    for _ in range(TRIES):
        if any(_is_granted(descriptor, "EX") for descriptor in descriptors):
            return
        time.sleep(SECONDS_BETWEEN)
    raise BusyError(BUSY)


def unlock(descriptor: int) -> None:
    _is_granted(descriptor, "UN")


def has_writer(file: Any) -> bool:
    """Whether a writer holds the lock of `file`, which may be any file object."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if stat.S_ISREG(os.fstat(descriptor := file.fileno()).st_mode):
            if not _is_granted(descriptor, "SH"):
                return True
            unlock(descriptor)
    return False
