"""Taking a file for writing: alone, and after archives that a reader can get past."""

import contextlib
import os
import stat
from typing import IO, Any, NamedTuple

from offcoder.archive import format as container
from offcoder.archive.format import Frame
from offcoder.archive.walking import Walker
from offcoder.errors import BusyError, DamagedError, DictionaryError, OffcoderError, TruncatedError
from offcoder.models.codec import Settings

MOST_REMEMBERED = 1024


class Holdings(NamedTuple):
    has_contents: bool = False
    dictionary: str = ""


_closed_whole: dict[tuple[int, ...], Holdings] = {}
"""Files as they were when last closed. So a program that appends again and again does not read all
the frames each time."""


class Claim(NamedTuple):
    """A regular file that one writer holds."""

    descriptor: int
    start: int
    """Its size when the writer began."""
    holdings: Holdings
    can_overwrite: bool

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def check_size(self, written: int) -> None:
        """Where there are no locks, this still stops a second writer before it does harm."""
        if self.size() != self.start + written:
            raise BusyError("another writer has changed the archive")

    def overwrite(self, position: int, data: bytes) -> None:
        """At `position` in what this writer has written."""
        os.pwrite(self.descriptor, data, self.start + position)

    def undo(self, flushed: int | None) -> None:
        """Back to the size at the last flush, if there was one."""
        os.ftruncate(self.descriptor, flushed or self.start)

    def remember_as_whole(self, size: int, dictionary: str) -> None:
        if len(_closed_whole) >= MOST_REMEMBERED:
            _closed_whole.clear()
        has_contents, earlier = self.holdings
        _closed_whole[_identity(self.descriptor)] = Holdings(
            has_contents or size > 0, dictionary or earlier
        )

    def release(self) -> None:
        """Closing would not, while a forked child shares the descriptor."""
        _lock(self.descriptor, "LOCK_UN")


def _identity(descriptor: int) -> tuple[int, ...]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _lock(descriptor: int, operation: str) -> None:
    try:
        import fcntl

        fcntl.flock(descriptor, getattr(fcntl, operation) | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BusyError("another writer has the archive open") from None
    except (ImportError, OSError):  # Windows, or a file system without locks
        pass


def check_has_no_writer(path: Any) -> None:
    with open(path, "rb") as file:  # noqa: PTH123
        _lock(file.fileno(), "LOCK_SH")


def open_for_writing(path: Any, mode: str) -> IO[bytes]:
    """With no buffer, which a forked child would empty a second time. `claim` truncates it,
    or goes to its end.
    """

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags & ~(os.O_TRUNC | os.O_APPEND), 0o666)

    return open(path, mode + "b", buffering=0, opener=opener)


def claim(file: Any, mode: str, owned: bool, dictionary: str) -> Claim | None:
    """Lock a regular file and make it ready. The caller's own file is touched only to append."""
    if not owned and not (mode == "a" and _is_appending_to_archives(file)):
        return None
    descriptor = file.fileno()
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        return None
    _lock(descriptor, "LOCK_EX")
    try:
        if mode == "a":
            file.flush()
            file.seek(0, os.SEEK_END)
            holdings = _closed_whole.pop(_identity(descriptor), None) or _complete(file)
        else:
            os.ftruncate(descriptor, 0)
            holdings = Holdings()
        if dictionary and holdings.dictionary not in ("", dictionary):
            raise DictionaryError(
                f"the file needs the dictionary {holdings.dictionary}, and a reader can use only "
                "one: append with that, or start a new file"
            )
        return Claim(
            descriptor, os.fstat(descriptor).st_size, holdings, owned and hasattr(os, "pwrite")
        )
    except BaseException:
        _lock(descriptor, "LOCK_UN")
        raise


def _is_appending_to_archives(file: Any) -> bool:
    with contextlib.suppress(AttributeError, OSError, TypeError, ValueError):
        if "a" in file.mode and not isinstance(file.name, int) and os.path.isfile(file.name):  # noqa: PTH113
            with open(file.name, "rb") as same:  # noqa: PTH123
                is_same = os.path.sameopenfile(same.fileno(), file.fileno())
                return is_same and container.MAGIC.startswith(same.read(len(container.MAGIC)))
    return False


def _complete(file: IO[bytes]) -> Holdings:
    """End an archive whose writer died after a block or a flush."""
    size, has_contents, dictionary = os.fstat(file.fileno()).st_size, False, ""
    if not size:
        return Holdings()
    with open(file.name, "rb") as existing:  # noqa: PTH123
        walker, stop = Walker(existing), 0
        try:
            for item in walker.survey():
                stop = walker.consumed + (item.payload_size if isinstance(item, Frame) else 0)
                has_contents |= isinstance(item, Frame)
                dictionary = (
                    item.dictionary
                    if isinstance(item, Settings) and item.dictionary
                    else dictionary
                )
        except OffcoderError as error:
            # Removing a torn block would remove what can be salvaged of it, or follows it.
            if (
                not isinstance(error, TruncatedError)
                or stop != size
                or walker.parser.settings is None
            ):
                raise DamagedError(
                    f"nothing appended to {os.fsdecode(file.name)} could be read ({error}); "
                    "`offcoder decompress --salvage` recovers what it holds"
                ) from None
        if not walker.parser.ended:
            opening = container.END_OF_RUN if walker.parser.piece else b""
            file.write(opening + container.write_end(walker.parser.offset))
            file.flush()
    return Holdings(has_contents, dictionary)
