"""All that an archive knows of models: their stored settings, and a codec of blocks."""

from abc import ABC, abstractmethod
from typing import NamedTuple

DEFAULT_BLOCK_SIZE = 16 << 20
MAX_BLOCK_SIZE = 256 << 20
DEFAULT_MEMORY_LIMIT = 8 << 30


class Settings(NamedTuple):
    """All that a decoder needs to know. The defaults are those of every preset."""

    model: str
    estimator: str = "kt"
    conversion: str = "n1"
    alphabet: str = "bytes"
    needs_user_code: bool = False


class Work(NamedTuple):
    """Seconds on one core of today, estimated from the settings. No clock is read."""

    coding: float
    set_up: float = 0.0
    set_up_is_kept: bool = True
    """Whether the next block with the same settings needs none."""


class BlockCodec(ABC):
    """Blocks share nothing, so any thread or process can take any. A codec can be pickled."""

    block_size = DEFAULT_BLOCK_SIZE
    largest_block = MAX_BLOCK_SIZE
    folder: str | None = None
    """Where the files lie that it was told to use."""
    uses_all_threads = False
    """Whether one block keeps every thread busy, so that blocks take turns."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.needs = "the user's own code" if settings.needs_user_code else None
        """What decoding takes that offcoder cannot supply."""

    @property
    def runs_alone(self) -> bool:
        """Python code gains nothing from threads, and may not expect them."""
        return self.uses_all_threads or self.settings.needs_user_code

    @abstractmethod
    def memory(self, length: int) -> int:
        """The most bytes that a block of `length` is expected to take, in either direction."""

    @abstractmethod
    def work(self, length: int, size: int) -> Work:
        """About the most that decoding a block of `length` from a payload of `size` takes."""

    @abstractmethod
    def encode(self, data: bytes) -> bytes | None:
        """The payload, or None if the data is not worth trying."""

    @abstractmethod
    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        """The data, if the payload is sound. Otherwise other bytes, or a `DamagedError`.

        With `is_cut`, as much of the data as follows from the start of a payload.
        """
