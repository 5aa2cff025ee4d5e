"""Compressing bytes: all at once, or a piece at a time."""

from typing import TYPE_CHECKING, Any, NoReturn

from offcoder.archive.assembling import Assembler
from offcoder.archive.format import write_header
from offcoder.archive.framing import Draft, State
from offcoder.archive.limits import chosen_limits
from offcoder.buffers import Buffer, byte_view
from offcoder.codecs.base import SHORT_BYTES, Codec
from offcoder.codecs.resolving import resolve
from offcoder.errors import SettingsError
from offcoder.spec import Named, whole_number

if TYPE_CHECKING:
    from concurrent.futures import Executor

EXTREME = 1 << 31
"""`lzma.PRESET_EXTREME`, which changes nothing here."""


def _level_of(level: int | None, preset: int | None) -> int | None:
    if preset is None:
        return level
    if level is not None:
        raise SettingsError("give a level or a preset, not both")
    plain = whole_number("preset", preset, 0, EXTREME + 9) & ~EXTREME
    return max(whole_number("preset", plain, 0, 9), 1)


class Compressor:
    """Compresses a piece at a time, as `lzma.LZMACompressor` does.

    With no model, estimator, conversion or alphabet it uses `level`, by default 6, which `lzma`
    calls `preset`. Blocks run on `threads` threads (by default the usable cores), or on `executor`
    with about that many in flight. Neither changes a byte of the archive. A block that
    needs more than `memory_limit` bytes, by default 8 GiB, is refused.
    """

    def __init__(
        self,
        level: int | None = None,
        *,
        model: Named | None = None,
        estimator: Named | None = None,
        conversion: str | None = None,
        alphabet: str | None = None,
        block_size: int | None = None,
        threads: int | None = None,
        executor: "Executor | None" = None,
        dictionary: Any = None,
        preset: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        level, memory_limit = (
            _level_of(level, preset),
            chosen_limits(memory_limit, None, None).memory,
        )
        codec = resolve(level, model, estimator, conversion, alphabet, dictionary, memory_limit)
        write_header(codec.method)  # refuses now what cannot work
        block_size = codec.block_size if block_size is None else block_size
        block_size = whole_number("the block size", block_size, 1, codec.largest_block)
        self.assembler = Assembler(codec, block_size, threads, executor)
        self._is_open, self._ready = True, dict[int, bytes]()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Compressor cannot be pickled or copied")

    def compress(self, data: Buffer) -> bytes:
        """Take `data`, and return as much of the archive as is ready.

        If this is interrupted, it has taken some first part of `data`, and can go on.
        """
        view = byte_view(data)
        self._check_takes_data()
        for _ in self.assembler.add(view):
            self._collect()
        return self._take_output() if self._ready else b""

    def sync(self) -> bytes:
        """Return enough of the archive to decode all that was taken. The compressor goes on."""
        self._check_takes_data()
        self.assembler.flush()
        return self._take_output()

    def flush(self) -> bytes:
        """Return the rest of the archive. The compressor cannot be used afterwards."""
        if not self._is_open or (self.assembler.is_done and not self._ready):
            raise ValueError("the compressor has been flushed")
        self.assembler.end()
        return self._take_output()

    def abandon(self) -> None:
        """Stop the blocks in flight, and leave the archive without its end mark."""
        self._is_open = False
        self.assembler.abandon()

    def _check_takes_data(self) -> None:
        if not self._is_open or self.assembler.has_ended:
            raise ValueError("the compressor has been flushed")

    def _collect(self) -> None:
        while frame := self.assembler.next_frame():
            self._ready[frame.before.size] = frame.data
            self.assembler.state = frame.after

    def _take_output(self) -> bytes:
        self._collect()
        ready = self._ready
        try:
            self._ready = {}
            return b"".join(ready.values())
        except BaseException:  # an interrupt, before the caller had them
            self._ready = ready
            raise


def _of_one_block(codec: Codec, view: memoryview) -> bytes:
    """With no queue and no threads, which would take longer than the coding."""
    draft, data = Draft(State(), codec.method), bytes(view)
    draft.add_block(data, codec.encode(data) or b"")
    draft.end_archive()
    return draft.data


def compress(data: Buffer, level: int | None = None, **options: Any) -> bytes:
    """The archive of `data`. The options are those of `Compressor`."""
    is_short = options.keys() <= {"dictionary"} and 0 < len(view := byte_view(data)) <= SHORT_BYTES
    if is_short and not (codec := resolve(level, **options)).is_slow:
        return _of_one_block(codec, view)
    compressor = Compressor(level, **options)
    try:
        return compressor.compress(data) + compressor.flush()
    finally:
        compressor.abandon()
