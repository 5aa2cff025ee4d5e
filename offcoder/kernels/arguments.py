"""A kernel's arguments as 64-bit words, and their layout, which selects the machine code.

| Value | Layout | Words |
|---|---|---|
| A number | `bool`, `int` or `float` | Its bits |
| A contiguous array | `(np.ndarray, dtype, dimensions)` | Its address, then its shape |
| A record | `(np.void, dtype)` | Its address |
| A tuple | `(its class, the layout of each item...)` | Those of its items |

An argument that is itself a tuple is passed as the address of its words.
`compiler/entry.py` reads all this back.
"""

import struct
from array import array
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

from offcoder.kernels.memory import address_of

Layout = Any
State = TypeVar("State", bound=tuple)
_DOUBLE = struct.Struct("d")


class TupleLayout:
    """One object for each layout of a whole argument, so that looking it up is quick."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout


_tuple_layouts: dict[Layout, TupleLayout] = {}


class Packed(Generic[State]):
    """A tuple whose words are written once. For a state that is passed to kernels many times."""

    __slots__ = ("address", "layout", "value", "words")

    def __init__(self, value: State) -> None:
        self.value, self.words = value, array("q")
        layout = _append(value, self.words)
        self.layout = _tuple_layouts.setdefault(layout, TupleLayout(layout))
        self.address = self.words.buffer_info()[0]

    def __reduce__(self) -> NoReturn:
        """A copy would hold the addresses of the original's arrays."""
        raise TypeError("the state of a compiled model cannot be pickled or copied")


def pass_argument(value: Any, words: array, alive: list[Any]) -> Layout:
    """Append one argument to `words`, and return its layout."""
    if isinstance(value, tuple):
        alive.append(value := Packed(value))
    if type(value) is Packed:
        words.append(value.address)
        return value.layout
    return _append(value, words)


def _append(value: Any, words: array) -> Layout:
    if type(value) is int:
        words.append(value)
        return int
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise TypeError("a kernel takes only contiguous arrays")
        words.fromlist([address_of(value), *value.shape])
        return np.ndarray, value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), *[_append(item, words) for item in value]
    if isinstance(value, (bool, np.bool_)):
        words.append(bool(value))
        return bool
    if isinstance(value, (int, np.integer)):
        return _append(int(value), words)
    if isinstance(value, float):
        words.frombytes(_DOUBLE.pack(value))
        return float
    if isinstance(value, np.void) and isinstance(value.base, np.ndarray) and len(value.base) == 1:
        words.append(address_of(value.base))
        return np.void, value.dtype
    raise TypeError(f"a kernel cannot take a {type(value).__name__}")
