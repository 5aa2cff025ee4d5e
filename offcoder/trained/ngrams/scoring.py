"""Scoring a batch of texts in one call of a kernel."""

import struct
from math import log2
from typing import Any, NamedTuple

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, kernel, outlined, uint64
from offcoder.kernels.machine import window
from offcoder.trained.ngrams.lexicon import Lexicon, Window, new_window, read
from offcoder.trained.ngrams.table import WINDOW, Searches, Table, look_up, new_searches

LOG, SEEN_LOG, SYMBOLS, UNSEEN, SIDE_LOG, SUMS = range(6)
"""What is added up for each text. The logarithms are to base 10."""
BITS_FOR_A_LOG = -log2(10)
SPELLING_END, SPELLING_OPENING = 256, 257
KEPT_BYTES = 1 << 20
ONE_TEXT = struct.Struct(f"{SUMS}d")


class Side(NamedTuple):
    """The model of all that the symbols leave out. Empty `gaps` mean that there is none."""

    gaps: np.ndarray
    """The log10 probability of each of `Window.gaps`."""
    speller: Table
    """Of the bytes of a word, and its end."""


class _Scratch(NamedTuple):
    window: Window
    searches: Searches
    found: np.ndarray
    logs: np.ndarray
    letters: np.ndarray


class _Job(NamedTuple):
    lexicon: Lexicon
    table: Table
    side: Side
    scratch: _Scratch
    data: np.ndarray
    ends: np.ndarray
    sums: np.ndarray


@inline
def _keep_context(symbols: np.ndarray, count: int, table: Table) -> int:
    """Move the last symbols to the front, as the context of the next window."""
    kept = min(len(table.orders) - 1, count)
    for i in range(kept):
        symbols[i] = symbols[count - kept + i]
    return kept


@outlined
def _log_of(table: Table, symbols: np.ndarray, count: int, opening: int, scratch: _Scratch) -> None:
    look_up(table, symbols, count, opening, scratch.searches, scratch.found, scratch.logs)


@inline
def _spelling_log(job: _Job, start: int, stop: int) -> float:
    scratch, total, kept = job.scratch, 0.0, 1
    scratch.letters[0] = SPELLING_OPENING
    while start <= stop:
        count = kept
        while start <= stop and count < len(scratch.letters):
            scratch.letters[count] = job.data[start] if start < stop else SPELLING_END
            start, count = start + 1, count + 1
        _log_of(job.side.speller, scratch.letters, count, SPELLING_OPENING, scratch)
        for i in range(kept, count):
            total += scratch.logs[i]
        kept = _keep_context(scratch.letters, count, job.side.speller)
    return total


@inline
def _add_symbols(job: _Job, kept: int) -> None:
    out, lexicon = job.scratch.window, job.lexicon
    _log_of(job.table, out.symbols, out.cursor.symbols, lexicon.opening, job.scratch)
    for i in range(kept, out.cursor.symbols):
        symbol, first = out.symbols[uint64(i)], SUMS * out.symbol_texts[uint64(i)]
        if symbol != lexicon.opening:
            job.sums[uint64(first + LOG)] += job.scratch.logs[uint64(i)]
            job.sums[uint64(first + SYMBOLS)] += 1
            if symbol == lexicon.unknown:
                job.sums[uint64(first + UNSEEN)] += 1
            else:
                job.sums[uint64(first + SEEN_LOG)] += job.scratch.logs[uint64(i)]
        elif lexicon.has_lines:  # a bit for each line says whether it is the last
            job.sums[uint64(first + SIDE_LOG)] += 1 / BITS_FOR_A_LOG


@kernel
def _score(job: _Job, texts: int) -> None:
    out, kept, is_full = job.scratch.window, 0, True
    out.cursor.position = out.cursor.text = out.cursor.has_started = 0
    for i in range(SUMS * texts):
        job.sums[i] = 0
    while is_full:
        out.cursor.symbols, out.cursor.gaps, out.cursor.spelt = kept, 0, 0
        is_full = read(job.lexicon, job.data, window(job.ends, 0, texts), False, out)
        _add_symbols(job, kept)
        kept = _keep_context(out.symbols, out.cursor.symbols, job.table)
        if len(job.side.gaps):
            for i in range(out.cursor.gaps):
                first = SUMS * out.gap_texts[uint64(i)]
                job.sums[uint64(first + SIDE_LOG)] += job.side.gaps[uint64(out.gaps[uint64(i)])]
            for i in range(out.cursor.spelt):
                spelt = _spelling_log(job, out.spelt[i, 0], out.spelt[i, 1])
                job.sums[SUMS * out.spelt_texts[i] + SIDE_LOG] += spelt


class Scorer:
    """One thread's buffers."""

    def __init__(self, lexicon: Lexicon, table: Table, side: Side) -> None:
        found, logs = np.zeros(WINDOW, np.int64), np.zeros(WINDOW)
        scratch = _Scratch(
            new_window(WINDOW), new_searches(), found, logs, np.zeros(WINDOW, np.int32)
        )
        data, ends, sums = np.empty(KEPT_BYTES, np.uint8), np.zeros(1, np.int64), np.zeros(SUMS)
        self._job = _Job(lexicon, table, side, scratch, data, ends, sums)
        self._packed: Any = Packed(self._job)
        self._data, self._ends, self._sums = data.data, ends.data, sums.data

    def one(self, text: bytes) -> tuple[float, ...]:
        if len(text) > KEPT_BYTES:
            return tuple(self.many(text, np.array([len(text)]))[0].tolist())
        self._data[: len(text)], self._ends[0] = text, len(text)
        _score(self._packed, 1)
        return ONE_TEXT.unpack(self._sums)

    def many(self, data: bytes, ends: np.ndarray) -> np.ndarray:
        """A row of sums for each text."""
        sums, text = np.empty(len(ends) * SUMS), np.frombuffer(data, np.uint8)
        _score(self._job._replace(data=text, ends=ends, sums=sums), len(ends))
        return sums.reshape(-1, SUMS)
