"""Memory for kernels, which allocate none themselves."""

from typing import Any, Protocol

import numpy as np

CACHE_LINE = 64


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


def aligned_zeros(count: int, dtype: type | np.dtype) -> np.ndarray:
    """Zeros that start on a cache line."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + len(raw) - CACHE_LINE].view(dtype)


def grown(array: np.ndarray, *lengths: int) -> np.ndarray:
    """`array` followed by zeros, with these lengths in its first dimensions."""
    if (shape := (*lengths, *array.shape[len(lengths) :])) == array.shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
