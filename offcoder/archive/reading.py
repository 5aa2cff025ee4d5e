"""Decompressing bytes: all at once, or a piece at a time."""

import io
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from offcoder import varint
from offcoder.archive.blocks import Pieces
from offcoder.archive.decoding import Decoding
from offcoder.archive.format import Frame, Parser
from offcoder.archive.limits import Limits, check_fits_in_memory
from offcoder.buffers import Buffer, byte_view
from offcoder.errors import OffcoderError, TruncatedError
from offcoder.models.codec import Settings
from offcoder.system.parallel import Job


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
    decoding, file = (
        Decoding(**options),
        io.BytesIO(data if isinstance(data, bytes) else byte_view(data)),
    )
    blocks, size = decoding.survey(file)
    check_fits_in_memory(size, decoding.limits)
    return joined(decoding.read_file(file, first_alone=blocks == 1), decoding.limits)


class Decompressor:
    """Decompresses one archive a piece at a time, as `lzma.LZMADecompressor` does.

    The options are those of `decompress`.
    """

    def __init__(self, **options: Any) -> None:
        self._decoding = Decoding(**options)
        self._budget, self._parser = self._decoding.budget(), Parser()
        self._input, self._output = bytearray(), bytearray()
        self._frame: Frame | None = None
        self._pieces, self._failed = Pieces(), False

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Decompressor cannot be pickled or copied")

    @property
    def eof(self) -> bool:
        """Whether the end mark has been read and all the contents returned."""
        return self._parser.ended and not self._output and not self._failed

    @property
    def needs_input(self) -> bool:
        return not (self._output or self._parser.ended or self._whole_frame())

    @property
    def unused_data(self) -> bytes:
        """What followed the end mark."""
        return bytes(self._input) if self.eof else b""

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Take `data`, and return what is ready: at most `max_length` bytes, unless negative."""
        view, max_length = byte_view(data), operator.index(max_length)
        if self.eof:
            raise EOFError("already at the end of the archive")
        if self._failed:
            raise OffcoderError("the decompressor has failed before")
        self._failed = True
        self._input += view
        self._parse()
        if self._whole_frame():
            for contents in self._decoding.pipeline().run(self._jobs(max_length)):
                self._output += contents
        result = bytes(self._output if max_length < 0 else self._output[:max_length])
        del self._output[: len(result)]
        self._failed = False
        return result

    def _whole_frame(self) -> Frame | None:
        return self._frame if self._frame and self._frame.payload_size <= len(self._input) else None

    def _jobs(self, max_length: int) -> Iterator[Job]:
        """For as many of the blocks that have arrived as give `max_length` bytes."""
        size = len(self._output)
        while (frame := self._whole_frame()) and (max_length < 0 or size < max_length):
            size += frame.length
            check_fits_in_memory(size if max_length < 0 else 0, self._decoding.limits)
            payload = bytes(self._input[: frame.payload_size])
            del self._input[: frame.payload_size]
            self._frame, codec = None, self._budget.codec(frame.settings)
            self._parse()
            if frame.run_start is None:
                following = self._whole_frame()
                is_last = following is None or following.run_start is not None
                yield self._decoding.job(codec, frame, payload, awaited=is_last)
            else:
                self._output += self._pieces.decode(codec, frame, payload)

    def _parse(self) -> None:
        """Read on to the next payload, as far as the input allows."""
        while not self._frame and not self._parser.ended:
            cursor = varint.Cursor(self._input)
            try:
                item = self._parser.next(cursor.read)
            except TruncatedError:
                return
            del self._input[: cursor.position]
            if isinstance(item, Settings):
                self._budget.codec(item)
            elif isinstance(item, Frame):
                self._budget.admit(item)
                self._frame = item
