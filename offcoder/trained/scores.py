"""A text's score, and scoring many texts with anything that was trained."""

import contextlib
import functools
import math
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from offcoder.buffers import Buffer
from offcoder.errors import OffcoderError, SettingsError
from offcoder.system.parallel import Job, Pipeline
from offcoder.tables import markup
from offcoder.tables.columns import SCORE_COLUMNS
from offcoder.tables.results import data_frame
from offcoder.tables.table import Table
from offcoder.trained import files
from offcoder.trained.texts import Text, as_bytes, check_are_many

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from pandas import DataFrame

FIRST_TEXTS, MOST_TEXTS, BATCH_BYTES = 16, 4096, 1 << 18
MOST_BITS_FOR_A_SYMBOL = 1000
"""Beyond this a perplexity is infinite."""


class Score(NamedTuple):
    """None stands for what is undefined."""

    bits: float
    """Of the symbols. An unseen one counts as `<unk>`."""
    symbols: int
    unseen_symbols: int
    perplexity: float | None
    perplexity_seen: float | None
    """Over the symbols that training has seen."""
    bits_per_byte: float | None
    """Of a real code for the text: unseen symbols are spelt out, and the gaps are paid for."""

    def to_frame(self) -> "DataFrame":
        """One row. For many, give `scores(texts)` to `pandas.DataFrame`."""
        return data_frame([self._asdict()])

    def _repr_html_(self) -> str:
        return markup.written(Table([self._asdict()], SCORE_COLUMNS), markup.html)


_new_score = functools.partial(tuple.__new__, Score)


def perplexity(bits: float | None, symbols: int) -> float | None:
    if bits is None or not symbols:
        return None
    return float(2 ** (bits / symbols)) if bits / symbols < MOST_BITS_FOR_A_SYMBOL else inf


def length_bits(length: Any, log2: Any = math.log2) -> Any:
    """A code for a length. The probabilities 1 / ((n + 1)(n + 2)) sum to 1."""
    return log2((length + 1) * (length + 2))


def score_of(
    bits: float, seen_bits: float, symbols: int, unseen: int, code_bits: float | None, size: int
) -> Score:
    rate = code_bits / size if code_bits is not None and size else None
    perplexities = perplexity(bits, symbols), perplexity(seen_bits, symbols - unseen)
    return _new_score((bits + 0.0, symbols, unseen, *perplexities, rate))


def scores_of(
    bits: Any, seen_bits: Any, symbols: Any, unseen: Any, code_bits: Any, sizes: Any
) -> Iterator[Score]:
    """As `score_of`, for arrays. Made one by one, most are gone before the collector looks."""

    def listed(values: np.ndarray, is_defined: np.ndarray) -> list[Any]:
        return (values if is_defined.all() else np.where(is_defined, values, None)).tolist()  # type: ignore[call-overload,no-any-return]

    def perplexities(bits: np.ndarray, symbols: np.ndarray) -> list[Any]:
        each = bits / np.maximum(symbols, 1)
        return listed(np.exp2(np.where(each < MOST_BITS_FOR_A_SYMBOL, each, inf)), symbols > 0)

    rates = (
        [None] * len(bits)
        if code_bits is None
        else listed(code_bits / np.maximum(sizes, 1), sizes > 0)
    )
    counts = symbols.astype(int).tolist(), unseen.astype(int).tolist()
    both = perplexities(bits, symbols), perplexities(seen_bits, symbols - unseen)
    return map(_new_score, zip((bits + 0.0).tolist(), *counts, *both, rates, strict=True))


def _batches(texts: Iterator[Text]) -> Iterator[list[bytes]]:
    """Small at first, so that the first scores come soon."""
    most = FIRST_TEXTS
    while True:
        batch, size, step = list[bytes](), 0, 1
        while len(batch) < most and size < BATCH_BYTES and (some := list(islice(texts, step))):
            try:
                encoded = list(map(str.encode, some))  # type: ignore[arg-type]
            except (TypeError, UnicodeEncodeError):
                encoded = list(map(as_bytes, some))
            batch, size = batch + encoded, size + sum(map(len, encoded))
            step = min(len(batch), most - len(batch))
        if not batch:
            return
        yield batch
        most = min(2 * most, MOST_TEXTS)


class Scoring(ABC):
    """A score depends on the model and that text alone."""

    id: str
    path: Path | None = None
    """The file that it is mapped from."""
    reads_utf8 = False

    @classmethod
    @abstractmethod
    def from_bytes(cls, contents: Buffer, path: Path | None = None) -> "Scoring":
        """`path` is the file that `contents` maps."""

    @abstractmethod
    def score(self, text: Text) -> Score: ...

    @abstractmethod
    def __bytes__(self) -> bytes: ...

    def contents_for(self, path: Path) -> Iterable[Buffer]:
        """The bytes of a file of this name."""
        if files.is_arpa(path):
            raise SettingsError("an ARPA file holds n-grams, not a dictionary")
        return [bytes(self)]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """As ARPA if the name ends in `.arpa`, or in that and a compressor's suffix.

        The file is private, as it holds the samples' text, and appears only whole and synced.
        Another file there may be all that opens its own records, so replacing it takes `overwrite`.
        """
        files.save(Path(path), self.contents_for(Path(path)), overwrite)

    def score_batch(self, texts: Sequence[bytes]) -> Iterable[Score]:
        return list(map(self.score, texts))

    def scores(
        self,
        texts: Iterable[Text],
        *,
        threads: int | None = None,
        executor: "Executor | None" = None,
    ) -> Iterator[Score]:
        """Lazily and in order, on all cores or on `executor`."""
        check_are_many(texts)
        pipeline, batches = Pipeline[Any](threads, executor), _batches(iter(texts))
        if executor:
            return chain.from_iterable(self._on_executor(batches, pipeline, executor))
        return chain.from_iterable(pipeline.run(Job(self.score_batch, (each,)) for each in batches))

    def _on_executor(
        self, batches: Iterator[list[bytes]], pipeline: Pipeline[Any], executor: "Executor"
    ) -> Iterator[Any]:
        """A worker is sent the model only if it has neither that nor its file."""
        sent, contents = deque[list[bytes]](), functools.cache(self.__bytes__)

        def again(batch: list[bytes], path: Path | None, given: bytes | None) -> Any:
            return executor.submit(
                _score_on_worker, type(self), self.id, path, given, batch
            ).result()

        def jobs() -> Iterator[Job]:
            for batch in batches:
                sent.append(batch)
                yield Job(_score_on_worker, (type(self), self.id, self.path, None, batch))

        for scores in pipeline.run(jobs()):
            batch = sent.popleft()
            yield scores or again(batch, self.path, None) or again(batch, None, contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self.id, self.path, None if self.path else bytes(self))


_recent_models: deque[Scoring] = deque(maxlen=2)
"""So that a worker sets up once for all the jobs that bring one model."""


def _found(
    kind: type[Scoring], identity: str, path: Path | None, contents: bytes | None
) -> Scoring | None:
    model = next((model for model in list(_recent_models) if model.id == identity), None)
    if model is None:
        with contextlib.suppress(OSError, ValueError, OffcoderError):
            given = files.mapped(path) if path else contents
            model = kind.from_bytes(given, path) if given else None
        if model is None or model.id != identity:
            return None
        _recent_models.append(model)
    return model


def _unpickled(
    kind: type[Scoring], identity: str, path: Path | None, contents: bytes | None
) -> Scoring:
    if not (model := _found(kind, identity, path, contents)):
        raise OffcoderError(f"the model {identity} is no longer in {path}")
    return model


def _score_on_worker(
    kind: type[Scoring],
    identity: str,
    path: Path | None,
    contents: bytes | None,
    texts: list[bytes],
) -> list[Score] | None:
    model = _found(kind, identity, path, contents)
    return list(model.score_batch(texts)) if model else None
