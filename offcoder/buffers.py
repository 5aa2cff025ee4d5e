"""The caller's data as bytes."""

from typing import Any

Buffer = Any
"""Bytes, an array, a memory map, or anything else with the buffer protocol."""


def byte_view(data: Buffer) -> memoryview:
    """The bytes that `data.tobytes()` would give, without a copy where they lie in that order."""
    if type(data) is bytes:
        return memoryview(data)
    import numpy as np  # here, so that `--help` does not wait for it

    if isinstance(data, (np.ndarray, np.generic)):
        if data.dtype.hasobject:
            raise TypeError("an array of Python objects holds addresses, not data")
        # Dates and times have no format in the buffer protocol.
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8).data
    if isinstance(data, str):
        raise TypeError("bytes are needed, not a str: encode it first")
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
