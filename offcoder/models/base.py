"""What every model offers to the archive and to measurements."""

from typing import TYPE_CHECKING, Self

import numpy as np

from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.codec import BlockCodec, Settings
from offcoder.models.method import DEFAULT_ESTIMATOR, Method
from offcoder.spec import Spec

if TYPE_CHECKING:
    from offcoder.alphabets.base import Alphabet
    from offcoder.conversions.base import Conversion


class Model:
    """A model with its settings checked. Its docstring is what `offcoder list` shows."""

    spec: str
    default_estimator = DEFAULT_ESTIMATOR
    binary = False
    """Whether the estimator sees yes-no decisions, not symbols."""
    largest_alphabet = 256
    grows = False
    """Whether the tables grow with the contexts that occur, so that `memory` is a ceiling."""
    decodes_with_estimator = True
    """False if all that the model takes from the estimator is in the coded stream."""
    skips_noise = False
    """Whether a block that looks random is stored without trying."""
    finds_far_repeats = False
    """Whether its archives have large blocks, whose long repeats are taken out first."""
    has_offline_length = False
    uses_estimator = True
    is_users = False
    uses_all_threads = False
    can_freeze = False
    interpolates = False
    """Whether what the estimator leaves over is spread as a shorter context predicts."""

    tolerance = 0.0
    """In archives: the factor 1 ± this by which a decoder's probabilities may differ."""
    folder: str | None = None
    """Where the files lie that it needs, if its user has said."""

    @classmethod
    def from_archive(cls, spec: Spec, folder: str | None) -> Self:
        return cls(**spec.arguments(cls))

    @classmethod
    def takes(cls, alphabet: "Alphabet | type[Alphabet]") -> bool:
        return alphabet.largest <= cls.largest_alphabet

    @property
    def full_spec(self) -> str:
        """What an archive stores. It leaves nothing to a default or a level."""
        return self.spec

    def own_codec(self, settings: Settings, method: Method) -> BlockCodec | None:
        """For a model whose blocks are not just the symbols of an alphabet, coded in order."""
        return None

    def convert(self, method: Method, d: int) -> "Conversion":
        """The converted estimator as this model uses it on an alphabet of `d` symbols."""
        self.check_alphabet(d)
        self.check_estimator(method)
        conversion = method.on(self.estimated_symbols(method, d))
        self.check(conversion)
        return conversion

    def check_needs_no_method(self, estimator: str | None, conversion: str | None) -> None:
        if estimator or conversion:
            raise SettingsError(f"the model {self.spec} takes no estimator or conversion")

    def check_estimator(self, method: Method) -> None:
        if method.kind().needs_interpolation and not self.interpolates:
            raise SettingsError(
                f"{method.estimator} works only in ngram and lm; "
                "the nearest that works here is kneser-ney"
            )

    def estimated_symbols(self, method: Method, d: int) -> int:
        """The size of the alphabet that the estimator sees."""
        return 2 if self.binary else d

    def check_alphabet(self, d: int) -> None:
        if d > self.largest_alphabet:
            raise SettingsError(
                f"{self.spec} takes at most {self.largest_alphabet} symbols, "
                "which rules out this alphabet; the nearest that works is order:k=1, or ngram"
            )

    def check(self, conversion: "Conversion") -> None:
        if not conversion.normalized or conversion.ends:
            raise conversion.impossible(f"with {conversion.spec} cannot run in {self.spec}", "n1")

    def memory(self, length: int) -> int:
        """The bytes that the tables take for `length` symbols."""
        raise NotImplementedError

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        """About the most that one of `d` symbols takes, given the time of a conversion's step."""
        raise NotImplementedError

    def start(
        self, method: Method, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        """A source for `symbols`, which when decoding are known only in number.

        What the model needs to know of them in advance goes through `stream` first.
        """
        raise NotImplementedError

    def carries_on(self, method: Method) -> bool:
        """Whether it has `start_run`."""
        return False

    def start_run(self, length: int) -> Source:
        """A source for at most `length` bytes, none of which is known yet."""
        raise NotImplementedError


class OfBytes(Model):
    """A model that makes its own symbols from bytes."""

    refusal: str

    @classmethod
    def takes(cls, alphabet: "Alphabet | type[Alphabet]") -> bool:
        return alphabet.name == "bytes"

    def check_alphabet(self, d: int) -> None:
        if d != 256:
            raise SettingsError(self.refusal)

    def check_is_bytes(self, settings: Settings) -> None:
        if settings.alphabet != "bytes":
            raise SettingsError(self.refusal)
