"""A caller's symbols and probabilities: checking them, and making a source of them."""

from typing import Any

import numpy as np

from offcoder.coder import rows as kernels
from offcoder.coder import tolerance
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import MAX_ALPHABET, Predictor, Source
from offcoder.coder.stream import Stream
from offcoder.errors import InputError


def as_symbols(symbols: Any, alphabet_size: int) -> np.ndarray:
    """`symbols` as an integer array, every one of them in the alphabet."""
    if isinstance(symbols, bytes | bytearray):
        array = np.frombuffer(symbols, np.uint8)
    elif isinstance(symbols, str):
        raise InputError("symbols must be bytes or integers, not str: encode the text first")
    else:
        array = np.asarray(symbols if isinstance(symbols, np.ndarray | list) else list(symbols))
    if array.ndim != 1:
        raise InputError(f"symbols must be a flat sequence, not of shape {array.shape}")
    if not len(array):
        return np.zeros(0, np.uint8)
    if array.dtype.kind not in "biu":
        given = symbols if isinstance(symbols, list) else array
        whole = (isinstance(s, int | np.integer) and 0 <= s < alphabet_size for s in given)
        position = next((i for i, valid in enumerate(whole) if not valid), None)
        if position is None:
            return array.astype(np.int32)
        raise _bad_symbol(given[position], position, alphabet_size)
    # Read as unsigned, a negative symbol is a large one: one pass finds both faults.
    largest = int(array.view(array.dtype.str.replace("i", "u")).max())
    if largest >= alphabet_size or (
        array.dtype.kind == "i" and largest > np.iinfo(array.dtype).max
    ):
        position = int(np.argmax((array < 0) | (array >= alphabet_size)))
        raise _bad_symbol(array[position], position, alphabet_size)
    return array


def _bad_symbol(value: Any, position: int, alphabet_size: int) -> InputError:
    shown = value.item() if isinstance(value, np.generic) else value
    return InputError(
        f"symbol {shown!r} at position {position} is "
        + ("outside" if isinstance(shown, int) else f"a {type(shown).__name__}, not an integer of")
        + f" the alphabet 0 to {alphabet_size - 1}"
    )


def as_source(probabilities: Any, step: int = 0) -> Source:
    """A source for a predictor, an (n, d) array of rows, or one row for all symbols."""
    if isinstance(probabilities, Source):
        return probabilities
    if hasattr(probabilities, "probabilities"):
        return Stepwise(probabilities, step)
    rows = _as_floats(probabilities, step)
    if rows.ndim not in (1, 2) or not 1 <= rows.shape[-1] <= MAX_ALPHABET:
        raise InputError(
            f"probabilities must be a predictor, or rows of 1 to {MAX_ALPHABET:,} numbers, "
            f"not of shape {rows.shape}"
        )
    return Fixed(rows, step) if rows.ndim == 1 else Rows(rows, step)


def _as_floats(rows: Any, step: int) -> np.ndarray:
    try:
        array = np.asarray(rows)
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        if isinstance(rows, list) and all(hasattr(row, "__len__") for row in rows):
            step += next((t for t, row in enumerate(rows) if len(row) != len(rows[0])), 0)
        raise InputError(
            f"the probabilities at step {step} are not numbers in a row of the right length"
        ) from error


def bad_row(row: np.ndarray, step: int) -> InputError:
    bad = row[~(np.isfinite(row) & (row >= 0))]
    fault = f"hold {bad[0]}" if len(bad) else "are too large" if row.any() else "are all zero"
    return InputError(f"the probabilities at step {step} {fault}")


def _code_rows(stream: Stream, symbols: np.ndarray, rows: np.ndarray, scratch: np.ndarray) -> int:
    if stream.tolerance:
        return tolerance.code_rows(stream.coder, symbols, rows)
    return kernels.code_rows(stream.coder, symbols, rows, scratch)


class Rows(Source):
    def __init__(self, rows: np.ndarray, step: int) -> None:
        self.rows, self.alphabet_size = rows, rows.shape[1]
        self._first_step, self._used = step, 0
        self._scratch = kernels.group_scratch(self.alphabet_size)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        rows = np.ascontiguousarray(self.rows[self._used : self._used + len(symbols)])
        done = _code_rows(stream, symbols, rows, self._scratch)
        if done < len(symbols):
            raise bad_row(rows[done], self._first_step + self._used + done)
        self._used += done


def check_row_count(source: Source, count: int) -> None:
    if isinstance(source, Rows) and len(source.rows) != count:
        raise InputError(f"there are {len(source.rows)} rows of probabilities for {count} symbols")


class Fixed(Source):
    keeps_symbols = True

    def __init__(self, row: np.ndarray, step: int) -> None:
        self.alphabet_size = len(row)
        self.rows = np.array([row], np.float64)
        self._shares = np.empty(len(row) + 1, np.int64)
        self._guesses = np.empty(1 << kernels.GUESS_BITS, np.int32)
        scratch = kernels.group_scratch(len(row))
        self._total = kernels.tabulate(self.rows, scratch, self._shares, self._guesses)
        if not self._total:
            raise bad_row(row, step)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        if stream.tolerance:
            tolerance.code_rows(stream.coder, symbols, self.rows)
        elif stream.mode == DECODE:
            kernels.decode_fixed(stream.coder, symbols, self._shares, self._guesses)
        elif stream.mode == ENCODE:
            digits = np.empty(3 * len(symbols) + 1, np.int32)
            kernels.encode_fixed(stream.coder, symbols, self._shares, digits)

    def costs(self, symbols: np.ndarray) -> np.ndarray:
        """The fast loops keep no ideal length."""
        with np.errstate(divide="ignore"):
            return np.take(-np.log2(self.rows[0] / self._total), symbols)


class Stepwise(Source):
    """Any Python object with `probabilities()` and `update()`, asked once for each symbol."""

    def __init__(self, predictor: Predictor, step: int) -> None:
        self._predictor, self._step = predictor, step
        self._row: np.ndarray | None = _as_floats(predictor.probabilities(), step)
        self.alphabet_size = self._row.size
        self.python_code = type(predictor).__name__
        self._scratch = kernels.group_scratch(self.alphabet_size)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        for i in range(len(symbols)):
            row, self._row = self._row, None
            if row is None:
                row = _as_floats(self._predictor.probabilities(), self._step)
            if row.shape != (self.alphabet_size,):
                raise InputError(
                    f"the probabilities at step {self._step} have shape {row.shape}, "
                    f"not ({self.alphabet_size},)"
                )
            rows = np.array([row], np.float64)
            if not _code_rows(stream, symbols[i : i + 1], rows, self._scratch):
                raise bad_row(row, self._step)
            self._predictor.update(int(symbols[i]))
            self._step += 1
