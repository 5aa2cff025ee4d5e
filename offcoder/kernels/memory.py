"""Memory for kernels, which allocate none themselves."""

import ctypes
from typing import Any, Protocol

import numpy as np

CACHE_LINE = 64
_word_at, _OBJECT_HEADER = ctypes.c_ssize_t.from_address, object.__basicsize__


class Record(Protocol):
    """A NumPy record: named scalars that a kernel changes in place."""

    def __getattr__(self, field: str, /) -> Any: ...

    def __setattr__(self, field: str, value: Any, /) -> None: ...

    def __getitem__(self, field: str, /) -> Any: ...

    def __setitem__(self, field: str, value: Any, /) -> None: ...


def record_type(**fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def record(dtype: np.dtype) -> Record:
    """A record of zeros, of a `record_type`."""
    return np.zeros(1, dtype)[0]


def address_of(array: np.ndarray) -> int:
    """As `PyArray_DATA` reads it, in NumPy's stable ABI. `ctypes.data` takes six times as long."""
    return _word_at(id(array) + _OBJECT_HEADER).value


def aligned_zeros(count: int, dtype: type | np.dtype) -> np.ndarray:
    """Zeros that start on a cache line."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    start = -address_of(raw) % CACHE_LINE
    return raw[start : start + len(raw) - CACHE_LINE].view(dtype)


def grown(array: np.ndarray, *lengths: int) -> np.ndarray:
    """`array` followed by zeros, with these lengths in its first dimensions."""
    if (shape := (*lengths, *array.shape[len(lengths) :])) == array.shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
