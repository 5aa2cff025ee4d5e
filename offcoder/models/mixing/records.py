"""One record in one call of a kernel, since Python would take longer than the coding.

No length is stored. The dictionary's end byte closes a record, and a flag after each says whether
it really does.
"""

import weakref
from math import log2
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import (
    DECODE,
    ENCODE,
    LOOKAHEAD_BYTES,
    MEASURE,
    REGISTERS,
    WHOLE,
    Coder,
)
from offcoder.coder.stream import finish_shortest, first_bits
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import int64, kernel
from offcoder.kernels.machine import window
from offcoder.kernels.memory import record
from offcoder.models.mixing import engine
from offcoder.models.mixing.priming import LONGEST_RECORD, Primed
from offcoder.models.mixing.reusing import Reused, Rewindable, rewind
from offcoder.models.mixing.source import EngineSource

FAILED = -1
MOST_FOR_A_BYTE = EngineSource.most_bytes_per_symbol
CODE_ROOM = LONGEST_RECORD + 4 * MOST_FOR_A_BYTE


class RecordBuffers(NamedTuple):
    state: Rewindable
    coder: Coder
    text: np.ndarray
    symbol: np.ndarray


@kernel
def _code(buffers: RecordBuffers, mode: int, size: int, first: int, keeps_learnt: bool) -> int:
    """From `size` bytes of text to the size of their code, or the reverse. Or else FAILED.

    To MEASURE, it takes the text without its end, and leaves the ideal length in the registers.
    """
    coder, parts = buffers.coder, buffers.state.engine
    end, last_position = parts.mixer.progress.record_end, size + LOOKAHEAD_BYTES
    result, false_ends = FAILED, 0
    interval.start(coder.registers, mode, first)
    if mode == DECODE:
        for i in range(size, size + 2 * MOST_FOR_A_BYTE):
            coder.data[i] = 0
    for t in range(size if mode == MEASURE else LONGEST_RECORD + 1):
        is_last = mode == ENCODE and t == size
        buffers.symbol[0] = end if is_last else buffers.text[t]
        engine.run(coder, window(buffers.symbol, 0, 1), 1, parts.tree, parts.mixer, parts.matches)
        buffers.text[t] = buffers.symbol[0]
        if coder.registers.position > last_position:
            break
        if buffers.symbol[0] == end and mode != MEASURE:
            chance = WHOLE // (false_ends + 1) if false_ends else WHOLE - (WHOLE >> 8)
            if interval.code_bit(coder, int64(is_last), chance):
                result = finish_shortest(coder) if mode == ENCODE else t
                break
            false_ends += 1
    rewind(buffers.state, keeps_learnt)
    return result


class Records:
    def __init__(self, model: Primed) -> None:
        self._model, self._pool = model, model.pool
        self._buffers: weakref.WeakKeyDictionary[Reused, Any] = weakref.WeakKeyDictionary()

    def _buffers_of(self, source: Reused) -> tuple[Any, memoryview, memoryview]:
        """With the memory of its text and of its code."""
        if (found := self._buffers.get(source)) is None:
            code, text = np.zeros(CODE_ROOM, np.uint8), np.zeros(LONGEST_RECORD + 1, np.uint8)
            coder = Coder(record(REGISTERS), code, np.zeros(0))
            buffers = RecordBuffers(source.rewindable.value, coder, text, np.zeros(1, np.int32))
            found = self._buffers[source] = Packed(buffers), text.data, code.data
        return found  # type: ignore[no-any-return]

    def ideal_bits(self, given: bytes) -> float:
        """Of at most LONGEST_RECORD bytes."""
        buffers, text, _ = self._buffers_of(source := self._pool.take())
        text[: len(given)] = given
        _code(buffers, MEASURE, len(given), 0, False)
        registers = buffers.value.coder.registers
        bits = float(registers["bits"] - log2(registers["mass"]))
        self._pool.idle.append(source)
        return bits

    def convert(self, mode: int, given: Any, keeps_learnt: bool = False) -> bytes | None:
        """A record's code, or a code's record. Either has at most LONGEST_RECORD bytes.

        None stands for a code that would be long, or for one that is damaged.
        """
        buffers, text, code = self._buffers_of(source := self._pool.take())
        inputs, outputs = (text, code) if mode == ENCODE else (code, text)
        inputs[: len(given)] = given
        size = _code(
            buffers, mode, len(given), 0 if mode == ENCODE else first_bits(given), keeps_learnt
        )
        result = None if size == FAILED else bytes(outputs[:size])
        self._pool.idle.append(source)
        return result
