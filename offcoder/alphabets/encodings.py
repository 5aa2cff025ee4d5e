"""Text in other encodings, for measuring: it is read as UTF-8 only if it is UTF-8."""

import codecs

import numpy as np

from offcoder.errors import InputError, SettingsError

MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
SAMPLE_BYTES = 4096
NOT_UTF8 = (
    "name its encoding, as in --encoding latin-1, or with --encoding utf-8 take each such byte as "
    "a character"
)


def reason_against_bytes(data: bytes) -> str | None:
    """From the start of a text: why its units seem wider than a byte."""
    for mark, name in MARKS.items():
        if data.startswith(mark):
            return f"the text is {name.upper()}, not UTF-8: use --encoding {name}"
    even, odd = (data[start:SAMPLE_BYTES:2].count(0) for start in (0, 1))
    if abs(even - odd) > min(len(data), SAMPLE_BYTES) / 16 or 2 * min(even, odd) > SAMPLE_BYTES / 4:
        name = "utf-16-le" if odd > even else "utf-16-be"
        return f"the text has many zero bytes, as UTF-16 has: use --encoding {name}, or its own"
    return None


def reason_against_utf8(data: bytes) -> str | None:
    if reason := reason_against_bytes(data):
        return reason
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        return f"the text is not UTF-8 (byte {error.start:,}): {NOT_UTF8}"
    return None


def as_utf8(data: bytes, encoding: str) -> bytes:
    try:
        if codecs.lookup(encoding).name == "utf-8":
            return data
        return data.decode(encoding).encode("utf-8")
    except LookupError:
        raise SettingsError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        raise InputError(f"the text is not {encoding}: {error}") from None


def original_offsets(data: bytes, encoding: str) -> np.ndarray:
    """For each byte of `as_utf8`, and its end: where its character starts in `data`."""
    if (text := as_utf8(data, encoding)) is data:
        return np.arange(len(data) + 1)
    encoder, characters = codecs.getincrementalencoder(encoding)(), text.decode()
    widths = np.array([len(encoder.encode(c)) for c in ["", *characters]][1:], np.int64)
    starts = np.maximum(len(data) - np.append(widths[::-1].cumsum()[::-1], 0), 0)
    is_first = np.append((np.frombuffer(text, np.uint8) & 0xC0) != 0x80, True)
    return starts[is_first.cumsum() - 1]
