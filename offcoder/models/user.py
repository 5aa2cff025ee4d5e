"""Models that users define in Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from offcoder.coder.given import Rows, as_source
from offcoder.coder.interval import DECODE
from offcoder.coder.sources import MAX_ALPHABET, Source
from offcoder.coder.stream import Stream
from offcoder.coder.tolerance import FLOOR, LARGEST
from offcoder.errors import EstimatorError, InputError, SettingsError
from offcoder.models.base import Model
from offcoder.plugins import described
from offcoder.spec import Spec, Value, defaults_of

CHECKED_ROWS = 32
MOST_NUMBERS_IN_A_BATCH = 1 << 22


class UserModel(Model):
    """Each definition is a subclass."""

    name: str
    make: Callable[..., Any]
    tolerance: float
    largest_alphabet = MAX_ALPHABET

    def __init__(self, /, **params: Value) -> None:
        self.params = params
        self.spec = str(Spec(self.name, {key.rstrip("_"): value for key, value in params.items()}))

    @property
    def full_spec(self) -> str:
        return str(Spec.parse(self.spec).with_defaults(defaults_of(self.make, 1)))

    def memory(self, length: int) -> int:
        """The user's code is trusted, with its time too."""
        return 0

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return 0.0

    def start(
        self, conversion: object, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        return _UserSource(f"the model {self.name!r}", partial(self.make, d, **self.params), d)


class _UserSource(Source):
    """Turns whatever goes wrong in the user's code into one line."""

    def __init__(self, name: str, make: Callable[[], Any], d: int) -> None:
        self.python_code, self.alphabet_size = name, d
        self._make, self._predictor = make, self._guarded(make)
        self._witness: Any = None
        if not all(hasattr(self._predictor, method) for method in ("probabilities", "update")):
            raise EstimatorError(
                f"{name} must return an object with probabilities() and update(symbol)"
            )
        self._stepwise: Source | None = None
        self._steps = 0

    def _guarded(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except InputError as error:
            raise EstimatorError(f"{self.python_code} failed: {error}") from error
        except Exception as error:
            raise EstimatorError(f"{self.python_code} raised {described(error)}") from error

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        is_batched = stream.mode != DECODE and hasattr(self._predictor, "batch")
        self._guarded(partial(self._in_batches if is_batched else self._in_steps, stream, symbols))

    def freeze(self) -> None:
        if not hasattr(self._predictor, "freeze"):
            raise SettingsError(f"{self.python_code} cannot be frozen: it has no method freeze()")
        self._guarded(self._predictor.freeze)
        self._stepwise, self._steps = None, max(self._steps, CHECKED_ROWS)

    def _check_batch(self, rows: np.ndarray, symbols: np.ndarray, tolerance: float) -> None:
        """A decoder takes steps, so a batch that differs would make an archive that cannot open."""
        for row, symbol in zip(
            rows[: max(CHECKED_ROWS - self._steps, 0)], symbols.tolist(), strict=False
        ):
            self._witness = self._witness or self._make()
            own = np.array(self._witness.probabilities(), np.float64)
            if not np.allclose(row / row.sum(), own / own.sum(), 2 * tolerance, FLOOR):
                raise InputError("its batch gives other rows than its steps do, past its tolerance")
            self._witness.update(symbol)

    def _in_steps(self, stream: Stream, symbols: np.ndarray) -> None:
        self._stepwise = self._stepwise or as_source(self._predictor)
        if (size := self._stepwise.alphabet_size) != self.alphabet_size:
            raise InputError(f"it gives {size} probabilities for {self.alphabet_size} symbols")
        self._stepwise.code(stream, symbols)

    def _in_batches(self, stream: Stream, symbols: np.ndarray) -> None:
        size = MOST_NUMBERS_IN_A_BATCH // self.alphabet_size + 1
        for part in np.split(symbols, range(size, len(symbols), size)):
            rows = as_source(self._predictor.batch(part.copy()), self._steps)
            if not isinstance(rows, Rows) or rows.rows.shape != (len(part), self.alphabet_size):
                raise InputError(f"its batch is not {len(part)} rows of {self.alphabet_size}")
            rows.code(stream, part)
            self._check_batch(rows.rows, part, stream.tolerance or LARGEST)
            self._steps += len(part)
