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
