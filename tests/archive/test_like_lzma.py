"""Each behaviour is tried on `lzma` and on offcoder, and must come out the same."""

import array
import io
import lzma
import os
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from support import text

import offcoder

DATA = text(3000)
LZMA = SimpleNamespace(
    compress=lzma.compress,
    decompress=lzma.decompress,
    open=lzma.open,
    Compressor=lzma.LZMACompressor,
    Decompressor=lzma.LZMADecompressor,
)
KINDS = EOFError, io.UnsupportedOperation, TypeError, ValueError, OSError


def outcome(action):
    """The result, or the kinds of error that a caller would catch."""
    try:
        return action()
    except (lzma.LZMAError, offcoder.OffcoderError, *KINDS) as error:
        return {kind for kind in KINDS if isinstance(error, kind)} or {"its own error"}


def assert_alike(action):
    theirs, ours = outcome(lambda: action(LZMA)), outcome(lambda: action(offcoder))
    if theirs == {"its own error"}:
        assert isinstance(ours, set)
    else:
        assert ours >= theirs if isinstance(theirs, set) else ours == theirs


def reader(library, mode="rb", **options):
    return library.open(io.BytesIO(library.compress(DATA) * 2), mode, **options)


def writer(library):
    return library.open(io.BytesIO(), "wb")


def closed(file):
    file.close()
    return file


ON_FILES = {
    "flags": lambda f: (f.readable(), f.writable(), f.seekable(), f.closed),
    "readable": lambda f: f.readable(),
    "writable": lambda f: f.writable(),
    "seekable": lambda f: f.seekable(),
    "tell": lambda f: f.tell(),
    "fileno": lambda f: f.fileno(),
    "read": lambda f: (f.read(0), f.read(10), f.tell(), f.read(-1), f.read(), f.read(5)),
    "read None": lambda f: f.read(None),
    "read1": lambda f: b"".join(iter(f.read1, b"")) + f.read1(0),
    "readinto": lambda f: (f.readinto(room := array.array("i", [0] * 9)), room),
    "peek": lambda f: (f.peek()[:1], f.tell(), f.read()),
    "readline": lambda f: (f.readline(), f.readline(3), f.readline(None), f.readline(-1)),
    "readlines": lambda f: (f.readlines(70), f.readlines()),
    "iterate": lambda f: list(f),
    "seek": lambda f: (f.seek(3500), f.read(9), f.seek(-3000, 1), f.read(9), f.seek(-9, 2)),
    "seek outside": lambda f: (f.seek(10**7), f.read(), f.seek(-88), f.read(9)),
    "seek whence 3": lambda f: f.seek(0, 3),
    "seek None": lambda f: f.seek(None),
    "seek bytes": lambda f: f.seek(b"1"),
    "write": lambda f: (f.write(b"abc"), f.write(array.array("i", [1, 2])), f.write(b""), f.tell()),
    "writelines": lambda f: (f.writelines([b"a\n", b"bc"]), f.tell()),
    "truncate": lambda f: f.truncate(),
    "close twice": lambda f: (f.close(), f.close(), f.closed),
    "enter": lambda f: f.__enter__() is f,
}
FILES = {
    "reader": reader,
    "writer": writer,
    "closed reader": lambda library: closed(reader(library)),
    "closed writer": lambda library: closed(writer(library)),
}


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("action", ON_FILES)
def test_file_objects(action, file):
    assert_alike(lambda library: ON_FILES[action](FILES[file](library)))


def steps(library, *calls):
    """What a decompressor returns and shows after each call."""
    decompressor, archive = library.Decompressor(), library.compress(DATA)
    shown = []
    for take, most in calls:
        piece = decompressor.decompress(take(archive), most)
        shown.append((piece, decompressor.eof, decompressor.needs_input, decompressor.unused_data))
    return shown


def reused(compressor, again):
    compressor.flush()
    again(compressor)


def after_an_error(library):
    decompressor = library.Decompressor()
    assert isinstance(outcome(lambda: decompressor.decompress(b"no archive at all" * 9)), set)
    return decompressor.decompress(library.compress(DATA))


def written(library, path, *modes):
    for mode in modes:
        with library.open(path, mode) as file:
            file.write(mode if "t" in mode else mode.encode())
    with library.open(path) as file:
        return file.read()


def leaves_open(library):
    library.open(target := io.BytesIO(), "wb").close()
    return target.closed, library.decompress(target.getvalue())


def lines(library, newline):
    with library.open(target := io.BytesIO(), "wt", encoding="ascii", newline=newline) as file:
        file.write("a\nb\r\nc\r")
    target.seek(0)
    with library.open(target, "rt", encoding="ascii", newline=newline) as file:
        return file.readlines(), library.decompress(target.getvalue())


OTHERS = {
    "empty contents": lambda z: z.decompress(z.compress(b"")),
    "compress a list": lambda z: z.compress([]),
    "decompress text": lambda z: z.decompress("text"),
    "decompress nothing": lambda z: z.decompress(b""),
    "decompress a cut": lambda z: z.decompress(z.compress(DATA)[:99]),
    "decompress several": lambda z: z.decompress(z.compress(DATA) + z.compress(b"more")),
    "dates": lambda z: z.decompress(z.compress(np.arange(9).astype("datetime64[D]"))),
    "preset": lambda z: z.decompress(z.compress(DATA, preset=0 | lzma.PRESET_EXTREME)),
    "preset 10": lambda z: z.compress(DATA, preset=10),
    "preset as text": lambda z: z.Compressor(preset="six"),
    "memlimit": lambda z: z.decompress(z.compress(DATA), memlimit=1024),
    "memlimit as text": lambda z: z.Decompressor(memlimit=b"qw"),
    "flush twice": lambda z: reused(z.Compressor(), lambda c: c.flush()),
    "compress after flush": lambda z: reused(z.Compressor(), lambda c: c.compress(b"")),
    "pickle a compressor": lambda z: pickle.dumps(z.Compressor()),
    "pickle a decompressor": lambda z: pickle.dumps(z.Decompressor()),
    "unused data": lambda z: steps(z, (lambda a: a + b"more", -1)),
    "after the end": lambda z: steps(z, (bytes, -1), (lambda a: b"", -1)),
    "max_length": lambda z: steps(z, (bytes, 0), (lambda a: b"", 100), (lambda a: b"x", -1)),
    "no input": lambda z: steps(z, (lambda a: b"", -1), (lambda a: a[:5], -1)),
    "after an error": after_an_error,
    "read a cut": lambda z: z.open(io.BytesIO(z.compress(DATA)[:-1])).read(),
    "read an empty file": lambda z: z.open(io.BytesIO()).read(),
    "read a foreign file": lambda z: z.open(io.BytesIO(DATA)).read(),
    "read a float": lambda z: reader(z).read(1.5),
    "write text": lambda z: writer(z).write("abc"),
    "write None": lambda z: writer(z).write(None),
    "open a number": lambda z: z.open(1.5),
    "open a missing file": lambda z: z.open("missing"),
    "preset for reading": lambda z: reader(z, preset=3),
    "leaves a file object open": leaves_open,
    "modes": lambda z: written(z, f"a{id(z)}", "x", "wb", "a", "at", "ab"),
    "a name in bytes": lambda z: written(z, os.fsencode(f"a{id(z)}"), "xt"),
    "exclusive": lambda z: written(z, f"a{id(z)}", "w", "x"),
    "errors": lambda z: z.open(io.BytesIO(z.compress(b"a\xff")), "rt", errors="ignore").read(),
    "seek in text": lambda z: [(f.readline(), f.seek(0), f.read()) for f in [reader(z, "rt")]],
}
for _mode in "", "rw", "r+", "rbt", "U", "wx":
    OTHERS[f"mode {_mode!r}"] = lambda z, mode=_mode: reader(z, mode)
for _key in "encoding", "errors", "newline":
    OTHERS[f"{_key} in binary"] = lambda z, key=_key: reader(z, **{key: "\n"})
for _newline in None, "", "\n", "\r", "\r\n":
    OTHERS[f"newline {_newline!r}"] = lambda z, newline=_newline: lines(z, newline)


@pytest.mark.parametrize("action", OTHERS)
def test_functions_and_classes(action, folder):
    assert_alike(OTHERS[action])
