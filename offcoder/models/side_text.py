"""How the text that an alphabet stores is compressed: its length, its coded size, and its code."""

import numpy as np

from offcoder import varint
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.models.codec import DEFAULT_MEMORY_LIMIT
from offcoder.models.method import USUAL_METHOD, Method
from offcoder.models.mixing.model import Mixing
from offcoder.system import progress
from offcoder.varint import Read

RECIPE = 1


def _code(stream: Stream, text: np.ndarray) -> None:
    with progress.quietly():
        model, method = Mixing(recipe=RECIPE), Method(*USUAL_METHOD)
        drive(model.start(method, 256, stream, text, DEFAULT_MEMORY_LIMIT), stream, text)


class SideText:
    def write(self, text: bytes) -> bytes:
        _code(stream := Stream(ENCODE), np.frombuffer(text, np.uint8))
        coded = stream.tobytes()
        return varint.encode(len(text)) + varint.encode(len(coded)) + coded

    def read(self, read: Read, longest: int) -> bytes:
        if (length := varint.decode(read)) > longest:
            raise DamagedError("the side information is damaged")
        text = np.zeros(length, np.uint8)
        _code(Stream(DECODE, read(varint.decode(read))), text)
        return text.tobytes()


SIDE_TEXT = SideText()
