"""All that an archive knows of compression: the method in its header, and a codec of blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder.numbers import code_uniformly
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError, NoCostsError, SettingsError
from offcoder.spec import Spec
from offcoder.system.parallel import Threads
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT

DEFAULT_BLOCK_SIZE = 16 << 20
MAX_BLOCK_SIZE = 256 << 20
RUN_BYTES = 4 << 20
SHORT_BYTES = 1 << 18
"""Up to this, one block is coded on the spot."""
HEAD_BYTES = 24
"""So much of the start of a payload may be looked at to judge its work."""


class Method(NamedTuple):
    """The specs that select a codec. The defaults are part of the format: presets have them."""

    model: str
    estimator: str = "kt"
    conversion: str = "n1"
    alphabet: str = "bytes"
    needs_user_code: bool = False
    dictionary: str = ""
    """The identity of the dictionary that the model starts from."""
    is_from_header: bool = True
    """As a header has it. A user's options may leave out any key, and with "" any but the model."""


class Externals(NamedTuple):
    """What an archive can need that only its reader can give, and what its writer may use."""

    model_path: str | None = None
    dictionary: Any = None
    memory_limit: int = DEFAULT_MEMORY_LIMIT
    """For encoding."""


class Names(NamedTuple):
    """As reports show them."""

    model: str | None
    estimator: str | None = None
    conversion: str | None = None


class Work(NamedTuple):
    """Seconds on one core of today, estimated from the method. No clock is read."""

    coding: float
    set_up: float = 0.0
    set_up_is_kept: bool = True
    """Whether the next block with the same method needs none."""


class RunCoder(ABC):
    """Codes short pieces, each from what those before it have taught, up to RUN_BYTES in all."""

    @abstractmethod
    def encode(self, data: bytes) -> bytes: ...

    @abstractmethod
    def decode(self, payload: bytes, length: int) -> bytes: ...

    @abstractmethod
    def learn(self, data: bytes) -> None:
        """From a piece that was stored as it is."""


class Codec(ABC):
    """It does not change once it is built, and blocks share nothing, so any thread can take any.

    This base takes plain bytes and no estimator.
    """

    block_size = DEFAULT_BLOCK_SIZE
    largest_block = MAX_BLOCK_SIZE
    has_runs = False
    has_stretches = False
    """Whether a long block has checks inside it, so that a reader need not wait for its end."""
    is_slow = False
    """Whether decoding takes too long to try it on a guess."""
    takes_estimator = has_offline_length = False

    def __init__(self, given: Method, externals: Externals, name: str = "") -> None:
        """`name` is the model's spec as reports show it: by default, as it was given."""
        self.given, self.externals, self.name = given, externals, name or given.model

    @cached_property
    def method(self) -> Method:
        """For a header."""
        self.names(256)
        if Spec.parse(self.given.model).get("tolerance") is not None:
            raise SettingsError(f"{self.name} is exact everywhere, and takes no tolerance")
        return self.given if self.given.is_from_header else Method(self.full_name)

    def check(self) -> None:
        """Refuse whatever can be seen not to work without the data."""
        _ = self.method

    @property
    def full_name(self) -> str:
        """The model's spec for a header. It is all that a decoder is told of the keys."""
        return self.name

    @property
    def needs(self) -> str | None:
        """What decoding takes that offcoder cannot supply."""
        return "the user's own code" if self.method.needs_user_code else None

    def names(self, d: int) -> Names:
        """On `d` symbols. It refuses what cannot work on them."""
        self.check_alphabet(d)
        if not self.given.is_from_header and (self.given.estimator or self.given.conversion):
            raise SettingsError(f"the model {self.name} takes no estimator or conversion")
        return Names(self.name)

    def check_alphabet(self, d: int) -> None:
        if d != 256 or self.given.alphabet.lower() not in ("", "bytes"):
            raise SettingsError(
                f"{self.name} makes its own symbols, and takes only the alphabet bytes"
            )

    def threads(self, length: int) -> Threads:
        return Threads.ONE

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

        Zeros may follow the payload, if `work` says that the codec is slow for its size.
        With `is_cut`, as much of the data as follows from the start of a payload.
        """

    def decode_gradually(self, payload: bytes, length: int, memory_limit: int) -> Iterator[bytes]:
        """What `decode` gives, in pieces, each as early as it can be had."""
        yield self.decode(payload, length, memory_limit)

    def start_run(self) -> RunCoder:
        """Only where it `has_runs`."""
        raise DamagedError("the archive is damaged: its model has no runs")

    def source(self, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int) -> Source:
        """What codes `symbols`, for measuring. By default they count as their payloads do."""
        return _Payloads(self)


class _Payloads(Source):
    alphabet_size, most_bytes_per_symbol = 256, 0

    def __init__(self, codec: Codec) -> None:
        self._codec, self.slice_size = codec, codec.block_size

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        if len(stream.costs):
            raise NoCostsError(
                f"{self._codec.name} gives no cost for each symbol, which explaining and "
                "training need; the nearest that can is mixing"
            )
        data = symbols.astype(np.uint8).tobytes()
        payload = min(data, self._codec.encode(data) or data, key=len)
        code_uniformly(stream, np.frombuffer(payload, np.uint8).astype(np.int64), 256)
