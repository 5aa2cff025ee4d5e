"""A short string of bytes in one call of a kernel, since Python would take longer than the coding.

The bits are those that `Mixing.start` would lead to, with the usual seeds.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import DECODE, ENCODE, Coder
from offcoder.coder.stream import Stream, first_bits
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import kernel
from offcoder.kernels.machine import window
from offcoder.models.common.decisions import FITTED_FROM
from offcoder.models.mixing import engine
from offcoder.models.mixing.model import short_engine, sized_for
from offcoder.models.mixing.recipes import FOR_SHORT_STRINGS
from offcoder.models.mixing.reusing import Rewindable, rewind, rewindable
from offcoder.models.mixing.seeds import USUAL
from offcoder.models.mixing.source import EngineSource


class _Buffers(NamedTuple):
    state: Rewindable
    coder: Coder
    symbols: np.ndarray


@kernel
def _code(
    buffers: _Buffers,
    mode: int,
    length: int,
    size: int,
    first: int,
    mask: int,
    checks: int,
    lines: int,
) -> bool:
    """False if a code has other seeds."""
    start, whole = buffers.state.engine, buffers.coder
    coder = Coder(whole.registers, window(whole.data, 0, size), whole.costs)
    interval.start(coder.registers, mode, first)
    if interval.code_choice(coder, 0, USUAL, USUAL[0] + USUAL[1]):
        return False
    for match in start.matches.models[0]:
        match.mask, match.checks = mask, checks
    start.mixer.progress.lines = lines
    engine.run(coder, window(buffers.symbols, 0, length), 1, start.tree, start.mixer, start.matches)
    rewind(buffers.state, False)
    return True


class _ShortCoder:
    def __init__(self, recipe: int) -> None:
        self.stream, self.symbols = Stream(ENCODE), np.zeros(FITTED_FROM, np.int32)
        self.stream.reserve(FITTED_FROM * EngineSource.most_bytes_per_symbol)
        state, coder = rewindable(short_engine(recipe), FITTED_FROM), self.stream.coder.value
        self.buffers: Any = Packed(_Buffers(state, coder, self.symbols))
        self.code = coder.data.data


@functools.cache
def _idle(recipe: int) -> list[_ShortCoder]:
    """One whose work was interrupted does not come back."""
    return []


def _taken(recipe: int) -> _ShortCoder:
    try:
        return _idle(recipe).pop()
    except IndexError:
        return _ShortCoder(FOR_SHORT_STRINGS.get(recipe, recipe))


def encode(recipe: int, data: bytes) -> bytes:
    """Of fewer than FITTED_FROM bytes."""
    coder, length = _taken(recipe), len(data)
    coder.symbols[:length] = np.frombuffer(data, np.uint8)
    _code(coder.buffers, ENCODE, length, len(coder.code), 0, *sized_for(recipe, length))
    code = coder.stream.tobytes()
    _idle(recipe).append(coder)
    return code


def decode(recipe: int, code: bytes, length: int) -> bytes | None:
    """None if the code has other seeds than the usual."""
    coder, size = _taken(recipe), len(code)
    coder.code[:size] = code
    is_usual = _code(
        coder.buffers, DECODE, length, size, first_bits(code), *sized_for(recipe, length)
    )
    data = coder.symbols[:length].astype(np.uint8).tobytes() if is_usual else None
    _idle(recipe).append(coder)
    return data
