"""The texts that are trained on and scored."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from offcoder.buffers import byte_view
from offcoder.errors import InputError

Text = str | bytes


class TextInParts(NamedTuple):
    """One text that comes a part at a time."""

    parts: Iterable[bytes]


def as_bytes(text: Any) -> bytes:
    if isinstance(text, str):
        try:
            return text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:  # half a character, as JSON can spell it
            return text.encode("utf-8", "surrogatepass")
    if type(text) is bytes:
        return text
    try:
        return bytes(byte_view(text))
    except TypeError:
        raise InputError(f"a text is a str or bytes, not {type(text).__name__}") from None


def check_are_many(texts: Any) -> None:
    if isinstance(texts, bytes | bytearray | str):
        raise InputError("this takes an iterable of texts, such as a list: give one text as [text]")
