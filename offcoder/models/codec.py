"""All that an archive knows of models: their stored settings, and a codec of blocks."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from offcoder.errors import LimitError

DEFAULT_BLOCK_SIZE = 16 << 20
MAX_BLOCK_SIZE = 256 << 20
RUN_BYTES = 4 << 20
DEFAULT_MEMORY_LIMIT = 8 << 30
HEAD_BYTES = 24
"""So much of the start of a payload may be looked at to judge its work."""


class Settings(NamedTuple):
    """All that a decoder needs to know. The defaults are those of every preset."""

    model: str
    estimator: str = "kt"
    conversion: str = "n1"
    alphabet: str = "bytes"
    needs_user_code: bool = False
    dictionary: str = ""
    """The identity of the dictionary that the model starts from."""

    @classmethod
    def with_dictionary(cls, identity: str) -> "Settings":
        return cls("mixing", dictionary=identity)


class Supplies(NamedTuple):
    """What an archive can need that only its reader can give."""

    folder: str | None = None
    dictionary: Any = None


class Work(NamedTuple):
    """Seconds on one core of today, estimated from the settings. No clock is read."""

    coding: float
    set_up: float = 0.0
    set_up_is_kept: bool = True
    """Whether the next block with the same settings needs none."""


def check_memory(needed: int, limit: int) -> None:
    if needed > limit:
        mib = -(-needed >> 20)
        raise LimitError(f"decoding needs at least {mib:,} MiB, more than --memory-limit allows")


class Run(ABC):
    """Codes short pieces, each from what those before it have taught, up to RUN_BYTES in all."""

    @abstractmethod
    def encode(self, data: bytes) -> bytes: ...

    @abstractmethod
    def decode(self, payload: bytes, length: int) -> bytes: ...

    @abstractmethod
    def learn(self, data: bytes) -> None:
        """From a piece that was stored as it is."""


class BlockCodec(ABC):
    """Blocks share nothing, so any thread or process can take any. A codec can be pickled."""

    block_size = DEFAULT_BLOCK_SIZE
    largest_block = MAX_BLOCK_SIZE
    supplies = Supplies()
    carries_on = False
    """Whether it has `start_run`."""
    is_slow = False
    """Whether decoding takes too long to try it on a guess."""
    splits_from = MAX_BLOCK_SIZE + 1
    """The length from which one block can use several threads."""
    fills_threads_from = MAX_BLOCK_SIZE + 1
    """The length from which one block keeps every thread busy, so that blocks take turns."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.needs = "the user's own code" if settings.needs_user_code else None
        """What decoding takes that offcoder cannot supply."""

    def runs_alone(self, length: int, offset: int) -> bool:
        """A first block may be the only one. Python code gains nothing from threads."""
        least = (
            self.fills_threads_from if offset else min(self.splits_from, self.fills_threads_from)
        )
        return length >= least or self.settings.needs_user_code

    @abstractmethod
    def memory(self, length: int) -> int:
        """The most bytes that a block of `length` is expected to take, in either direction."""

    @abstractmethod
    def work(self, length: int, size: int, head: bytes) -> Work:
        """About the most that decoding a block of `length` from a payload of `size` takes."""

    @abstractmethod
    def encode(self, data: bytes) -> bytes | None:
        """The payload, or None if the data is not worth trying."""

    @abstractmethod
    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        """The data, if the payload is sound. Otherwise other bytes, or a `DamagedError`.

        With `is_cut`, as much of the data as follows from the start of a payload.
        """

    def start_run(self) -> Run:
        raise NotImplementedError
