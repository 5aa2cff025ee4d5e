"""What a method spends on each segment of a file. The segments are the same in every alphabet."""

import numpy as np

from offcoder.alphabets.base import Split
from offcoder.analysis.combinations import Combination
from offcoder.analysis.measure import Measurement, measure_text, measured
from offcoder.analysis.text import Text
from offcoder.analysis.trials import trial_of_specs
from offcoder.coder.interval import ENCODE
from offcoder.coder.stream import Stream
from offcoder.errors import NoCostsError
from offcoder.system import progress

SEGMENTS = 20
"""In a file. Few and long ones depend less on each other."""


def edges_of(size: int, segments: int = SEGMENTS) -> np.ndarray:
    """From 0 to `size`."""
    return np.linspace(0, size, min(segments, size) + 1).round().astype(np.int64)


def cuts_of(split: Split, size: int, contents_size: int) -> np.ndarray:
    """How many symbols start before each edge. Decoding the file may have changed its size."""
    edges = edges_of(size) * contents_size // max(size, 1)
    cuts = split.spans()[0].searchsorted(edges) if split.spans else edges
    return np.append(cuts[:-1], len(split.symbols))


def measure_segments(
    text: Text, combination: Combination, cuts: np.ndarray
) -> tuple[Measurement, np.ndarray]:
    """With the bits of the symbols between one cut and the next."""
    trial = trial_of_specs(text, *combination, Stream(ENCODE))
    trial.stream.keep_costs(len(text.symbols))
    try:
        measurement = measured(trial)
    except NoCostsError:
        return measure_text(text, *combination), _growth_of_code(text, combination, cuts)
    costs = trial.stream.costs
    if (are_impossible := ~np.isfinite(costs)).any():  # the coder still codes such a symbol
        rest = (measurement.coded_bits or 0) - costs[~are_impossible].sum()
        costs[are_impossible] = rest / are_impossible.sum()
    return measurement, np.array([part.sum() for part in np.split(costs, cuts[1:-1])])


def _growth_of_code(text: Text, combination: Combination, cuts: np.ndarray) -> np.ndarray:
    """For a codec that codes only whole blocks: by how much each segment lengthens the code."""
    with progress.quietly():
        prefixes = (text._replace(symbols=text.symbols[:cut]) for cut in cuts[1:])
        lengths = [measure_text(prefix, *combination).coded_bits or 0 for prefix in prefixes]
    return np.diff(lengths, prepend=0).astype(np.float64)
