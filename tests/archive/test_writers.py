"""Appending, second writers, forks, and outputs that take only part of what they are given."""

import io
import os
import threading

import pytest
from support import needs_posix, noise, python, text

import offcoder

DIE = """
import os, offcoder
file = offcoder.open({path!r}, "ab", level=3, block_size=1000, threads=1)
file.write({data!r})
os._exit(0)
"""


def contents(path):
    return offcoder.decompress(path.read_bytes())


def append(path, data):
    with offcoder.open(path, "ab") as file:
        file.write(data)


@pytest.mark.parametrize(("size", "kept"), [(10, 0), (2500, 2000)])
def test_an_append_after_a_writer_died(tmp_path, size, kept):
    append(path := tmp_path / "a", b"first\n")
    python(DIE.format(path=str(path), data=text(size)))
    append(path, b"last\n")
    assert contents(path) == b"first\n" + text(size)[:kept] + b"last\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda a: a[:-30] + a,
        lambda a: a + b"x" + a,
        lambda a: b"plain text",
        lambda a: bytes(99) + b"x",
    ],
)
def test_an_append_that_could_not_be_read_is_refused(tmp_path, damage):
    (path := tmp_path / "a").write_bytes(before := damage(offcoder.compress(text(999))))
    with pytest.raises(offcoder.OffcoderError, match="salvage"):
        append(path, b"more")
    assert path.read_bytes() == before


@pytest.mark.parametrize("modes", [("ab", "ab"), ("ab", "wb"), ("wb", "at")])
def test_a_second_writer_is_refused(tmp_path, modes):
    with offcoder.open(path := tmp_path / "a", modes[0], block_size=4) as first:
        first.write(b"one line\n")
        with pytest.raises(OSError, match="another writer"):
            offcoder.open(path, modes[1])
    append(path, b"another\n")
    assert contents(path) == b"one line\nanother\n"


def test_a_second_writer_through_its_own_file_object(tmp_path):
    with (
        offcoder.open(path := tmp_path / "a", "ab"),
        path.open("ab") as own,
        pytest.raises(OSError, match="another writer"),
    ):
        offcoder.open(own, "ab")


@needs_posix
def test_a_child_forked_while_its_parent_compiles(tmp_path):
    script = f"""
import os, signal, offcoder
file = offcoder.open({str(tmp_path / "a")!r}, "wb", level=3, block_size=5000, threads=2)
file.write(b"parent " * 1000)
if not os.fork():
    signal.alarm(200)
    os.write(1, offcoder.compress(b"child " * 1000, 3))
    os._exit(0)
os.wait()
file.close()"""
    archive = python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert offcoder.decompress(archive) == b"child " * 1000
    assert contents(tmp_path / "a") == b"parent " * 1000


@needs_posix
def test_a_full_pipe_in_non_blocking_mode():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with (
        os.fdopen(reader, "rb"),
        os.fdopen(writer, "wb", buffering=0) as raw,
        pytest.raises(BlockingIOError),
        offcoder.open(raw, "wb") as file,
    ):
        file.write(noise(200_000))


def test_a_raw_file_that_takes_a_little_at_a_time():
    class Sipping(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += data[:7]
            return len(data[:7])

    with offcoder.open(raw := Sipping(), "wb", block_size=300) as file:
        file.write(text(999))
    assert offcoder.decompress(raw.taken) == text(999)


def test_archives_that_wait_in_an_open_pipe():
    reader, writer = os.pipe()
    os.write(writer, offcoder.compress(b"one\n") + offcoder.compress(b"two\n"))
    (closing := threading.Timer(60, os.close, [writer])).start()
    with os.fdopen(reader, "rb") as pipe, offcoder.open(pipe) as file:
        assert [file.readline(), file.readline()] == [b"one\n", b"two\n"]
    assert closing.is_alive()
    closing.cancel()
    os.close(writer)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_one_byte_order_mark(tmp_path, encoding):
    for mode, line in ("wt", "één\n"), ("at", "twee\n"), ("at", "drie\n"):
        with offcoder.open(tmp_path / "a", mode, encoding=encoding, newline="") as file:
            file.write(line)
    assert contents(tmp_path / "a") == "één\ntwee\ndrie\n".encode(encoding)
    with offcoder.open(tmp_path / "new", "at", encoding=encoding) as file:
        file.write("één")
    with offcoder.open(tmp_path / "new", "rt", encoding=encoding) as file:
        assert file.read() == "één"
