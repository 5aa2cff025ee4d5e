"""Whether any program has a file open for writing, with or without a lock."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from offcoder.system import locks


def is_being_written(path: Path) -> bool:
    """Windows needs no more than the lock: it removes and replaces no file that is open."""
    with path.open("rb") as file:
        if locks.has_writer(file):
            return True
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # a lease takes the file's owner, and a local disk
                # Whoever opens the file during the lease has a signal sent. This one is ignored.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                try:
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except BlockingIOError:
                    return not _is_remote(path) or _is_listed_as_open(path)
                return False
    return sys.platform != "win32" and _is_listed_as_open(path)


def _is_remote(path: Path) -> bool:
    """NFS and SMB refuse a lease that their server has not granted, as if there were a writer."""
    import psutil

    mounts = [
        m for m in psutil.disk_partitions(True) if path.resolve().is_relative_to(m.mountpoint)
    ]
    nearest = max(mounts, key=lambda mount: len(mount.mountpoint), default=None)
    return bool(nearest and nearest.fstype.startswith(("nfs", "cifs", "smb")))


def _is_listed_as_open(path: Path) -> bool:
    """Among the processes that we may look into. Only Linux says which of them merely read."""
    import psutil

    return any(
        opened.path == os.path.realpath(path) and getattr(opened, "mode", "w") != "r"
        for process in psutil.process_iter(["open_files"])
        for opened in process.info["open_files"] or ()
    )
