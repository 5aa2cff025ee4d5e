"""The files of `compare` and `explain`, as symbols."""

import click

from offcoder.alphabets.base import Split
from offcoder.alphabets.encodings import as_utf8
from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis.text import Reading, Text, refuse
from offcoder.archive.contents import contents_of
from offcoder.cli import console
from offcoder.cli.inputs import opened
from offcoder.errors import DamagedError, InputError


def read(name: str) -> bytes:
    with opened(name) as file, contents_of(file) as contents:
        return contents.read()


class Texts:
    def __init__(
        self,
        alphabet: str | None,
        train: str | None,
        frozen: bool,
        encoding: str | None,
        size: int | None,
    ) -> None:
        if frozen and train is None:
            raise click.UsageError("--frozen needs --train")
        as_utf8(b"", encoding or "utf-8")  # refuses an unknown one
        self.alphabet, self._frozen = find_alphabet(alphabet), frozen
        self.reading = Reading(self.alphabet.full_spec, size, encoding, refuse)
        try:
            self._learnt = None if train is None else read(train)
            self.training = None if train is None else self.reading.training(self._learnt)
        except (InputError, DamagedError) as error:
            raise InputError(console.describe(error, train)) from None

    def of(self, data: bytes) -> tuple[Text, Split]:
        split = self.reading.split(data)
        return self.reading.joined(split, self.training, self._frozen, data, self._learnt), split
