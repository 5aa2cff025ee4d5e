"""Short vectors for kernels: values that live in SIMD registers.

Operators work lane by lane, with a scalar standing for all lanes, and `total` adds by halving.
The order of operations is therefore written in the source, and a CPU with narrower registers
gets the same bits. A width is given as a tuple of that length, since a tuple's length is part
of its type.
"""

from typing import Any, Protocol, SupportsFloat

import numpy as np

from offcoder.kernels.jit import inline, primitive

Width = tuple[int, ...]
ZEROS = np.zeros(128, np.float32)
"""As many as the widest vector has lanes."""


class Vector(Protocol):
    """It exists only in kernels."""

    def __add__(self, other: "Operand", /) -> "Vector": ...
    def __radd__(self, other: "Operand", /) -> "Vector": ...
    def __sub__(self, other: "Operand", /) -> "Vector": ...
    def __rsub__(self, other: "Operand", /) -> "Vector": ...
    def __mul__(self, other: "Operand", /) -> "Vector": ...
    def __rmul__(self, other: "Operand", /) -> "Vector": ...
    def __truediv__(self, other: "Operand", /) -> "Vector": ...
    def __and__(self, other: "Vector | int", /) -> "Vector": ...
    def __or__(self, other: "Vector | int", /) -> "Vector": ...
    def __lshift__(self, other: "Vector | int", /) -> "Vector": ...
    def __rshift__(self, other: "Vector | int", /) -> "Vector": ...


Operand = Vector | SupportsFloat
"""A number stands for all lanes."""


def width(lanes: int) -> Width:
    return (0,) * lanes


@primitive
def load(array: np.ndarray, start: int, lanes: Width) -> Vector:
    """The elements of a contiguous array from flat index `start`."""


@primitive
def load_spread(array: np.ndarray, start: int, rows: Width, lanes: Width) -> Vector:
    """An element for each of `rows`, repeated over `lanes`."""


@primitive
def store(array: np.ndarray, start: int, vector: Vector) -> None:
    """The reverse of `load`."""


@primitive
def lane(vector: Vector, index: int) -> Any:
    """One lane."""


@primitive
def with_lane(vector: Vector, lane: int, value: Any) -> Vector:
    """`vector` with one lane replaced. In a loop that unrolls, this stays in registers."""


@primitive
def convert(vector: Vector, dtype: type) -> Vector:
    """Each lane as `dtype`: a float from an integer or a narrower float, or the reverse."""


@primitive
def reinterpret(vector: Vector, dtype: type) -> Vector:
    """The bits of each lane as a `dtype` of the same size."""


@primitive
def minimum(a: Vector, b: Operand) -> Vector:
    """In each lane, `a if a < b else b`."""


@primitive
def maximum(a: Vector, b: Operand) -> Vector:
    """In each lane, `a if a > b else b`."""


@primitive
def total(vector: Vector) -> Any:
    """The sum of the lanes."""


@primitive
def least(vector: Vector) -> Any:
    """The smallest lane."""


@primitive
def at_most(vector: Vector, limit: Any) -> int:
    """A bit for each lane, the first the lowest: whether it is at most `limit`."""


@inline
def greatest(vector: Vector) -> Any:
    return -least(0 - vector)


@inline
def zeros(lanes: Width) -> Vector:
    """Of float32."""
    return load(ZEROS, 0, lanes)
