"""The texts of `train` and `score`: files, their lines, or a field of each line of JSON."""

import codecs
import contextlib
import io
import json
from collections.abc import Iterator
from typing import NamedTuple

from offcoder.archive.contents import contents_of
from offcoder.cli import console
from offcoder.cli.inputs import READ_BYTES, opened
from offcoder.errors import DamagedError, InputError
from offcoder.trained.texts import as_bytes


class Samples(NamedTuple):
    encoding: str | None
    must_be_text: bool
    """If not, and no encoding is named, every byte stays as it is."""

    @contextlib.contextmanager
    def _text(self, name: str, newline: str | None) -> Iterator[io.TextIOWrapper]:
        from offcoder.alphabets.encodings import (
            NOT_UTF8,
            SAMPLE_BYTES,
            as_utf8,
            reason_against_bytes,
        )

        as_utf8(b"", self.encoding or "utf-8")  # refuses an unknown one
        encoding, errors = codecs.lookup(self.encoding or "utf-8").name, "strict"
        is_checked = self.must_be_text and not self.encoding
        if encoding == "utf-8":
            encoding = "utf-8-sig" if self.must_be_text else encoding
            errors = "strict" if is_checked else "surrogateescape"
        with opened(name) as file, contents_of(file) as contents:
            if is_checked and (reason := reason_against_bytes(contents.peek(SAMPLE_BYTES))):
                raise InputError(reason)
            try:
                yield io.TextIOWrapper(contents, encoding, errors, newline)
            except UnicodeError:
                advice = f"UTF-8: {NOT_UTF8}" if is_checked else self.encoding
                raise InputError(f"the text is not {advice}") from None

    def parts(self, name: str) -> Iterator[bytes]:
        with self._text(name, "") as text:
            while part := text.read(READ_BYTES):
                yield as_bytes(part)

    def lines(self, name: str, longest: int = -1) -> Iterator[str]:
        with self._text(name, None) as text:
            while line := text.readline(longest):
                yield line.removesuffix("\n")

    def fields(self, name: str, key: str) -> Iterator[tuple[int, str]]:
        """With the number of each line. Blank lines are passed over."""
        for number, line in enumerate(self._replace(must_be_text=True).lines(name), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(f"line {number:,} is not JSON") from None
            if not isinstance(record, dict) or not isinstance(record.get(key), str):
                raise InputError(f"line {number:,} has no text in a field {key!r}")
            yield number, record[key]


@contextlib.contextmanager
def named_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, DamagedError) as error:
        raise InputError(console.describe(error, name)) from None
