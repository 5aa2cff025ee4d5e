"""The files in a folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath


def files_in(
    folder: str, wanted: Callable[[str], bool] = bool, excluded: Sequence[str] = ()
) -> list[str]:
    """Its regular files with `wanted` names, at any depth and in order. No link is followed."""
    found, unreadable, folders = [], [], [folder]
    while folders:  # `os.walk` recurses, and so gives up in a deep tree
        try:
            for entry in os.scandir(folder := folders.pop()):
                if any(PurePath(entry.path).match(pattern) for pattern in excluded if pattern):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False) and wanted(entry.path):
                    found.append(entry.path)
        except OSError:
            unreadable.append(folder)  # opening it says why
    return sorted(found) + unreadable
