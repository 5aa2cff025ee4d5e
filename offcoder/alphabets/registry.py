"""Alphabets by name."""

from offcoder.alphabets.base import Alphabet
from offcoder.registry import Registry
from offcoder.spec import Spec

DEFAULT_ALPHABET = "bytes"
ALPHABETS: Registry[type[Alphabet]] = Registry(
    "alphabet",
    {
        "bytes": "offcoder.alphabets.plain:Bytes",
        "bits": "offcoder.alphabets.plain:Bits",
        "seen": "offcoder.alphabets.plain:Seen",
        "words": "offcoder.alphabets.words:Words",
        "chars": "offcoder.alphabets.chars:Chars",
        "tokens": "offcoder.alphabets.tokens:Tokens",
    },
)


def find_alphabet(text: str | None) -> Alphabet:
    spec = Spec.parse(DEFAULT_ALPHABET if text is None else text)
    kind = ALPHABETS[spec.name]
    return kind(**spec.arguments(kind))
