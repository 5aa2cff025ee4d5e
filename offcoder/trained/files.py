"""The files of trained things: saving them, and telling them apart."""

import errno
import filecmp
import mmap
from collections.abc import Iterable
from pathlib import Path

from offcoder.buffers import Buffer
from offcoder.system.whole_files import publish_as_new, whole_file

MAGIC = b"\x89OFD"
DICTIONARY, NGRAM_MODEL = 1, 2
"""The byte after it."""


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def is_arpa(path: Path) -> bool:
    """By its name, which may end in a compressor's suffix."""
    return ".arpa" in [suffix.lower() for suffix in path.suffixes[-2:]]


def save(path: Path, contents: Iterable[Buffer], overwrite: bool) -> None:
    """A file with the same bytes may be there already."""

    def publish(temporary: Path, path: Path) -> None:
        if not (path.is_file() and filecmp.cmp(temporary, path, shallow=False)):
            publish_as_new(temporary, path)

    try:
        with whole_file(path, 0o600, Path.replace if overwrite else publish) as file:
            file.writelines(contents)
    except FileExistsError:
        reason = "another file is there, and overwrite=True would replace it"
        raise FileExistsError(errno.EEXIST, reason, str(path)) from None
