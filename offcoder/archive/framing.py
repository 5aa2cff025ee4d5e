"""A frame: what a writer adds to its output in one go, with the header and marks that it needs."""

from typing import NamedTuple

from offcoder.archive import format as container
from offcoder.archive.format import BETWEEN_ARCHIVES, BlockHeader, Place
from offcoder.archive.limits import Spent
from offcoder.buffers import Buffer
from offcoder.codecs.base import Method, RunCoder


class State(NamedTuple):
    """How far an output has come."""

    frames: int = 0
    size: int = 0
    place: Place = BETWEEN_ARCHIVES
    marker: int = 0
    """Where in the output the latest run starts."""
    spent: Spent = Spent()


class Frame(NamedTuple):
    data: bytes
    before: State
    after: State
    run: RunCoder | None = None
    """The model, as it stands after a piece."""

    @property
    def ends_an_open_run(self) -> bool:
        before, after = self.before, self.after
        return before.place.is_open and not (after.place.is_open and after.marker == before.marker)


class Draft:
    """A frame in the making."""

    def __init__(self, before: State, method: Method, leaves_runs_open: bool = False) -> None:
        self._before, self._method, self._leaves_runs_open = before, method, leaves_runs_open
        self.data, self.place = b"", before.place
        self._marker, self.spent = before.marker, before.spent
        if not before.place.method:
            self.data, self.place = container.write_header(method), Place(method)

    def state(self) -> State:
        frames, size, *_ = self._before
        return State(frames + 1, size + len(self.data), self.place, self._marker, self.spent)

    def add_block(self, contents: Buffer, payload: bytes) -> None:
        """Or a piece, in a run. The contents are stored as they are, unless `payload` is less."""
        method, offset, run_start, is_open = self.place
        check_bytes = container.CHECK_BYTES if run_start is None else container.PIECE_CHECK_BYTES
        size = len(payload) if len(payload) < len(contents) else 0
        check = container.block_check(contents, offset, check_bytes)
        header = BlockHeader(self._method, offset, len(contents), size, check)
        self.data += container.write_block_header(header)
        self.data += payload if size else contents
        self.place = Place(method, offset + len(contents), run_start, is_open)

    def start_run(self) -> None:
        self._marker, offset = self._before.size + len(self.data), self.place.offset
        self.data += container.OPEN_RUN if self._leaves_runs_open else container.RUN
        self.place = Place(self._method, offset, offset, self._leaves_runs_open)

    def end_run(self) -> None:
        """If there is one."""
        if self.place.run_start is not None:
            self.data += container.END_OF_RUN
            self.place = Place(self._method, self.place.offset)

    def end_archive(self) -> None:
        self.end_run()
        self.data += container.write_end(self.place.offset)
        self.place = BETWEEN_ARCHIVES
