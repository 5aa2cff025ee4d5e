"""An engine as a source of probabilities."""

from typing import Any, NamedTuple

import numpy as np

from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.kernels.arguments import Packed
from offcoder.models.common.decisions import DEEPEST, Tree
from offcoder.models.mixing import engine
from offcoder.models.mixing.contexts import Mixer
from offcoder.models.mixing.matches import Matches

STRIPE = 1 << 14


class Engine(NamedTuple):
    tree: Tree
    mixer: Mixer
    matches: Matches


class EngineSource(Source):
    alphabet_size, most_bytes_per_symbol = 256, 3 * DEEPEST + 1

    def __init__(self, start: Engine) -> None:
        self.engine = start
        self._state: Any = [Packed(part) for part in start]

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        engine.run(stream.coder, symbols, 2 if len(symbols) == self.slice_size else 1, *self._state)
