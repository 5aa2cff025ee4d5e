"""Ctrl-C can strike between any two lines. The archive must hold all that was reported written."""

import io
import sys
from itertools import count
from pathlib import Path

import pytest
from support import text

import offcoder
import offcoder.system.parallel

WRITER_FILES = str(Path(offcoder.__file__).parent / "archive"), offcoder.system.parallel.__file__
PIECES = [text(900)[start : start + 300] for start in (0, 300, 600)]


class Interrupter:
    """Raises at one line of the writer, in this thread, and then leaves it alone."""

    def __init__(self, line):
        self.lines_left, self.has_struck = line, False

    def __enter__(self):
        sys.settrace(self._enter_function)
        return self

    def __exit__(self, *_):
        sys.settrace(None)

    def _enter_function(self, frame, event, argument):
        return self._line if frame.f_code.co_filename.startswith(WRITER_FILES) else None

    def _line(self, frame, event, argument):
        if event == "line" and not self.has_struck:
            self.lines_left -= 1
            if self.lines_left < 0:
                self.has_struck = True
                raise KeyboardInterrupt
        return self._line


def at_every_line(attempt):
    offcoder.compress(PIECES[0], 3)
    for line in count():
        attempt(interrupter := Interrupter(line))
        if not interrupter.has_struck:
            assert line > 100
            return


@pytest.mark.parametrize(
    ("mode", "threads", "flushes"),
    [("wb", 1, False), ("wb", 2, True), ("ab", 2, False), ("ab", 1, True)],
)
def test_a_file(tmp_path, mode, threads, flushes):
    def attempt(interrupter):
        (path := tmp_path / "a").write_bytes(offcoder.compress(b"before"))
        written = b"before" if mode == "ab" else b""
        whole = written + b"".join(PIECES)
        file = offcoder.open(path, mode, level=3, block_size=400, threads=threads)
        try:
            with interrupter, file:
                for piece in PIECES:
                    file.write(piece)
                    written += piece
                    if flushes:
                        file.flush()
        except KeyboardInterrupt:
            file.close()  # as the end of the program does, if the interrupt struck in `close`
        kept = offcoder.decompress(path.read_bytes())
        assert kept.startswith(written) and whole.startswith(kept)

    at_every_line(attempt)


def test_a_program_that_carries_on():
    def attempt(interrupter):
        target, data = io.BytesIO(), b"".join(PIECES)
        with offcoder.open(target, "wb", level=3, block_size=400) as file:
            try:
                with interrupter:
                    for piece in PIECES:
                        file.write(piece)
                        file.flush()
            except KeyboardInterrupt:
                for start in range(file.tell(), len(data), 100):
                    file.write(data[start : start + 100])
                    file.flush()
        assert offcoder.decompress(target.getvalue()) == data

    at_every_line(attempt)


def test_a_compressor():
    def attempt(interrupter):
        compressor, archive, written = offcoder.Compressor(3, block_size=400), b"", b""
        try:
            with interrupter:
                for piece in PIECES:
                    archive += compressor.compress(piece)
                    written += piece
        except KeyboardInterrupt:
            pass
        kept = offcoder.decompress(archive + compressor.flush())
        assert kept.startswith(written) and b"".join(PIECES).startswith(kept)

    at_every_line(attempt)
