"""Dot products of signed bytes, in the best instructions that the CPU has.

They are integers, so every CPU gets the same. No byte may be -128.
"""

import numpy as np

from offcoder.kernels.jit import primitive
from offcoder.kernels.vectors import Vector


@primitive
def add_dots(sums: Vector, words: Vector, others: np.ndarray, start: int, stride: int) -> Vector:
    """A word is four bytes. `sums` has a row for each of `others[start::stride]`, as many as fit,
    and in it a lane for each of `words`. Each lane gains the dot product of its two words.

    It also gains `excess()` times the sum of the bytes of its word from `others`.
    """


@primitive
def excess() -> int:
    """128 where the instruction takes one side as unsigned, and otherwise 0."""
