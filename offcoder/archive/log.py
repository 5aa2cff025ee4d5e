"""A regular file as an append-only log of frames.

Its invariants:

1. One writer holds it, through one descriptor and its lock. A forked child lets go of both.
2. It is sound archives end to end. Only the last can be unfinished, and only its last frame torn.
3. A frame goes at the end. No other byte changes, but for the marker of an open run, which is
   *sealed* once the run has ended: from then on, a file that stops inside the run is cut short.
4. A frame counts as written only if the file was as the frame before had left it.

Whenever the file is not known to be as it was left, `recover` restores (2), and a new archive
starts. That is the same on opening, after a crash, and after someone has cut or added to the file.
"""

import contextlib
import io
import os
import stat
from itertools import count
from pathlib import Path
from typing import Any

from offcoder.archive.format import MAGIC, RUN
from offcoder.archive.framing import Draft, Frame, State
from offcoder.archive.recovery import SoundPart, sound_part
from offcoder.codecs.base import Codec
from offcoder.errors import DictionaryError
from offcoder.system import locks, progress
from offcoder.system.whole_files import publish_as_new, whole_file

TORN_SUFFIX = ".torn"
MOST_REMEMBERED = 1024
INNER_FILES = {
    "BufferedWriter": "raw",
    "BufferedRandom": "raw",
    "LocalFileOpener": "f",  # fsspec's
    "_TemporaryFileWrapper": "file",
}
"""The classes that pass bytes on unchanged, and where to."""

_closed_whole: dict[tuple[int, ...], SoundPart] = {}
"""Files as they were when last closed. So a program that appends again and again does not walk
over all its blocks each time."""


class Log:
    can_seal = True

    def __init__(self, file: io.FileIO, codec: Codec, callers: Any = None) -> None:
        """`callers` is the caller's own object for the same file, if there is one."""
        self.file, self._codec, self._callers = file, codec, callers
        self._path = Path(os.fsdecode(file.name)).absolute()
        self._attempt: Frame | None = None
        self.earlier = SoundPart()
        """What the file held before the archive that is being written."""
        self._kept = 0
        """The size to which a writer that fails goes back."""
        self._keeps_all = False

    def take(self, mode: str) -> None:
        """Lock it, and in mode w or x empty it."""
        locks.lock(*(file.fileno() for file in (self.file, self._callers) if file))
        self._keeps_all = mode != "a"
        if mode != "a":
            self.file.truncate(0)

    def recover(self) -> State:
        """Set aside a torn tail, end the archive before it, and say where the next one starts."""
        found = _closed_whole.pop(self._identity(), None) or sound_part(self.file, self._codec)
        needed, ours = found.dictionary, self._codec.method.dictionary
        if needed and ours and needed != ours:
            raise DictionaryError(
                f"the file needs the dictionary {needed}, and a reader can use only one: "
                "append with that, or start a new file"
            )
        state, aside = found.state, self._set_aside(found.torn) if found.torn else None
        if aside:
            self.file.truncate(state.size)
        if state.place.method:
            (draft := Draft(state, state.place.method)).end_archive()
            self._write(Frame(draft.data, state, state := draft.state()))
        self.earlier, self._kept = found._replace(torn=b""), state.size
        if aside:
            progress.log.warning(
                "%s had a torn end of %s bytes, which are now in %s",
                *(self._path, f"{len(found.torn):,}", aside.name),
            )
        return state

    def _set_aside(self, torn: bytes) -> Path:
        mode = os.fstat(self.file.fileno()).st_mode & 0o600
        for number in count():
            path = self._path.with_name(f"{self._path.name}{TORN_SUFFIX}{number or ''}")
            if not os.path.lexists(path):
                with whole_file(path, mode, publish_as_new) as file:
                    file.write(torn)
                break
        return path

    def append(self, frame: Frame) -> bool:
        """False if the file is not as it was left. After an interrupt this can be called again."""
        most = frame.after.size if self._attempt is frame else frame.before.size
        if not frame.before.size <= self.file.seek(0, os.SEEK_END) <= most:
            return False
        self._attempt = frame
        self._write(frame)
        if frame.before.size and self._read_first_byte() == b"\0":
            self.file.truncate(0)  # it was emptied just now, and the frame stands behind a hole
            return False
        if self._keeps_all or frame.after.place.may_end:
            self._kept = frame.after.size
        return True

    def _write(self, frame: Frame) -> None:
        self._write_at(frame.before.size, frame.data)
        if frame.ends_an_open_run:
            self._write_at(frame.before.marker, RUN)

    def _write_at(self, position: int, data: bytes) -> None:
        self.file.seek(position)
        view = memoryview(data)
        while view:
            view = view[self.file.write(view) :]

    def _read_first_byte(self) -> bytes:
        self.file.seek(0)
        return self.file.read(1)

    def flush(self) -> None:
        """Nothing is buffered. The caller's object only needs to know where the end is."""
        if self._callers and not self._callers.closed:
            self._callers.seek(0, os.SEEK_END)

    def give_up(self) -> None:
        """Take back what no flush has promised: half an append would hide all later ones."""
        if (
            self._attempt
            and self._kept < self.file.seek(0, os.SEEK_END) <= self._attempt.after.size
        ):
            self.file.truncate(self._kept)
        self.flush()

    def close(self, last: State | None = None, has_contents: bool = False) -> None:
        """`last` is the state after the end mark, if that was written."""
        if self.file.closed:
            return
        with self.file:
            if last and last.size == self.file.seek(0, os.SEEK_END):
                if len(_closed_whole) >= MOST_REMEMBERED:
                    _closed_whole.clear()
                _closed_whole[self._identity()] = SoundPart(
                    last,
                    has_contents or self.earlier.has_contents,
                    self._codec.method.dictionary or self.earlier.dictionary,
                )
            locks.unlock(self.file.fileno())  # a child that was forked just now may share it

    def leave_to_the_parent(self) -> None:
        self.file.close()

    def _identity(self) -> tuple[int, ...]:
        status = os.fstat(self.file.fileno())
        return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def by_path(path: Any, mode: str, codec: Codec) -> Log | None:
    """None for a pipe or a device."""
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116
            return None
    creating = os.O_CREAT | (os.O_EXCL if mode == "x" else 0)
    file = io.FileIO(path, "r+", opener=lambda name, flags: os.open(name, flags | creating, 0o666))
    return Log(file, codec)


def behind(callers: Any, mode: str, codec: Codec) -> Log | None:
    """The caller's file, if it is a regular one that is empty, or archives to append to.

    It is opened again, since the caller's descriptor may not read, and may write only at the end.
    """
    raw = callers
    while type(raw).__name__ in INNER_FILES:
        raw = getattr(raw, INNER_FILES[type(raw).__name__])
    if type(raw) is not io.FileIO or isinstance(raw.name, int) or not raw.writable():
        return None
    callers.flush()
    status = os.fstat(raw.fileno())
    is_at_the_end = stat.S_ISREG(status.st_mode) and (
        "a" in raw.mode or raw.tell() == status.st_size
    )
    if not is_at_the_end or (status.st_size and mode != "a"):
        return None
    with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
        file = stack.enter_context(io.FileIO(raw.name, "r+"))
        is_ours = MAGIC.startswith(file.read(len(MAGIC)).rstrip(b"\0"))
        if is_ours and os.path.sameopenfile(file.fileno(), raw.fileno()):
            stack.pop_all()
            return Log(file, codec, callers)
    return None
