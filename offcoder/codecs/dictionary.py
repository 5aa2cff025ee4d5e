"""Blocks that start from a dictionary."""

from offcoder.codecs.base import Externals, Method, Work
from offcoder.codecs.mixer import MixerCodec
from offcoder.errors import DictionaryError

PRIMING_SECONDS = 0.1
"""For each block that is too long for a record. What it gives earns more."""
SAMPLES, SAMPLE_BYTES = 16, 32


class DictionaryCodec(MixerCodec):
    def __init__(self, method: Method, externals: Externals) -> None:
        given = externals.dictionary
        if given is None or given.id != method.dictionary:
            remedy = (
                "give it with -D, or dictionary=" if given is None else f"this one is {given.id}"
            )
            raise DictionaryError(f"the archive needs the dictionary {method.dictionary}: {remedy}")
        super().__init__(method, externals, given.model, method.model, method.model)

    def work(self, length: int, size: int, head: bytes) -> Work:
        return super().work(length, size, head)._replace(set_up=PRIMING_SECONDS)

    def is_worth_trying(self, data: bytes) -> bool:
        """Noise is, if the dictionary has some of it."""
        return super().is_worth_trying(data) or any(
            data[start : start + SAMPLE_BYTES] in self.model.text
            for start in range(0, len(data) - SAMPLE_BYTES, len(data) // SAMPLES)
        )
