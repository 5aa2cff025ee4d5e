"""One writer for each file, while any number read it.

filelock and portalocker lock a file's first bytes on Windows, where that shuts readers out.
"""

import contextlib
import errno
import os
import stat
import sys
import time
from typing import Any

from offcoder.errors import BusyError

BUSY = "another writer has the archive open"
TRIES, SECONDS_BETWEEN = 20, 0.005
"""A reader holds the lock for a moment, when it asks whether there is a writer."""

if sys.platform == "win32":
    import msvcrt

    BEYOND_THE_DATA = 1 << 43

    def _change(descriptor: int, operation: int) -> None:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, BEYOND_THE_DATA, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, operation, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

    WRITE = ASK = msvcrt.LK_NBLCK
    RELEASE, TAKEN = msvcrt.LK_UNLCK, (errno.EACCES,)
else:
    import fcntl

    def _change(descriptor: int, operation: int) -> None:
        fcntl.flock(descriptor, operation | fcntl.LOCK_NB)

    WRITE, ASK, RELEASE = fcntl.LOCK_EX, fcntl.LOCK_SH, fcntl.LOCK_UN
    TAKEN = errno.EWOULDBLOCK, errno.EACCES


def _is_granted(descriptor: int, operation: int) -> bool:
    """On a file system without locks, always."""
    try:
        _change(descriptor, operation)
    except OSError as error:
        return error.errno not in TAKEN
    return True


def lock(*descriptors: int) -> None:
    """Through the first of these that can. Another may hold the lock already, for its owner."""
    for _ in range(TRIES):
        if any(_is_granted(descriptor, WRITE) for descriptor in descriptors):
            return
        time.sleep(SECONDS_BETWEEN)
    raise BusyError(BUSY)


def unlock(descriptor: int) -> None:
    _is_granted(descriptor, RELEASE)


def has_writer(file: Any) -> bool:
    """Whether a writer holds the lock of `file`, which may be any file object."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if stat.S_ISREG(os.fstat(descriptor := file.fileno()).st_mode):
            if not _is_granted(descriptor, ASK):
                return True
            unlock(descriptor)
    return False
