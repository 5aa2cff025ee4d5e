"""The model's settings."""

from typing import TYPE_CHECKING, Self

import numpy as np

from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.errors import LimitError, NetworkError, SettingsError
from offcoder.models.base import OfBytes
from offcoder.models.codec import DEFAULT_MEMORY_LIMIT, BlockCodec, Settings
from offcoder.models.lm import catalogue
from offcoder.models.lm.architecture import Architecture, padded
from offcoder.models.lm.catalogue import DEFAULT_NAME, LISTED, LOCAL
from offcoder.models.lm.codec import LmCodec
from offcoder.models.lm.source import LmSource
from offcoder.models.lm.state import MOST_ROWS, PAGE
from offcoder.models.method import Method
from offcoder.models.ngram.counting import Counting, estimated_symbols
from offcoder.models.ngram.model import LONGEST
from offcoder.spec import Spec, Value, whole_number

if TYPE_CHECKING:
    from offcoder.models.lm.loading import Network

DEFAULT_WINDOW, DEFAULT_STREAMS, DEFAULT_N = 512, 16, 12
LONGEST_WINDOW = 8192
COMMIT_MARK = "sha1-"
"""So that no commit reads as a number."""
USUAL_MEMORY = 600 << 20
NOMINAL_TOKENS = 1 << 16
"""For checking a conversion before the network is loaded."""


class Lm(OfBytes):
    """A language model, under the file's own n-gram counts"""

    refusal = "lm makes its own tokens, and takes only the alphabet bytes"
    default_estimator = "fitted-weights"
    can_freeze = interpolates = uses_all_threads = True

    def __init__(
        self,
        name: str | None = None,
        path: str | None = None,
        hash: str | None = None,
        window: int = DEFAULT_WINDOW,
        streams: int = DEFAULT_STREAMS,
        n: int = DEFAULT_N,
        commit: str | None = None,
    ) -> None:
        if not isinstance(path, str | None):
            raise SettingsError("a path that looks like a number must start with ./")
        self.folder = path
        self._name = catalogue.checked_name(str(name or (DEFAULT_NAME if path is None else LOCAL)))
        pinned = LISTED[self._name].hash if self._name in LISTED else None
        self._hash = pinned if hash is None else str(hash)
        self._name = catalogue.listed_name(self._hash or "") or self._name
        self._commit = None if commit is None else str(commit).removeprefix(COMMIT_MARK)
        if self._commit and not catalogue.COMMIT.fullmatch(self._commit):
            raise SettingsError(f"a commit is 40 hexadecimal digits, not {commit!r}")
        if whole_number("window", window, PAGE, LONGEST_WINDOW) % PAGE:
            raise SettingsError(f"window must be a multiple of {PAGE}, not {window}")
        self._sizes = {
            "window": window,
            "streams": whole_number("streams", streams, 1, MOST_ROWS),
            "n": whole_number("n", n, 1, LONGEST),
        }
        usual = {"window": DEFAULT_WINDOW, "streams": DEFAULT_STREAMS, "n": DEFAULT_N}
        given: dict[str, Value | None] = {
            "name": name,
            "path": path,
            "hash": hash,
            "commit": commit,
        }
        given |= {key: size for key, size in self._sizes.items() if size != usual[key]}
        self.spec = str(
            Spec("lm", {key: value for key, value in given.items() if value is not None})
        )

    @classmethod
    def from_archive(cls, spec: Spec, folder: str | None) -> Self:
        """An archive names its network by hash. Only the reader can say where that lies."""
        if spec.params.keys() - {"commit"} != {"name", "hash", "window", "streams", "n"}:
            raise SettingsError(f"{spec} is not how an archive names a network")
        return cls(path=folder, **spec.params)  # type: ignore[arg-type]

    @property
    def full_spec(self) -> str:
        hash, commit = self._hash, self._commit
        if hash is None:
            hash, commit = (network := self.network()).hash, network.commit
        keys: dict[str, Value] = {"name": catalogue.listed_name(hash) or self._name, "hash": hash}
        if commit and not catalogue.listed_name(hash):
            keys["commit"] = COMMIT_MARK + commit
        return str(Spec("lm", keys | self._sizes))

    @property
    def is_listed(self) -> bool:
        return bool(catalogue.listed_name(self._hash or ""))

    def network(self, memory_limit: int = DEFAULT_MEMORY_LIMIT) -> "Network":
        wanted = catalogue.Wanted(self._name, self._hash, self._commit, self.folder)
        return catalogue.find_network(wanted, lambda sizes: self._plan(sizes, memory_limit))

    def _plan(self, sizes: Architecture, memory_limit: int) -> tuple[int, int]:
        """The window, and the memory that is left for the counts."""
        window, streams, _ = self._sizes.values()
        if window > max(sizes.longest, DEFAULT_WINDOW):
            raise NetworkError(
                f"the network sees at most {sizes.longest} tokens: use a smaller window"
            )
        window = min(window, max(sizes.longest // PAGE, 1) * PAGE)
        past = (
            2 * streams * window * sizes.layers * sizes.key_heads * (padded(sizes.head_width) + 4)
        )
        if (needed := sizes.weight_bytes + past) > memory_limit:
            raise LimitError(
                f"the network needs {needed >> 20:,} MiB, more than --memory-limit allows"
            )
        return window, memory_limit - needed

    def own_codec(self, settings: Settings, method: Method) -> BlockCodec:
        self.check_is_bytes(settings)
        needs = (
            None
            if self.is_listed
            else f"the network {self.folder or self._name}, which is not in offcoder's list"
        )
        return LmCodec(settings, self, method, needs, self.tolerance)

    def estimated_symbols(self, method: Method, d: int) -> int:
        return estimated_symbols(method, NOMINAL_TOKENS)

    def memory(self, length: int) -> int:
        return USUAL_MEMORY

    def start(
        self, method: Method, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> LmSource:
        self.check_alphabet(d)
        return self.source(method, memory_limit)

    def source(self, method: Method, memory_limit: int) -> LmSource:
        network, (_, streams, n) = self.network(memory_limit), self._sizes.values()
        shape, (window, room) = (
            network.weights.shape,
            self._plan(network.architecture, memory_limit),
        )
        conversion: Conversion = method.on(estimated_symbols(method, shape.symbols))
        self.check(conversion)
        counting = Counting(conversion, shape.symbols, n, room)
        return LmSource(network, counting, streams, window // PAGE)
