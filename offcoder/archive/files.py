"""Archives as file objects, as `lzma.open` gives them."""

import builtins
import io
import os
from typing import Any

from offcoder.archive.file_reader import FileReader
from offcoder.archive.file_writer import FileWriter
from offcoder.archive.reading import Decoding
from offcoder.archive.writing import Compressor


def open(
    file: Any,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Any,
) -> Any:
    """Open an archive, given as a path or a binary file object, in mode r, w, x or a.

    Add `t` to the mode for text. The options are those of `Compressor` for writing, and those of
    `decompress` for reading. Appending adds a new archive after the old.
    """
    if mode[:1] not in ("r", "w", "x", "a") or mode[1:] not in ("", "b", "t"):
        raise ValueError(f"invalid mode {mode!r}: use r, w, x or a, with b or t")
    if "t" not in mode and (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline apply only in text mode")
    # Every option is checked before a file is opened, and so emptied.
    engine = Decoding(**options) if mode[0] == "r" else Compressor(**options)
    if "t" in mode:
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    if owned := isinstance(file, str | bytes | os.PathLike):
        # Writes are whole blocks already, and a forked child would empty a buffer a second time.
        file = builtins.open(file, mode[0] + "b", -1 if mode[0] == "r" else 0)  # noqa: PTH123, SIM115
    elif not hasattr(file, "read" if mode[0] == "r" else "write"):
        raise TypeError("file must be a path or a binary file object")
    binary: Any
    if isinstance(engine, Decoding):
        binary = io.BufferedReader(FileReader(file, owned, engine))
    else:
        binary = FileWriter(file, owned, engine)
    if "t" not in mode:
        return binary
    # Nothing waits in the text layer, so finishing the archive alone loses nothing.
    return io.TextIOWrapper(binary, encoding, errors, newline, write_through=True)
