"""The files and folders that are compared, or trained on."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from offcoder.archive.contents import contents_of
from offcoder.folders import files_in


def files_of(name: str) -> list[str]:
    """The file itself, or those in the folder."""
    if not Path(name).is_dir():
        return [name]
    if not (found := files_in(name)):
        raise FileNotFoundError(errno.ENOENT, "The folder has no file", name)
    return found


def read_contents(name: str) -> bytes:
    with Path(name).open("rb") as file, contents_of(file) as contents:
        return contents.read()


def count_not_empty(names: Iterable[str]) -> int:
    """As far as can be told without reading them."""
    return sum(os.path.isfile(name) and Path(name).stat().st_size > 0 for name in names)  # noqa: PTH113
