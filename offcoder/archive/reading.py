"""Decompressing bytes: all at once, or a piece at a time."""

import io
import operator
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, NoReturn

from offcoder.archive.blocks import decode_block
from offcoder.archive.decoding import ABANDONED, Decoding
from offcoder.archive.limits import Limits, check_fits_in_memory
from offcoder.archive.walking import Item, Walker
from offcoder.buffers import Buffer, byte_view
from offcoder.codecs.base import SHORT_BYTES
from offcoder.errors import OffcoderError
from offcoder.system import progress


def joined(pieces: Iterable[Buffer], limits: Limits) -> bytes:
    """The pieces end to end, if memory may hold them. No second copy is made."""
    contents = io.BytesIO()
    for piece in pieces:
        check_fits_in_memory(contents.tell() + len(piece), limits)
        contents.write(piece)
    return contents.getvalue()


def decompress(data: Buffer, **options: Any) -> bytes:
    """The contents of one archive, or of several end to end.

    memory_limit: the most bytes that decoding may use, and the most that it may return.
    output_limit: the most bytes of contents.
    work_limit: the seconds of work allowed beyond what the size of the archive accounts for.
    model_path: the folder of the network, for an archive that needs one of your own.
    dictionary: the one that the archive was made with, if any.
    threads, executor: as for `Compressor`.
    """
    decoding, walker = (
        Decoding(**options),
        Walker(data if type(data) is bytes else bytes(byte_view(data))),
    )
    budget = decoding.budget()
    items = list(iter(walker.walk(budget.admit).__next__, None))
    check_fits_in_memory(budget.output, decoding.limits)
    if walker.has_met_abandoned:
        progress.log.warning(ABANDONED)
    block = items[1].block if len(items) == 3 and decoding.has_default_workers else None
    if block and block.length <= SHORT_BYTES:  # between a header and a mark
        codec, payload = budget.codec(block.method), bytes(items[1].payload)
        return b"".join(decode_block(codec, block, payload, decoding.limits.memory))
    blocks = decoding.decoded(iter([*items, None]), budget)
    return joined(iter(blocks.__next__, b""), decoding.limits)


class _Fed(bytearray):
    """What a `Decompressor` was given, as a file."""

    def read(self, size: int) -> bytes:
        part = bytes(self[:size])
        del self[:size]
        return part

    read1 = read


class Decompressor:
    """Decompresses one archive a piece at a time, as `lzma.LZMADecompressor` does.

    The options are those of `decompress`.
    """

    def __init__(self, **options: Any) -> None:
        decoding, self._input, self._output = Decoding(**options), _Fed(), bytearray()
        self._walker, budget = Walker(self._input, is_growing=lambda: True), decoding.budget()
        self._limits, self._ending = decoding.limits, list[Item]()
        items = _of_one_archive(self._walker.walk(budget.admit), self._ending)
        self._blocks = decoding.decoded(items, budget)
        self._has_run_dry, self._failed = True, False

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Decompressor cannot be pickled or copied")

    @property
    def eof(self) -> bool:
        """Whether the end mark has been read and all the contents returned."""
        return bool(self._ending) and self._has_run_dry and not (self._output or self._failed)

    @property
    def needs_input(self) -> bool:
        return self._has_run_dry and not (self._output or self._ending)

    @property
    def unused_data(self) -> bytes:
        """What followed the end mark."""
        return self._walker.unread() + self._input if self.eof else b""

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Take `data`, and return what is ready: at most `max_length` bytes, unless negative."""
        view, max_length = byte_view(data), operator.index(max_length)
        if self.eof:
            raise EOFError("already at the end of the archive")
        if self._failed:
            raise OffcoderError("the decompressor has failed before")
        self._failed = True
        self._input += view
        self._has_run_dry = False
        while not self._has_run_dry and not 0 <= max_length < len(self._output):
            contents = next(self._blocks)
            self._output += contents
            self._has_run_dry = not contents
            check_fits_in_memory(len(self._output) if max_length < 0 else 0, self._limits)
        result = bytes(self._output if max_length < 0 else self._output[:max_length])
        del self._output[: len(result)]
        self._failed = False
        return result


def _of_one_archive(items: Iterator[Item | None], ending: list[Item]) -> Iterator[Item | None]:
    """Its last item goes into `ending`, and nothing after that is read."""
    for item in items:
        if item and item.after.method is None:
            ending.append(item)
            yield from repeat(None)
        yield item
