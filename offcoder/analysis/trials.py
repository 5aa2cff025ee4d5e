"""A model that is set up and trained, and stands ready to code a text once."""

from typing import NamedTuple

import numpy as np

from offcoder.analysis.text import Text
from offcoder.codecs.base import Codec, Names
from offcoder.codecs.resolving import resolve
from offcoder.coder.given import Fixed, as_symbols, check_row_count
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.order.source import OrderSource
from offcoder.spec import Named
from offcoder.system import progress
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT


class Trial(NamedTuple):
    source: Source
    stream: Stream
    text: Text
    names: Names

    def ideal_bits(self) -> float:
        if isinstance(self.source, Fixed):
            return float(self.costs().sum())
        drive(self.source, self.stream, self.text.symbols)
        return self.stream.ideal_bits

    def costs(self) -> np.ndarray:
        symbols = self.text.symbols
        self.stream.keep_costs(len(symbols))
        drive(self.source, self.stream, symbols)
        return self.source.costs(symbols) if isinstance(self.source, Fixed) else self.stream.costs

    def costs_in_text(self) -> np.ndarray:
        each = self.costs()
        return np.append(each[:-2], each[-2:].sum()) if self.text.has_extra_end else each


def trial_of_specs(
    text: Text, model: Named, estimator: Named | None, conversion: str | None, stream: Stream
) -> Trial:
    """An empty spec, as a `Combination` may have, stands for the default."""
    return trial_of_codec(text, resolve(None, model, estimator or None, conversion or None), stream)


def trial_of_codec(text: Text, codec: Codec, stream: Stream) -> Trial:
    names = codec.names(text.d)
    known, ahead = text.symbols, stream if len(text.symbols) else Stream(MEASURE)
    if text.train is not None:
        # What a model wants to know in advance, it takes from the training text, and for nothing.
        sample = np.concatenate([np.arange(min(text.d, 256), dtype=np.uint8), text.train])
        known, ahead = np.resize(sample, len(sample) + len(text.symbols)), Stream(MEASURE)
    source = codec.source(text.d, ahead, known, DEFAULT_MEMORY_LIMIT)
    if text.line_end is not None:
        try:
            source.restart_after(text.line_end)
        except SettingsError:
            if not text.has_extra_end:  # an extra end comes last, so nothing restarts after it
                raise
    _train(source, text)
    return Trial(source, stream, text, names)


def trial_of_source(text: Text, source: Source, stream: Stream) -> Trial:
    """For the caller's own predictor or rows."""
    parts = [text.symbols] if text.train is None else [text.train, text.symbols]
    check_row_count(source, sum(len(as_symbols(part, source.alphabet_size)) for part in parts))
    _train(source, text)
    return Trial(source, stream, text, names_of(source))


def names_of(source: Source) -> Names:
    if not isinstance(source, OrderSource):
        return Names(None)
    return Names(f"order:k={source.k}", source.conversion.estimator.spec, source.conversion.spec)


def _train(source: Source, text: Text) -> None:
    if text.train is not None:
        with progress.quietly():
            source.learn(text.train)
    if text.frozen:
        source.freeze()
