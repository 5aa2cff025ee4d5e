"""Decompressing archives: from a file, from bytes, or a piece at a time."""

import io
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from typing import IO

from offcoder import varint
from offcoder.archive import format as container
from offcoder.archive.blocks import check_decodable, decode_block, memory_needed
from offcoder.archive.format import Frame, Settings
from offcoder.archive.pipeline import Pipeline
from offcoder.archive.walking import Walker
from offcoder.archive.writing import Buffer, byte_view
from offcoder.errors import LimitError, OffcoderError, TruncatedError
from offcoder.estimators import plugins
from offcoder.models.base import DEFAULT_MEMORY_LIMIT
from offcoder.spec import whole_number

Block = tuple[Frame, bytes]


class Decoding:
    """How blocks are decoded: on what, and within how much memory in all."""

    def __init__(
        self,
        memory_limit: int | None = None,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        limit = DEFAULT_MEMORY_LIMIT if memory_limit is None else memory_limit
        self._limit = whole_number("the memory limit", limit, 1, 1 << 62)
        self._threads, self._executor = threads, executor
        # Now, and not when a name is missing: what an archive holds must never cause an import.
        plugins.load_installed()

    def admit(self, item: Settings | Frame) -> None:
        """Refuse a header or a frame before anything is read or allocated for it."""
        if isinstance(item, Settings):
            check_decodable(item)
        elif item.length > self._limit:
            raise LimitError(f"a block of {item.length:,} bytes is more than --memory-limit allows")

    def read_file(
        self, file: IO[bytes], frame: Frame | None = None, first_alone: bool = False
    ) -> Generator[bytes, None, None]:
        """The checked contents of each block, from the start or from the payload of `frame`."""

        def blocks() -> Iterator[Block]:
            walker = Walker(file)
            for item in walker.walk(frame):
                self.admit(item)
                if isinstance(item, Frame):
                    yield item, walker.read(item.payload_size)

        if frame:
            self.admit(frame.settings)
        return self.decode(blocks(), first_alone)

    def decode(
        self, blocks: Iterator[Block], first_alone: bool = False
    ) -> Generator[bytes, None, None]:
        pipeline: Pipeline[bytes] = Pipeline(self._threads, self._executor, self._limit)
        failure: OffcoderError | None = None
        try:
            while True:
                try:
                    frame, payload = next(blocks)
                except StopIteration:
                    break
                except OffcoderError as error:  # the blocks before the fault are still good
                    failure = error
                    break
                coded = frame.coded_size > 0
                memory = memory_needed(frame.settings, frame.length) if coded else frame.length
                while not pipeline.has_room(memory):
                    yield pipeline.collect()
                job = decode_block, frame, payload, self._limit
                pipeline.submit(*job, size=len(payload), memory=memory)
                if first_alone or (frame.settings.needs_user_code and not self._executor):
                    first_alone = False
                    while pipeline:
                        yield pipeline.collect()
                while pipeline.oldest_is_done():
                    yield pipeline.collect()
            while pipeline:
                yield pipeline.collect()
            if failure:
                raise failure
        finally:
            pipeline.close()


def decompress(
    data: Buffer,
    *,
    memory_limit: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
) -> bytes:
    """The contents of one archive, or of several end to end."""
    file = io.BytesIO(data if isinstance(data, bytes) else byte_view(data))
    return b"".join(Decoding(memory_limit, threads, executor).read_file(file))


class Decompressor:
    """Decompresses one archive a piece at a time, as `lzma.LZMADecompressor` does."""

    def __init__(
        self,
        *,
        memory_limit: int | None = None,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self._decoding = Decoding(memory_limit, threads, executor)
        self._input, self._output = bytearray(), bytearray()
        self._settings: Settings | None = None
        self._frame: Frame | None = None
        self._offset = 0
        self._ended = self._failed = False

    @property
    def eof(self) -> bool:
        """Whether the end mark has been read and all the contents returned."""
        return self._ended and not self._output and not self._failed

    @property
    def needs_input(self) -> bool:
        return not (self._output or self._ended or self._whole_frame())

    @property
    def unused_data(self) -> bytes:
        """What followed the end mark."""
        return bytes(self._input) if self.eof else b""

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Take `data`, and return what is ready: at most `max_length` bytes, unless negative."""
        if self.eof:
            raise EOFError("already at the end of the archive")
        if self._failed:
            raise OffcoderError("the decompressor has failed before")
        self._input += byte_view(data)
        self._failed = True
        self._parse()
        if self._whole_frame():
            wanted = None if max_length < 0 else max_length - len(self._output)
            for contents in self._decoding.decode(self._blocks(wanted)):
                self._output += contents
        self._failed = False
        result = bytes(self._output if max_length < 0 else self._output[:max_length])
        del self._output[: len(result)]
        return result

    def _whole_frame(self) -> Frame | None:
        return self._frame if self._frame and self._frame.payload_size <= len(self._input) else None

    def _blocks(self, wanted: int | None) -> Iterator[Block]:
        while (frame := self._whole_frame()) and (wanted is None or wanted > 0):
            payload = bytes(self._input[: frame.payload_size])
            del self._input[: frame.payload_size]
            self._frame, self._offset = None, self._offset + frame.length
            wanted = wanted and wanted - frame.length
            yield frame, payload
            self._parse()

    def _parse(self) -> None:
        """Read on to the next payload, as far as the input allows."""
        while not self._frame and not self._ended:
            cursor = varint.Cursor(self._input)
            try:
                if self._settings is None:
                    self._settings = container.read_header(cursor.read)
                    self._decoding.admit(self._settings)
                elif frame := container.read_frame(cursor.read, self._settings, self._offset):
                    self._decoding.admit(frame)
                    self._frame = frame
                else:
                    self._ended = True
            except TruncatedError:
                return
            del self._input[: cursor.position]
