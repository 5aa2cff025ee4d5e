"""A Zarr 3 codec, registered by entry point as `offcoder`."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

from zarr.abc.buffer import Buffer
from zarr.abc.codec import BytesBytesCodec

import offcoder


@dataclass(frozen=True)
class OffcoderCodec(BytesBytesCodec):
    is_fixed_size = False

    level: int = 6

    def __post_init__(self) -> None:
        offcoder.Compressor(self.level)  # refuses a wrong level now, not at the first chunk

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "offcoder", "configuration": {"level": self.level}}

    async def _encode_single(self, chunk: Buffer, spec: Any) -> Buffer:
        archive = await asyncio.to_thread(offcoder.compress, chunk.as_numpy_array(), self.level)
        return spec.prototype.buffer.from_bytes(archive)

    async def _decode_single(self, chunk: Buffer, spec: Any) -> Buffer:
        contents = await asyncio.to_thread(offcoder.decompress, chunk.as_numpy_array())
        return spec.prototype.buffer.from_bytes(contents)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError("the size of a compressed chunk depends on its contents")
