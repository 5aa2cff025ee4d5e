"""The errors that offcoder raises on purpose. Each message is one line."""

from typing import ClassVar


class OffcoderError(Exception):
    """Bad data, or work that cannot be done."""


class SettingsError(OffcoderError, ValueError):
    """An unknown name or key, or settings that cannot work together."""


class UnknownNameError(SettingsError):
    def __init__(self, kind: str, name: str, valid: list[str]) -> None:
        super().__init__(kind, name, valid)
        self.kind, self.name, self.valid = kind, name, valid

    def __str__(self) -> str:
        return f"unknown {self.kind} {self.name!r}; valid: {', '.join(self.valid)}"


class AlphabetError(SettingsError):
    """A model cannot take this alphabet."""


class NoCostsError(SettingsError):
    """A codec gives the length of a whole block, and not the cost of each symbol."""


class SettingsTypeError(SettingsError, TypeError):
    """A setting of the wrong type."""


class InputError(OffcoderError, ValueError):
    """Symbols or probabilities that cannot be coded."""


class UncodableError(InputError):
    """A row of the `rat` conversion sums to more than 1."""


class LimitError(OffcoderError):
    """The work is beyond a stated limit."""


class MemoryLimitError(LimitError):
    """Made from who needs memory, the bytes, and any other way out."""

    KEYWORD = "memory_limit"

    def __str__(self) -> str:
        who_needs, size, *ways_out = self.args
        need = f"{who_needs} at least {-(-size >> 20):,} MiB, more than {self.KEYWORD} allows"
        return ": raise that, or ".join([need, *ways_out])


class EstimatorError(OffcoderError):
    """A user's estimator failed, or returned something that is no probability."""


class DriftError(OffcoderError):
    """The decoder's probabilities are not the encoder's."""


class DictionaryError(OffcoderError):
    """The data needs another dictionary than the one given, if any."""


class NetworkError(OffcoderError):
    """A language model's network is missing, has changed, or cannot be run."""


class DamagedError(OffcoderError):
    """The data is not what an encoder wrote."""


class TruncatedError(DamagedError, EOFError):
    """The data ends too early."""


class BusyError(OffcoderError, OSError):
    """Another writer has the file."""


class MissingExtraError(OffcoderError):
    """An optional dependency is not installed."""

    PACKAGES: ClassVar = {
        "plot": "matplotlib",
        "pandas": "pandas",
        "lm": "huggingface_hub safetensors tokenizers",
        "dask": "distributed",
    }

    @classmethod
    def of(cls, extra: str, purpose: str) -> "MissingExtraError":
        remedy = (
            f"pip install {cls.PACKAGES[extra]}, or in offcoder's folder pip install '.[{extra}]'"
        )
        return cls(f"{purpose} needs the {extra} extra: {remedy}")
