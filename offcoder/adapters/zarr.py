"""A Zarr 3 codec, registered by entry point as `offcoder`."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, Self

from zarr.abc.buffer import Buffer
from zarr.abc.codec import BytesBytesCodec

import offcoder
from offcoder.codecs.presets import checked_level

# The codecs before this one can add to a chunk: a checksum, a frame, or a shard's index.
BYTES_ADDED_TO_AN_ITEM = 64
BYTES_ADDED_TO_A_CHUNK = 4096
QUICK_BYTES = 48_000
"""At level 1, and fewer at a higher. Threads would spend longer waiting for Python than coding."""


def _item_size(spec: Any) -> int:
    """0 for items such as strings."""
    dtype = spec.dtype.to_native_dtype()
    return 0 if dtype.hasobject or dtype.kind == "T" else int(dtype.itemsize)


def _largest_size(spec: Any) -> int | None:
    """Of a chunk that reaches this codec."""
    if not (size := _item_size(spec)):
        return None
    return int(prod(spec.shape) * (2 * size + BYTES_ADDED_TO_AN_ITEM) + BYTES_ADDED_TO_A_CHUNK)


@dataclass(frozen=True)
class OffcoderCodec(BytesBytesCodec):
    is_fixed_size = False

    level: int = 6

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", checked_level(self.level))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "offcoder", "configuration": {"level": self.level}}

    async def _encode_single(self, chunk: Buffer, spec: Any) -> Buffer:
        archive = await self._run(
            partial(offcoder.compress, chunk.as_numpy_array(), self.level), spec
        )
        return spec.prototype.buffer.from_bytes(archive)

    async def _decode_single(self, chunk: Buffer, spec: Any) -> Buffer:
        job = partial(offcoder.decompress, chunk.as_numpy_array(), output_limit=_largest_size(spec))
        return spec.prototype.buffer.from_bytes(await self._run(job, spec))

    async def _run(self, job: Callable[[], bytes], spec: Any) -> bytes:
        size = _item_size(spec) * prod(spec.shape)
        return job() if 0 < size * self.level <= QUICK_BYTES else await asyncio.to_thread(job)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("the size of a compressed chunk depends on its contents")
