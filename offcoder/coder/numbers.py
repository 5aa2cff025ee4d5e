"""Coding the numbers that a model stores beside its symbols."""

import numpy as np

from offcoder.coder.interval import Coder, code_choice, code_uniform, sum_of
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.kernels.jit import kernel
from offcoder.kernels.machine import bit_length

MAGNITUDES, FIRST_MASS = 32, 0.125


@kernel
def _code_chain(coder: Coder, numbers: np.ndarray, masses: np.ndarray) -> None:
    previous = 0
    for i in range(len(numbers)):
        row = masses[previous]
        numbers[i] = previous = code_choice(coder, numbers[i], row, sum_of(row, 0, len(row)))
        row[previous] += 1


def code_chain(stream: Stream, numbers: np.ndarray, masses: np.ndarray) -> None:
    """Code int64 `numbers`, or fill them. Each has the row of `masses` that the one before names.

    The first has row 0. A number is counted in its row.
    """
    stream.reserve(len(numbers) * Source.most_bytes_per_symbol)
    _code_chain(stream.coder, numbers, masses)


def code_number(stream: Stream, number: int, masses: np.ndarray) -> int:
    """Code `number`, or decode one, with a chance in proportion to its entry in `masses`."""
    code_chain(stream, chain := np.array([number]), np.array([masses]))
    return int(chain[0])


@kernel
def _code_uniformly(coder: Coder, numbers: np.ndarray, count: int) -> None:
    for i in range(len(numbers)):
        numbers[i] = code_uniform(coder, numbers[i], count)


def code_uniformly(stream: Stream, numbers: np.ndarray, count: int) -> None:
    """Code int64 `numbers`, or fill them. Each is one of `count` that are equally likely."""
    stream.reserve_for(len(numbers), Source.most_bytes_per_symbol)
    _code_uniformly(stream.coder, numbers, count)


def code_size(stream: Stream, size: int) -> int:
    """Code or decode a number below 2^31."""
    code_amounts(stream, number := np.array([size]))
    return int(number[0])


@kernel
def _code_amounts(coder: Coder, amounts: np.ndarray, masses: np.ndarray) -> None:
    for i in range(len(amounts)):
        magnitude = code_choice(coder, bit_length(amounts[i]), masses, i + MAGNITUDES * FIRST_MASS)
        masses[magnitude] += 1
        least = (1 << magnitude) >> 1
        amounts[i] = least + code_uniform(coder, amounts[i] - least, max(least, 1))


def code_amounts(stream: Stream, amounts: np.ndarray) -> None:
    """Code int64 `amounts` below 2^31, or fill their zeros. Their numbers of bits are learnt."""
    stream.reserve_for(len(amounts), 2 * Source.most_bytes_per_symbol)
    _code_amounts(stream.coder, amounts, np.full(MAGNITUDES, FIRST_MASS))
