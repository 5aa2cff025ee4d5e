"""The files of `compare` and `explain`, as symbols."""

import click

from offcoder.alphabets.base import Split
from offcoder.alphabets.encodings import as_utf8
from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis.text import Reading, Text, TextReader, refuse
from offcoder.archive.contents import contents_of
from offcoder.cli.inputs import opened
from offcoder.cli.samples import named_in_errors


def read(name: str) -> bytes:
    with opened(name) as file, contents_of(file) as contents:
        return contents.read()


def check_options(has_training: bool, frozen: bool, encoding: str | None) -> None:
    if frozen and not has_training:
        raise click.UsageError("--frozen needs --train")
    as_utf8(b"", encoding or "utf-8")  # refuses an unknown one


class Texts:
    """In one alphabet, after at most one training file."""

    def __init__(
        self,
        alphabet: str | None,
        train: str | None,
        frozen: bool,
        encoding: str | None,
        size: int | None,
    ) -> None:
        check_options(train is not None, frozen, encoding)
        self.alphabet = find_alphabet(alphabet)
        self.reading = Reading(self.alphabet.full_spec, size, encoding, refuse)
        with named_in_errors(train or ""):
            self._reader = TextReader(self.reading, None if train is None else read(train), frozen)

    @property
    def training(self) -> Split | None:
        return self._reader.training

    def of(self, data: bytes) -> tuple[Text, Split]:
        split = self.reading.split(data)
        return self._reader.without_size(data, split), split
