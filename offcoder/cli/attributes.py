"""Giving an output its source's owner, permissions and times, and never more readers."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from offcoder.system.progress import log

ACCESS_LIST = "system.posix_acl_access"


def copy_attributes(source: int, status: os.stat_result, output: int, path: Path) -> None:
    """Between two descriptors; `output` is at `path`. `status` is the source's at the start.

    What the file system cannot store is no reason to throw the output away.
    """
    with _warning_unless_done("its permissions were not copied"):
        if os.name == "posix":
            _copy_permissions(source, status, output)
    with _warning_unless_done("its time was not copied"):
        os.utime(
            output if os.name == "posix" else path, ns=(status.st_atime_ns, status.st_mtime_ns)
        )
    if os.name != "posix":  # only whether it is read-only, after which no time can be set
        path.chmod(status.st_mode)


@contextlib.contextmanager
def _warning_unless_done(consequence: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("the output is whole, but %s: %s", consequence, error.strerror)


def _copy_permissions(source: int, status: os.stat_result, output: int) -> None:
    for owner in (status.st_uid, -1), (-1, status.st_gid):
        with contextlib.suppress(OSError):
            os.fchown(output, *owner)
    mode, same_group = status.st_mode & 0o777, os.fstat(output).st_gid == status.st_gid
    if not _copy_access_list(source, output, same_group):
        mode &= 0o700
    elif not same_group:  # another group gets no more than anyone
        shared = mode & (mode >> 3) & 0o7
        mode = (mode & 0o700) | (shared << 3) | shared
    os.fchmod(output, mode)


def _copy_access_list(source: int, output: int, same_group: bool) -> bool:
    """Whether the mode now means the same on both. With a list, its group bits are only a mask."""
    if not hasattr(os, "getxattr"):
        return True
    with contextlib.suppress(OSError):
        os.removexattr(output, ACCESS_LIST)  # one inherited from the folder
    try:
        entries = os.getxattr(source, ACCESS_LIST)
    except OSError:
        return True
    with contextlib.suppress(OSError):
        if same_group:
            os.setxattr(output, ACCESS_LIST, entries)
            return True
    return False
