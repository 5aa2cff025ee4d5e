"""Blocks under `lm`. The first byte says whether the network codes the rest, or the mixer does."""

from typing import TYPE_CHECKING, Protocol

from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.models.codec import DEFAULT_MEMORY_LIMIT, BlockCodec, Settings, Work
from offcoder.models.method import Method
from offcoder.models.mixer_codec import mixer_codec
from offcoder.system import progress

if TYPE_CHECKING:
    from offcoder.models.lm.source import LmSource

BY_NETWORK, BY_MIXER = b"\0", b"\1"
RECIPE = 3
NOT_TEXT = bytes([*range(9), *range(14, 27), *range(28, 32)])
MOST_NOT_TEXT = 0.05
NOISY_BITS, JUDGED_FROM = 5, 4096
"""A text that takes the mixer more bits a byte, as base64 does, has nothing for a network."""
SECONDS_FOR_A_BYTE, LOADING_SECONDS = 0.05, 1.0


class Sources(Protocol):
    def source(self, method: Method, memory_limit: int) -> "LmSource": ...

    def memory(self, length: int) -> int: ...


def _is_text(data: bytes) -> bool:
    valid = data.translate(None, NOT_TEXT).decode("utf-8", "ignore").encode()
    return len(data) - len(valid) <= MOST_NOT_TEXT * len(data)


class LmCodec(BlockCodec):
    block_size, largest_block, fills_threads_from = 1 << 20, 16 << 20, 0
    is_slow = True

    def __init__(
        self,
        settings: Settings,
        model: Sources,
        method: Method,
        needs: str | None,
        tolerance: float,
    ) -> None:
        super().__init__(settings)
        self._model, self._method, self._tolerance = model, method, tolerance
        self.needs = self.needs or needs
        self._mixer = mixer_codec(RECIPE)

    def memory(self, length: int) -> int:
        return max(self._model.memory(length), self._mixer.memory(length))

    def work(self, length: int, size: int, head: bytes) -> Work:
        """The network's work, and the number of its tokens, are bounded by the payload's size."""
        if head.startswith(BY_MIXER):
            return self._mixer.work(length, size, b"")
        sample = self._method.sample()
        counting = (
            0
            if sample.predicts_as_n1
            else min(length, 64 * size) * 16 * sample.step_seconds(1 << 16)
        )
        set_up = LOADING_SECONDS + sample.set_up_seconds(1 << 16)
        return Work(max(SECONDS_FOR_A_BYTE * size, counting), set_up)

    def encode(self, data: bytes) -> bytes | None:
        with progress.quietly():
            mixed = self._mixer.encode(data)
        best = mixed and BY_MIXER + mixed
        if (
            best
            and _is_text(data)
            and (len(data) < JUDGED_FROM or 8 * len(best) < NOISY_BITS * len(data))
        ):
            source = self._model.source(self._method, DEFAULT_MEMORY_LIMIT)
            text = source.tokenized(data)
            if (least := source.least_bytes(len(text.tokens))) < len(best):
                source.encode(stream := Stream(ENCODE, tolerance=self._tolerance), text)
                best = min(best, BY_NETWORK + stream.tobytes().ljust(least, b"\0"), key=len)
        return best

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        kind, code = payload[:1], payload[1:]
        if kind == BY_MIXER:
            return self._mixer.decode(code, length, memory_limit, is_cut)
        if kind != BY_NETWORK:
            raise DamagedError("the block is damaged")
        stream = Stream(DECODE, code, is_cut, self._tolerance)
        return self._model.source(self._method, memory_limit).decode(stream, length, len(code))
