"""Alphabets by name."""

from offcoder.alphabets.base import Alphabet
from offcoder.registry import Registry

DEFAULT_ALPHABET = "bytes"
ALPHABETS: Registry[type[Alphabet]] = Registry(
    "alphabet",
    {
        "bytes": "offcoder.alphabets.plain:Bytes",
        "bits": "offcoder.alphabets.plain:Bits",
        "seen": "offcoder.alphabets.plain:Seen",
        "words": "offcoder.alphabets.words:Words",
    },
)


def find_alphabet(name: str | None) -> Alphabet:
    return ALPHABETS[DEFAULT_ALPHABET if name is None else str(name).strip().lower()]()
