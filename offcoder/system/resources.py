"""The cores and the memory that this process may use, within its control groups."""

import contextlib
import functools
import os
from collections.abc import Iterator
from math import ceil
from pathlib import Path, PurePosixPath

from offcoder.errors import MemoryLimitError

MEMBERSHIPS = Path("/proc/self/cgroup")
HIERARCHY = Path("/sys/fs/cgroup")
DEFAULT_MEMORY_LIMIT = 8 << 30
SURELY_THERE = 256 << 20
"""Memory that is not worth asking the system about."""


def check_memory(needed: int, limit: int, who_needs: str) -> None:
    if needed > limit:
        raise MemoryLimitError(who_needs, int(needed))


def _groups(controller: str) -> Iterator[Path]:
    """The folders of our group and of all above it, in either version. Each can set a limit.

    psutil reads none of them, and joblib and Dask read only the top one.
    """
    with contextlib.suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(name.lstrip("/"))
                yield from (HIERARCHY / controllers / part for part in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """Those in the files, or none where one is missing or says `max`."""
    try:
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    except (OSError, ValueError):
        return []


@functools.cache
def _quota_of_cores() -> int | None:
    shares = []
    for group in _groups("cpu"):
        found = _numbers(group, "cpu.max") or _numbers(
            group, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        if len(found) == 2 and found[0] > 0:
            shares.append(ceil(found[0] / found[1]))
    return min(shares, default=None)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (cores, _quota_of_cores())), default=1)


def _memory_limits() -> Iterator[int]:
    for group in _groups("memory"):
        yield from _numbers(group, "memory.max") + _numbers(group, "memory.limit_in_bytes")


def total_memory() -> int:
    import psutil

    return int(min([psutil.virtual_memory().total, *_memory_limits()]))


def available_memory() -> int:
    import psutil

    own = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(most - own for most in _memory_limits())]))
