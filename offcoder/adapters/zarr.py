"""A Zarr 3 codec, registered by entry point as `offcoder`."""

import asyncio
from dataclasses import dataclass
from math import prod
from typing import Any, Self

from zarr.abc.buffer import Buffer
from zarr.abc.codec import BytesBytesCodec

import offcoder
from offcoder.models.levels import checked_level

# The codecs before this one can add to a chunk: a checksum, a frame, or a shard's index.
BYTES_ADDED_TO_AN_ITEM = 64
BYTES_ADDED_TO_A_CHUNK = 4096


def _largest_size(spec: Any) -> int | None:
    """Of a chunk that reaches this codec. Items such as strings have none."""
    dtype = spec.dtype.to_native_dtype()
    if dtype.hasobject or dtype.kind == "T":
        return None
    return int(
        prod(spec.shape) * (2 * dtype.itemsize + BYTES_ADDED_TO_AN_ITEM) + BYTES_ADDED_TO_A_CHUNK
    )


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
        archive = await asyncio.to_thread(offcoder.compress, chunk.as_numpy_array(), self.level)
        return spec.prototype.buffer.from_bytes(archive)

    async def _decode_single(self, chunk: Buffer, spec: Any) -> Buffer:
        contents = await asyncio.to_thread(
            offcoder.decompress, chunk.as_numpy_array(), output_limit=_largest_size(spec)
        )
        return spec.prototype.buffer.from_bytes(contents)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("the size of a compressed chunk depends on its contents")
