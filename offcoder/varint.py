"""Whole numbers in as few bytes as they need: seven bits a byte, the lowest first (LEB128)."""

from collections.abc import Callable

from offcoder.errors import DamagedError, TruncatedError

Read = Callable[[int], bytes]
"""Returns exactly that many bytes, or raises TruncatedError."""

CUT_SHORT = "the data is cut short"


def encode(number: int) -> bytes:
    if number < 128:
        return bytes((number,))
    digits = bytearray()
    while number >= 128:
        digits.append((number & 127) | 128)
        number >>= 7
    return bytes([*digits, number])


def decode(read: Read) -> int:
    number = 0
    for shift in range(0, 63, 7):
        (digit,) = read(1)
        number |= (digit & 127) << shift
        if digit < 128:
            return number
    raise DamagedError("a length is damaged")


class Cursor:
    """A `Read` over bytes in memory."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data, self.position = data, position

    def read(self, size: int) -> bytes:
        if self.position + size > len(self.data):
            raise TruncatedError(CUT_SHORT)
        self.position += size
        return bytes(self.data[self.position - size : self.position])

    def peek(self, most: int) -> bytes:
        return self.data[self.position : self.position + most]
