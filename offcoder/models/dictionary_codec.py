"""Blocks that start from a dictionary."""

from typing import Any

from offcoder.errors import DictionaryError, SettingsTypeError
from offcoder.models.codec import Settings, Supplies, Work
from offcoder.models.method import USUAL_METHOD, Method
from offcoder.models.parts.probe import looks_random
from offcoder.models.symbol_codec import SymbolCodec

PRIMING_SECONDS = 0.1
"""For each block that is too long for a record. What it gives earns more."""


def checked_dictionary(dictionary: Any) -> Any:
    if dictionary is not None and not hasattr(dictionary, "model"):
        raise SettingsTypeError(
            "dictionary must be from offcoder.train or offcoder.Dictionary.load"
        )
    return dictionary


class DictionaryCodec(SymbolCodec):
    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        given = supplies.dictionary
        if given is None or given.id != settings.dictionary:
            remedy = (
                "give it with -D, or dictionary=" if given is None else f"this one is {given.id}"
            )
            raise DictionaryError(
                f"the archive needs the dictionary {settings.dictionary}: {remedy}"
            )
        super().__init__(settings, given.model, Method(*USUAL_METHOD))
        self.supplies = supplies

    def __reduce__(self) -> tuple[Any, ...]:
        return DictionaryCodec, (self.settings, self.supplies)

    def work(self, length: int, size: int, head: bytes) -> Work:
        return super().work(length, size, head)._replace(set_up=PRIMING_SECONDS)

    def encode(self, data: bytes) -> bytes | None:
        """Noise is worth trying only if the dictionary has some of it."""
        text = self.supplies.dictionary.model.text
        if looks_random(data) and not any(
            data[i : i + 32] in text for i in range(0, len(data) - 32, len(data) // 16)
        ):
            return None
        return super().encode(data)
