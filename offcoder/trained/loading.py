"""Opening whatever was trained."""

import os
from pathlib import Path
from typing import Any

from offcoder.buffers import Buffer
from offcoder.errors import OffcoderError
from offcoder.trained.files import DICTIONARY, MAGIC, NGRAM_MODEL, mapped


def load(path: str | os.PathLike[str]) -> Any:
    """A dictionary, an n-gram model, or an ARPA file, which may be compressed.

    An n-gram model is mapped, not read, so all processes that load it share its memory.
    """
    with Path(path).open("rb") as file:
        if Path(path).is_file() and file.peek().startswith(MAGIC):
            return from_bytes(mapped(Path(path)), Path(path).absolute())
        from offcoder.archive.contents import contents_of

        with contents_of(file) as contents:
            if contents.peek(len(MAGIC)).startswith(MAGIC):
                return from_bytes(contents.read())
            from offcoder.trained.ngrams.arpa import read_arpa
            from offcoder.trained.ngrams.model import NgramModel

            return NgramModel(read_arpa(contents))


def from_bytes(contents: Buffer, path: Path | None = None) -> Any:
    kind = bytes(contents[len(MAGIC) : len(MAGIC) + 1])
    if kind == bytes([NGRAM_MODEL]):
        from offcoder.trained.ngrams.model import NgramModel

        return NgramModel.from_bytes(contents, path)
    if kind > bytes([DICTIONARY]):
        raise OffcoderError("the model is damaged or needs a newer offcoder")
    from offcoder.trained.dictionary import Dictionary

    return Dictionary(contents)
