"""Archives as file objects, as `lzma.open` gives them."""

import builtins
import inspect
import io
import os
from typing import Any

from offcoder.archive import log
from offcoder.archive.assembling import Assembler
from offcoder.archive.decoding import Decoding
from offcoder.archive.file_reader import FileReader
from offcoder.archive.file_writer import FileWriter, Output, TextWriter
from offcoder.archive.lines import BinaryReader, TextReader
from offcoder.archive.stream_output import StreamOutput
from offcoder.archive.writing import Compressor
from offcoder.errors import SettingsTypeError

TextOptions = tuple[str, str | None, str | None]
MODES = [kind + form for kind in "rwxa" for form in ("", "b", "t")]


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
    if mode not in MODES:
        raise ValueError(f"invalid mode {mode!r}: use r, w, x or a, with b or t")
    text = None
    if "t" in mode:
        text = io.text_encoding(encoding), errors, newline
        io.TextIOWrapper(io.BytesIO(), *text)  # every option is checked before a file is emptied
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline apply only in text mode")
    kind = Decoding if mode[0] == "r" else Compressor
    if unknown := options.keys() - inspect.signature(kind).parameters.keys():
        raise SettingsTypeError(f"mode {mode!r} takes no option {min(unknown)!r}")
    engine, owned = kind(**options), isinstance(file, str | bytes | os.PathLike)
    if not owned and not hasattr(file, "read" if mode[0] == "r" else "write"):
        raise TypeError("file must be a path or a binary file object")
    if isinstance(engine, Decoding):
        return _reader(builtins.open(file, "rb") if owned else file, owned, engine, text)  # noqa: PTH123
    writer = FileWriter(_output(file, owned, mode[0], engine.assembler), engine.assembler)
    if not text:
        return writer
    # Nothing waits in the text layer, so finishing the archive alone loses nothing.
    with writer.seeming_seekable():
        return TextWriter(writer, *text, write_through=True)  # type: ignore[type-var]


def _reader(file: Any, owned: bool, decoding: Decoding, text: TextOptions | None) -> Any:
    reader: Any = BinaryReader(FileReader(file, owned, decoding))
    reader.limits = decoding.limits
    if text:
        reader = TextReader(reader, *text)
        reader.limits = decoding.limits
    return reader


def _output(file: Any, owned: bool, mode: str, assembler: Assembler) -> Output:
    output = (log.by_path if owned else log.behind)(file, mode, assembler.codec)
    if not output:
        return StreamOutput(io.FileIO(file, mode) if owned else file, mode, owned)
    try:
        output.take(mode)
        assembler.start_anew(output.recover())
    except BaseException:
        output.close()
        raise
    return output
