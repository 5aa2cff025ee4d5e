"""A numcodecs codec, registered by entry point as `offcoder`."""

from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ndarray_copy

import offcoder
from offcoder.codecs.presets import checked_level


class Offcoder(Codec):
    codec_id = "offcoder"

    def __init__(self, level: int = 6) -> None:
        self.level = checked_level(level)

    def encode(self, buf: Any) -> bytes:
        return offcoder.compress(ensure_contiguous_ndarray(buf), self.level)

    def decode(self, buf: Any, out: Any = None) -> Any:
        size = None if out is None else ensure_contiguous_ndarray(out).nbytes
        return ndarray_copy(
            offcoder.decompress(ensure_contiguous_ndarray(buf), output_limit=size), out
        )
