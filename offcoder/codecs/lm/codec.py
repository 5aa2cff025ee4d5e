"""The codec `lm`. A payload's first byte says whether the network codes the rest, or a mixer."""

import contextlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from offcoder.codecs.base import Externals, Method, Work
from offcoder.codecs.estimating import EstimatingCodec
from offcoder.codecs.lm.escaping import MOST_STREAMS, EscapingSource
from offcoder.codecs.lm.source import LmSource
from offcoder.codecs.mixer import mixing
from offcoder.codecs.presets import by_level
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
from offcoder.networks.state import MOST_ROWS, PAGE, cache_bytes, slots_for
from offcoder.spec import Spec, Value, whole_number
from offcoder.system import progress
from offcoder.system.parallel import Job, SideJob, Threads
from offcoder.system.resources import check_memory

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
RIVALS = {7: {"recipe": 3}, 9: {"recipe": 6, "fields": 6}}
"""The mixers that can take a block, by the level that each comes from."""
USUAL_RIVAL = 7
NOT_TEXT = bytes([*range(9), *range(14, 27), *range(28, 32)])
MOST_NOT_TEXT = 0.05
NOISY_BITS, JUDGED_FROM = 5, 4096
"""A text that takes the mixer more bits a byte, as base64 does, has nothing for a network."""
SAMPLED_FROM, SAMPLES, SAMPLE_SHARE, LONGEST_SAMPLE = 1 << 15, 4, 32, 1 << 13
HOPELESS = 2
"""A sample's bits a byte over the mixer's on the whole block, from which that has learnt."""
SECONDS_FOR_A_BYTE, LOADING_SECONDS = 0.05, 1.0


def _is_text(data: bytes) -> bool:
    valid = data.translate(None, NOT_TEXT).decode("utf-8", "ignore").encode()
    return len(data) - len(valid) <= MOST_NOT_TEXT * len(data)


def _sample_of(data: bytes) -> bytes:
    part = len(data) // SAMPLES
    each = min(part // SAMPLE_SHARE, LONGEST_SAMPLE)
    return b"".join(data[i * part + part // 2 :][:each] for i in range(SAMPLES))


def _leaves_room(length: int, by_mixer: bytes | None, to_exceed: float) -> bool:
    """Whether the network could still beat this payload."""
    is_noise = not by_mixer or (length >= JUDGED_FROM and 8 * len(by_mixer) >= NOISY_BITS * length)
    return not is_noise and len(by_mixer or b"") > to_exceed


class Sizes(NamedTuple):
    window: int = DEFAULT_WINDOW
    streams: int = DEFAULT_STREAMS
    n: int = DEFAULT_N


class _Hopeless(Exception):
    """Ends the network's try at a block."""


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
        seen: int = 0,
        rival: int = USUAL_RIVAL,
    ) -> None:
        # Only the reader says where a network lies.
        if given.is_from_header and (path or not (name and hash)):
            raise SettingsError(f"{given.model} is not how an archive names a network")
        if not isinstance(path, str | None):
            raise SettingsError("a path that looks like a number must start with ./")
        if whole_number("window", window, PAGE, LONGEST_WINDOW) % PAGE:
            raise SettingsError(f"window must be a multiple of {PAGE}, not {window}")
        if rival not in RIVALS:
            raise SettingsError(f"rival must be {' or '.join(map(str, RIVALS))}, not {rival!r}")
        self._options: dict[str, Value] = {"seen": 1} if whole_number("seen", seen, 0, 1) else {}
        self._options |= {} if rival == USUAL_RIVAL else {"rival": int(rival)}
        self._takes_samples = bool(seen) or rival != USUAL_RIVAL
        """Plain `lm` keeps the choices of its released encoder."""
        self.block_size = self.largest_block if seen else self.block_size
        streams = whole_number("streams", streams, 1, MOST_STREAMS if seen else MOST_ROWS)
        self._sizes = Sizes(window, streams, whole_number("n", n, 1, LONGEST))
        folder = path or externals.model_path
        self._wanted = catalogue.wanted(
            name, hash, commit and str(commit).removeprefix(COMMIT_MARK), folder
        )
        keys: dict[str, Value | None] = {"name": name, "path": path, "hash": hash, "commit": commit}
        usual = Sizes()._asdict()
        keys |= {key: size for key, size in self._sizes._asdict().items() if size != usual[key]}
        shown = Spec(
            "lm", {key: value for key, value in keys.items() if value is not None} | self._options
        )
        externals = Externals(folder, memory_limit=externals.memory_limit)
        named = by_level(given.model)
        super().__init__(
            given, externals, str(shown) if named == given.model else named, "fitted-weights"
        )
        self._mixer = mixing(Method("mixing"), externals, **RIVALS[rival])

    @property
    def full_name(self) -> str:
        name, hash, commit, _ = self._wanted
        if hash is None:
            hash, commit = (
                (network := self._network(self.externals.memory_limit)).hash,
                network.commit,
            )
        keys: dict[str, Value] = {"name": catalogue.listed_name(hash) or name, "hash": hash}
        if commit and not catalogue.listed_name(hash):
            keys["commit"] = COMMIT_MARK + commit
        return str(Spec("lm", keys | self._sizes._asdict() | self._options))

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
        is_text = _is_text(data)
        is_sampled = is_text and self._takes_samples and len(data) >= SAMPLED_FROM
        job = Job(self._by_mixer, (data,), memory=self.memory(len(data)))
        with SideJob(job, self.externals.memory_limit if is_sampled else 0) as rival:
            if is_text:
                with contextlib.suppress(_Hopeless):
                    coded = self._by_network(data, rival, is_sampled)
                    return min(rival.result(), coded, key=len)  # type: ignore[no-any-return]
            return rival.result()  # type: ignore[no-any-return]

    def _by_mixer(self, data: bytes) -> bytes | None:
        return (code := self._mixer.encode(data)) and BY_MIXER + code

    def _by_network(self, data: bytes, rival: SideJob, is_sampled: bool) -> bytes:
        """It starts while the rival runs. Whether it gives up depends only on that one's size."""
        to_exceed, watcher = 0.0, progress.current_watcher()

        def check() -> None:
            if rival.is_done() and not _leaves_room(len(data), rival.result(), to_exceed):
                raise _Hopeless

        def watch(activity: str, done: int, total: int) -> None:
            check()
            if watcher:
                watcher(activity, done, total)

        check()
        with progress.watching(watch):
            if is_sampled:
                to_exceed = self._foreseen_size(data) / HOPELESS
                check()
            source = self.network_source(self.externals.memory_limit)
            text = source.tokenized(data)
            to_exceed = max(to_exceed, least := source.least_bytes(len(text.tokens)))
            check()
            source.encode(stream := Stream(ENCODE, tolerance=self.tolerance), text)
        rival.result()
        check()
        return BY_NETWORK + stream.tobytes().ljust(least, b"\0")

    def _foreseen_size(self, data: bytes) -> float:
        """From a sample. It gives up if the mixer wins even there."""
        sample, source = _sample_of(data), self.network_source(self.externals.memory_limit)
        with progress.quietly():
            to_beat = len(self._mixer.encode(sample) or sample)
            source.encode(stream := Stream(ENCODE), source.tokenized(sample))
        if (size := len(stream.tobytes())) > to_beat:
            raise _Hopeless
        return size * len(data) / len(sample)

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
        network, (_, streams, n) = self._network(memory_limit), self._sizes
        pages, room = self._plan(network.architecture, memory_limit)
        kind, symbols = LmSource, network.architecture.symbols
        if "seen" in self._options:
            kind, symbols = EscapingSource, slots_for(network.architecture)
        return kind(network, Counting(self.conversion(symbols), symbols, n, room), streams, pages)

    def _network(self, memory_limit: int) -> "Network":
        return catalogue.find_network(self._wanted, lambda sizes: self._plan(sizes, memory_limit))

    def _plan(self, sizes: Architecture, memory_limit: int) -> tuple[int, int]:
        """The pages of the window, and the memory that is left for the counts."""
        window, streams, _ = self._sizes
        if window > max(sizes.longest, DEFAULT_WINDOW):
            raise NetworkError(
                f"the network sees at most {sizes.longest} tokens: use a smaller window"
            )
        pages = min(window // PAGE, max(sizes.longest // PAGE, 1))
        needed = sizes.weight_bytes + cache_bytes(sizes, streams, pages)
        if "seen" in self._options:  # the slots' rows, as floats and as bytes
            needed += 5 * sizes.tokens * sizes.width
        check_memory(needed, memory_limit, "the network needs")
        return pages, memory_limit - needed
