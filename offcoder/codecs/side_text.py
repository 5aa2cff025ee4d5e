"""How the text that an alphabet stores is compressed: its length, its coded size, and its code."""

import numpy as np

from offcoder import varint
from offcoder.alphabets.base import Side
from offcoder.coder.interval import DECODE, ENCODE, MEASURE
from offcoder.coder.sources import drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.models.mixing.model import Mixing
from offcoder.system import progress
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT
from offcoder.varint import Read

RECIPE = 1
MOST_LEARNT = 1 << 20


def _code(stream: Stream, text: np.ndarray) -> None:
    with progress.quietly():
        drive(Mixing(RECIPE).start(None, 256, stream, text, DEFAULT_MEMORY_LIMIT), stream, text)


def _framed(text: bytes, stream: Stream) -> bytes:
    coded = stream.tobytes()
    return varint.encode(len(text)) + varint.encode(len(coded)) + coded


class SideText:
    def write(self, text: bytes) -> bytes:
        _code(stream := Stream(ENCODE), np.frombuffer(text, np.uint8))
        return _framed(text, stream)

    def read(self, read: Read, longest: int) -> bytes:
        if (length := varint.decode(read)) > longest:
            raise DamagedError("the side information is damaged")
        text = np.zeros(length, np.uint8)
        _code(Stream(DECODE, read(varint.decode(read))), text)
        return text.tobytes()


SIDE_TEXT = SideText()


def size_given(side: Side, known: Side) -> int:
    """Of `side`, for a decoder that has `known`: each text is coded after the one in its place."""
    size = len(side.plain)
    for text, earlier in zip(side.texts, known.texts, strict=True):
        learnt = np.frombuffer(earlier[-MOST_LEARNT:], np.uint8)
        source, stream = Mixing(RECIPE).start_unseen(len(learnt) + len(text)), Stream(ENCODE)
        with progress.quietly():
            drive(source, Stream(MEASURE), learnt)
            drive(source, stream, np.frombuffer(text, np.uint8))
        size += len(_framed(text, stream))
    return size
