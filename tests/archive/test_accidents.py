"""What a writer keeps when its program ends badly."""

import gc
import io
import os
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from support import needs_posix, python, text

import offcoder

OPEN = """
import atexit, io, os, sys, offcoder
def opened(mode="wb", **more):
    return offcoder.open({path!r}, mode, level=1, block_size=4096, **more)
LINES = b"".join(b"line %04d\\n" % i for i in range(2000))
"""
LINES = b"".join(b"line %04d\n" % i for i in range(2000))


@pytest.mark.parametrize(
    "script",
    [
        "f = opened('wt', newline=''); f.write({lines}.decode())",
        "f = io.TextIOWrapper(opened(), newline='')\n"
        "for line in {lines}.splitlines(True): f.write(line.decode())",
        "atexit.register(lambda: f.write({lines}[99:])); f = opened(); f.write({lines}[:99])",
        "f = opened(); f.write({lines}[:9000])\nif not os.fork(): sys.exit()\n"
        "os.wait(); f.write({lines}[9000:]); f.close()",
    ],
    ids=["left open", "in a wrapper", "written to at exit", "forked"],
)
def test_the_end_of_a_program(tmp_path, script):
    if "fork" in script and not hasattr(os, "fork"):
        pytest.skip("no forks here")
    python(OPEN.format(path=str(tmp_path / "a")) + script.format(lines="LINES"))
    assert offcoder.decompress((tmp_path / "a").read_bytes()) == LINES


@needs_posix
def test_a_forked_child_reads_on(tmp_path):
    (tmp_path / "a").write_bytes(offcoder.compress(LINES, 1, block_size=1000))
    script = f"""
f = offcoder.open({str(tmp_path / "a")!r}); f.read(2500)
if not os.fork(): __import__("signal").alarm(60); os.write(1, f.read()); os._exit(0)
os.wait()"""
    assert python(OPEN.format(path="") + script) == LINES[2500:]


def test_a_writer_in_a_cycle(tmp_path):
    cycle = [offcoder.open(tmp_path / "a", "wb")]
    cycle[0].write(LINES)
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert offcoder.decompress((tmp_path / "a").read_bytes()) == LINES


def test_an_interrupted_write_keeps_all_that_came_before(monkeypatch):
    def interrupted(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    target = io.BytesIO()
    with pytest.raises(KeyboardInterrupt), offcoder.open(target, "wb", block_size=900) as file:
        file.write(LINES[:2000])
        monkeypatch.setattr(Future, "result", interrupted)
        file.write(LINES[2000:])
    kept = offcoder.decompress(target.getvalue())
    assert len(kept) >= 2000 and LINES.startswith(kept)


def test_a_failed_append_leaves_the_file_as_it_was(tmp_path):
    (path := tmp_path / "a").write_bytes(before := offcoder.compress(LINES))
    with (
        pytest.raises(offcoder.OffcoderError),
        offcoder.open(path, "ab", estimator="ristad", conversion="rat") as file,
    ):
        file.write(text(3000))
    assert path.read_bytes() == before


def test_threads_may_share_a_writer():
    target = io.BytesIO()
    with offcoder.open(target, "wb", block_size=500) as file, ThreadPoolExecutor(3) as threads:
        list(threads.map(file.write, LINES.splitlines(True)))
    assert sorted(offcoder.decompress(target.getvalue()).splitlines()) == LINES.splitlines()
