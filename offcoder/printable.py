"""A user's text, made safe to show."""


def printable(text: str) -> str:
    """`text` on one line, with control characters and bytes that are not UTF-8 spelt out."""
    text = text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
