"""The codec `lm`. A payload's first byte says whether the network codes the rest, or the mixer."""

from typing import TYPE_CHECKING

import numpy as np

from offcoder.codecs.base import Externals, Method, Work
from offcoder.codecs.estimating import EstimatingCodec
from offcoder.codecs.lm.source import LmSource
from offcoder.codecs.mixer import mixer_codec
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.errors import DamagedError, NetworkError, SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.models.base import check_is_normalized
from offcoder.models.ngram.counting import Counting, estimated_symbols
from offcoder.models.ngram.model import LONGEST
from offcoder.networks import catalogue
from offcoder.networks.architecture import Architecture
from offcoder.networks.state import MOST_ROWS, PAGE, cache_bytes
from offcoder.spec import Spec, Value, whole_number
from offcoder.system import progress
from offcoder.system.parallel import Threads
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT, check_memory

if TYPE_CHECKING:
    from offcoder.networks.loading import Network

DEFAULT_WINDOW, DEFAULT_STREAMS, DEFAULT_N = 512, 16, 12
LONGEST_WINDOW = 8192
COMMIT_MARK = "sha1-"
"""So that no commit reads as a number."""
USUAL_MEMORY = 600 << 20
NOMINAL_TOKENS = 1 << 16
"""For checking a conversion before the network is loaded."""

BY_NETWORK, BY_MIXER = b"\0", b"\1"
RECIPE = 3
NOT_TEXT = bytes([*range(9), *range(14, 27), *range(28, 32)])
MOST_NOT_TEXT = 0.05
NOISY_BITS, JUDGED_FROM = 5, 4096
"""A text that takes the mixer more bits a byte, as base64 does, has nothing for a network."""
SECONDS_FOR_A_BYTE, LOADING_SECONDS = 0.05, 1.0


def _is_text(data: bytes) -> bool:
    valid = data.translate(None, NOT_TEXT).decode("utf-8", "ignore").encode()
    return len(data) - len(valid) <= MOST_NOT_TEXT * len(data)


class LmCodec(EstimatingCodec):
    """A language model, under the file's own n-gram counts"""

    block_size, largest_block = 1 << 20, 16 << 20
    is_slow = True

    def __init__(
        self,
        given: Method,
        externals: Externals,
        name: str | None = None,
        path: str | None = None,
        hash: str | None = None,
        window: int = DEFAULT_WINDOW,
        streams: int = DEFAULT_STREAMS,
        n: int = DEFAULT_N,
        commit: str | None = None,
    ) -> None:
        if given.is_from_header and (
            path or not (name and hash)
        ):  # only the reader says where it lies
            raise SettingsError(f"{given.model} is not how an archive names a network")
        if not isinstance(path, str | None):
            raise SettingsError("a path that looks like a number must start with ./")
        if whole_number("window", window, PAGE, LONGEST_WINDOW) % PAGE:
            raise SettingsError(f"window must be a multiple of {PAGE}, not {window}")
        self._sizes = {
            "window": window,
            "streams": whole_number("streams", streams, 1, MOST_ROWS),
            "n": whole_number("n", n, 1, LONGEST),
        }
        folder = path or externals.model_path
        self._wanted = catalogue.wanted(
            name, hash, commit and str(commit).removeprefix(COMMIT_MARK), folder
        )
        usual = {"window": DEFAULT_WINDOW, "streams": DEFAULT_STREAMS, "n": DEFAULT_N}
        keys: dict[str, Value | None] = {"name": name, "path": path, "hash": hash, "commit": commit}
        keys |= {key: size for key, size in self._sizes.items() if size != usual[key]}
        shown = Spec("lm", {key: value for key, value in keys.items() if value is not None})
        super().__init__(given, Externals(folder), str(shown), "fitted-weights")
        self._mixer = mixer_codec(RECIPE)

    @property
    def full_name(self) -> str:
        name, hash, commit, _ = self._wanted
        if hash is None:
            hash, commit = (network := self._network(DEFAULT_MEMORY_LIMIT)).hash, network.commit
        keys: dict[str, Value] = {"name": catalogue.listed_name(hash) or name, "hash": hash}
        if commit and not catalogue.listed_name(hash):
            keys["commit"] = COMMIT_MARK + commit
        return str(Spec("lm", keys | self._sizes))

    @property
    def needs(self) -> str | None:
        if catalogue.listed_name(str(Spec.parse(self.method.model).params["hash"])):
            return super().needs
        wanted = self._wanted
        return f"the network {wanted.folder or wanted.name}, which is not in offcoder's list"

    def check_conversion(self, conversion: Conversion) -> None:
        check_is_normalized(conversion, self.name)

    def estimated_symbols(self, estimator: Estimator, d: int) -> int:
        """Asked about bytes, it does not know its network's tokens yet."""
        return estimated_symbols(estimator, NOMINAL_TOKENS if d == 256 else d)

    def threads(self, length: int) -> Threads:
        return Threads.ALL

    def memory(self, length: int) -> int:
        return max(USUAL_MEMORY, self._mixer.memory(length))

    def work(self, length: int, size: int, head: bytes) -> Work:
        """The network's work, and the number of its tokens, are bounded by the payload's size."""
        if head.startswith(BY_MIXER):
            return self._mixer.work(length, size, b"")
        conversion = self.any_conversion
        step = 0 if conversion.predicts_as_n1 else conversion.step_seconds(NOMINAL_TOKENS)
        counting = min(length, 64 * size) * 16 * step
        set_up = LOADING_SECONDS + conversion.set_up_seconds(NOMINAL_TOKENS)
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
            source = self.network_source(DEFAULT_MEMORY_LIMIT)
            text = source.tokenized(data)
            if (least := source.least_bytes(len(text.tokens))) < len(best):
                source.encode(stream := Stream(ENCODE, tolerance=self.tolerance), text)
                best = min(best, BY_NETWORK + stream.tobytes().ljust(least, b"\0"), key=len)
        return best

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        kind, code = payload[:1], payload[1:]
        if kind == BY_MIXER:
            return self._mixer.decode(code, length, memory_limit, is_cut)
        if kind != BY_NETWORK:
            raise DamagedError("the block is damaged")
        stream = Stream(DECODE, code, is_cut, self.tolerance)
        return self.network_source(memory_limit).decode(stream, length, len(code))

    def source(self, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int) -> LmSource:
        return self.network_source(memory_limit)

    def network_source(self, memory_limit: int) -> LmSource:
        network, (_, streams, n) = self._network(memory_limit), self._sizes.values()
        pages, room = self._plan(network.architecture, memory_limit)
        symbols = network.architecture.symbols
        return LmSource(
            network, Counting(self.conversion(symbols), symbols, n, room), streams, pages
        )

    def _network(self, memory_limit: int) -> "Network":
        return catalogue.find_network(self._wanted, lambda sizes: self._plan(sizes, memory_limit))

    def _plan(self, sizes: Architecture, memory_limit: int) -> tuple[int, int]:
        """The pages of the window, and the memory that is left for the counts."""
        window, streams, _ = self._sizes.values()
        if window > max(sizes.longest, DEFAULT_WINDOW):
            raise NetworkError(
                f"the network sees at most {sizes.longest} tokens: use a smaller window"
            )
        pages = min(window // PAGE, max(sizes.longest // PAGE, 1))
        needed = sizes.weight_bytes + cache_bytes(sizes, streams, pages)
        check_memory(needed, memory_limit, "the network needs")
        return pages, memory_limit - needed
