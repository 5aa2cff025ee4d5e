"""The lines that the rest of a text explains least.

A model that learns pays most for a text's opening, only because it comes first. So the lines are
coded once more, from the last to the first. Each then has a cost given the lines before it, and one
given the lines after it, and it is as surprising as the lower of the two.
"""

from typing import NamedTuple

import numpy as np

from offcoder.analysis.shading import Passage, Shading, sums
from offcoder.analysis.text import Text
from offcoder.analysis.trials import trial_of_codec
from offcoder.codecs.base import Codec
from offcoder.coder.interval import MEASURE
from offcoder.coder.stream import Stream

LONGEST_LINE, PASSAGE_SIZE = 1000, 160
"""In characters. A longer line is ranked in parts."""
USUAL_BYTES = 8
"""Of average text, added to every line. Otherwise a stray character would lead the list."""


class Surprise(NamedTuple):
    passage: Passage
    bits_per_symbol: float


def most_surprising(shading: Shading, text: Text, codec: Codec, count: int) -> list[Surprise]:
    """`shading` has the costs of `text` under `codec`."""
    if not count or not len(text.symbols):
        return []
    cuts = shading.cuts(LONGEST_LINE, PASSAGE_SIZE)
    bits, edges = sums(shading.bits, cuts), shading.symbol_edges[cuts]
    if len(bits) > 1 and not text.frozen:
        bits = np.minimum(bits, _bits_in_reverse(text, codec, edges))
    lengths, share = np.diff(edges), USUAL_BYTES / shading.size
    rates = (bits + share * bits[np.isfinite(bits)].sum()) / (lengths + share * edges[-1])
    rates[lengths == 0] = 0
    return [
        Surprise(next(shading.passages(cuts[index : index + 2])), float(rates[index]))
        for index in np.argsort(-rates, kind="stable")[:count]
    ]


def _bits_in_reverse(text: Text, codec: Codec, edges: np.ndarray) -> np.ndarray:
    """Of the symbols between each edge and the next, when the last of those parts comes first."""
    symbols = np.concatenate(np.split(text.symbols, edges[1:-1])[::-1])
    costs = trial_of_codec(text._replace(symbols=symbols), codec, Stream(MEASURE)).costs()
    return sums(costs, len(symbols) - edges[::-1])[::-1]
