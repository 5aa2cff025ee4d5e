import io
import itertools
import logging
import os
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import COMMAND, needs_posix, noise, python, refused, run, text

import offcoder
from offcoder.archive import assembling
from offcoder.archive.blocks import BlockDecoder
from offcoder.archive.decoding import Decoding
from offcoder.archive.salvage import Salvage

LINES = text(9000).splitlines(True)


def log_to(file, lines):
    for line in lines:
        file.write(line)
        file.flush()


@pytest.mark.parametrize(
    "options", [{}, {"level": 9}, {"model": "ctw"}, {"block_size": 70}], ids=str
)
def test_after_each_flush_the_file_can_be_read(tmp_path, options):
    with offcoder.open(path := tmp_path / "a", "wb", **options) as file:
        for count, line in enumerate([b"", *LINES[:9], noise(99), b"", b"x"]):
            log_to(file, [line])
            assert len(contents := offcoder.decompress(path.read_bytes())) == file.tell()
            assert contents.endswith(line), count
    closed = path.read_bytes()
    for end in range(len(closed)):
        with pytest.raises(offcoder.OffcoderError):
            offcoder.decompress(closed[:end])


def test_the_model_carries_on(tmp_path):
    with offcoder.open(tmp_path / "a", "wb") as file:
        log_to(file, LINES)
    assert (tmp_path / "a").stat().st_size < len(offcoder.compress(text(9000))) + 6.5 * len(LINES)


def test_a_writer_that_is_killed_and_the_next(folder):
    script = """
import logging, os, signal, offcoder
logging.basicConfig(stream=offcoder.open("a.ofc", "at", newline=""), format="%(message)s")
for i in range(3): logging.error("line %d", i)
os.kill(os.getpid(), 9)"""
    for count in 1, 2:
        assert subprocess.run([COMMAND[0], "-c", script]).returncode in (9, -9)
        result = run("-dc", "a.ofc")
        assert (
            result.stdout == b"line 0\nline 1\nline 2\n" * count and b"not closed" in result.stderr
        )
    assert run("-dc", "--salvage", "a.ofc").stdout == result.stdout
    (folder / "cut.ofc").write_bytes((folder / "a.ofc").read_bytes()[:-1])
    assert "cut short" in refused("-d", "cut.ofc")
    assert run("-dc", "--salvage", "cut.ofc", status=1).stdout == result.stdout[:-7]


@pytest.mark.parametrize("options", [{}, {"model": "order"}], ids=str)
def test_a_reader_on_a_pipe_gets_each_flush_at_once(options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-d"], **pipes) as reader:
        (patience := threading.Timer(120, reader.kill)).start()
        with offcoder.open(reader.stdin, "wb", **options) as file:
            for data in LINES[0], text(1 << 20), LINES[1]:
                log_to(file, [data])
                assert reader.stdout.read(len(data)) == data
        reader.stdin.close()
    patience.cancel()
    assert reader.returncode == 0


def test_a_reader_in_python_on_a_pipe():
    ends = os.pipe()
    with (
        os.fdopen(ends[0], "rb") as source,
        os.fdopen(ends[1], "wb") as sink,
        offcoder.open(sink, "wt") as writer,
        offcoder.open(source, "rt") as reader,
    ):
        logger = logging.Logger("a")
        logger.addHandler(logging.StreamHandler(writer))
        for message in "one", "two":
            logger.error(message)
            assert reader.readline() == f"{message}\n"


STEPS = st.lists(st.tuples(st.sampled_from([0, 1, 50, 700, 2500]), st.booleans()), max_size=9)


@given(STEPS, st.integers(0, 9000))
def test_any_writes_and_syncs(steps, position):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembling, "SHORTEST_FLUSHED_BLOCK", 2000)
        patch.setattr(assembling, "RUN_BYTES", 2100)
        compressor, decompressor = offcoder.Compressor(3, block_size=3000), offcoder.Decompressor()
        data = archive = restored = b""
        for size, syncs in steps:
            data += (part := text(30_000)[len(data) :][:size])
            archive += (coded := compressor.compress(part) + (compressor.sync() if syncs else b""))
            restored += decompressor.decompress(coded)
            assert restored == data if syncs else data.startswith(restored)
        archive += compressor.flush()
    assert offcoder.Decompressor().decompress(archive) == offcoder.decompress(archive) == data
    with offcoder.open(io.BytesIO(archive * 2)) as file:
        file.seek(position)
        assert file.read() == (data * 2)[position:]


def test_closing_a_text_file_is_no_flush(tmp_path):
    with offcoder.open(tmp_path / "a", "wt", newline="") as file:
        file.write(text(3000).decode())
    assert (tmp_path / "a").read_bytes() == offcoder.compress(text(3000))


def test_a_signal_handler_that_logs_at_any_line(tmp_path):
    def attempt(line):
        count, path = itertools.count(), tmp_path / str(line)

        def trace(frame, event, _):
            if event == "line" and next(count) == line:
                log_to(file, [b"signal\n"])
            return trace if "archive" in frame.f_code.co_filename else None

        with offcoder.open(path, "wb", level=3) as file:
            sys.settrace(trace)
            try:
                log_to(file, LINES[:2])
            finally:
                sys.settrace(None)
        if next(count) > line:
            assert sorted(offcoder.decompress(path.read_bytes()).splitlines(True)) == sorted(
                [*LINES[:2], b"signal\n"]
            )
            return True

    assert len(list(itertools.takewhile(attempt, itertools.count()))) > 100


def test_rm_spares_a_log_that_is_open(folder):
    with offcoder.open("a.ofc", "ab") as file:
        log_to(file, LINES[:1])
        assert b"writer has a.ofc open" in run("-d", "--rm", "a.ofc", status=1).stderr
    assert (folder / "a.ofc").exists()


def test_blocks_after_a_flush_leave_the_log_readable(tmp_path):
    with offcoder.open(path := tmp_path / "a", "wb", block_size=1000, threads=1) as file:
        log_to(file, [b"one\n"])
        file.write(text(2500))
        assert offcoder.decompress(path.read_bytes()) == b"one\n" + text(2500)[:2000]
        log_to(file, LINES[:2])
    closed = path.read_bytes()
    assert offcoder.decompress(closed) == b"one\n" + text(2500) + b"".join(LINES[:2])
    for end in range(len(closed)):
        with pytest.raises(offcoder.OffcoderError):
            offcoder.decompress(closed[:end])


@needs_posix
def test_a_full_disk_leaves_a_new_log_at_its_last_flush(tmp_path):
    python(f"""
import contextlib, os, resource, signal, offcoder
compressor = offcoder.Compressor(); compressor.compress(b"ab"); compressor.sync()
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
with contextlib.suppress(OSError), offcoder.open({str(tmp_path / "a")!r}, "ab") as file:
    while True: file.write(os.urandom(100)); file.flush()""")
    with offcoder.open(tmp_path / "a", "ab") as file:
        file.write(b"more")
    assert len(offcoder.decompress((tmp_path / "a").read_bytes())) == 904


def test_seeking_forward_decodes_each_piece_once(tmp_path, monkeypatch):
    with offcoder.open(tmp_path / "a", "wb") as file:
        log_to(file, LINES)
    decoded, decode = [], BlockDecoder.decode
    monkeypatch.setattr(
        BlockDecoder, "decode", lambda *call: decoded.append(call[2].offset) or decode(*call)
    )
    with offcoder.open(tmp_path / "a") as file:
        for position in range(0, 9000, 700):
            file.seek(position)
            assert file.read(9) == text(9000)[position:][:9]
    assert len(decoded) == len(set(decoded))


@given(st.data())
def test_salvage_resumes_after_runs_and_before_them(data):
    compressor, archive, ends = offcoder.Compressor(3, block_size=2000), b"", []
    parts = [[text(2000)], LINES[:9], [text(2000, 1)], LINES[9:19]]
    for part in parts:
        archive += b"".join(compressor.compress(piece) + compressor.sync() for piece in part)
        ends.append(len(archive))
    (damaged := bytearray(archive + compressor.flush()))[
        data.draw(st.integers(8, ends[1] - 1))
    ] ^= 1 << data.draw(st.integers(0, 7))
    kept = b"".join(Salvage(bytes(damaged), Decoding(), lambda _: None).contents())
    assert len(kept) == sum(map(len, map(b"".join, parts))) and kept.endswith(
        b"".join(parts[2] + parts[3])
    )
