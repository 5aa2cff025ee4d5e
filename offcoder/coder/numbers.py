"""Coding one number at a time from Python, for what a model stores ahead of its symbols."""

import numpy as np

from offcoder.coder.interval import Coder, code_choice
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.kernels.jit import kernel


@kernel
def _code(coder: Coder, number: int, masses: np.ndarray) -> int:
    total = 0.0
    for mass in masses:
        total += mass
    return code_choice(coder, number, masses, total)


def code_number(stream: Stream, number: int, masses: np.ndarray) -> int:
    """Code `number`, or decode one, with a chance in proportion to its entry in `masses`."""
    stream.reserve(Source.most_bytes_per_symbol)
    return _code(stream.coder, number, masses)


def code_size(stream: Stream, size: int) -> int:
    """Code or decode a number below 2^31: how many bits it has, then those after the first."""
    length, found = code_number(stream, size.bit_length(), np.ones(32)), 1
    for shift in reversed(range(length - 1)):
        found = 2 * found + code_number(stream, size >> shift & 1, np.ones(2))
    return found if length else 0
