"""A numcodecs codec, registered by entry point as `offcoder`."""

from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ndarray_copy

import offcoder


class Offcoder(Codec):
    codec_id = "offcoder"

    def __init__(self, level: int = 6) -> None:
        offcoder.Compressor(level)  # refuses a wrong level now, not at the first chunk
        self.level = level

    def encode(self, buf: Any) -> bytes:
        return offcoder.compress(ensure_contiguous_ndarray(buf), self.level)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(offcoder.decompress(ensure_contiguous_ndarray(buf)), out)
