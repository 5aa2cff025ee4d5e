"""What docs/format-coder.md defines under "Arithmetic in these pages"."""

import numpy as np

f32 = np.float32
"""NumPy rounds a Python number to float32 where it meets a float32, just as the pages ask."""

GOLDEN = 0x9E3779B97F4A7C15
SPREADER = 0x3C6EF372FE94F82B

_FIRST = b" \n\r\t,.;:!?"
_CAPITALS = b"EAOIUYRLNMHWVFPBGKQJCXZSDT"
_LETTERS = _CAPITALS + _CAPITALS.lower()
_OTHERS = bytes(byte for byte in range(128) if byte not in _FIRST + _LETTERS)
ORDER_OF_BYTES = _FIRST + _OTHERS + _LETTERS + bytes(range(128, 256))


def wrap(x):
    """As a signed integer of 64 bits."""
    return (x + 2**63) % 2**64 - 2**63


def bits(x):
    return x.bit_length()


def rank(byte):
    return ORDER_OF_BYTES.index(byte)
