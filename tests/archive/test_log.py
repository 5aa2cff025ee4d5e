"""A live log against a plain model: a list of the flushed lines, with where each one ends."""

import contextlib
import gc
import io
import logging
import os
import random
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest
from support import is_private, needs_posix, noise, python, refused, run, text

import offcoder
import offcoder.adapters.fsspec
from offcoder.archive import log

LINES = text(30_000).splitlines(True)


def by_path(path, mode, stack, **options):
    return offcoder.open(path, mode, **options)


def through(**keys):
    def opener(path, mode, stack, **options):
        return offcoder.open(stack.enter_context(path.open(mode, **keys)), mode, **options)

    return opener


def through_fsspec(path, mode, stack, **_):
    return stack.enter_context(fsspec.open(str(path), mode, compression="offcoder"))


OPENERS = {
    "path": by_path,
    "buffered": through(),
    "raw": through(buffering=0),
    "fsspec": through_fsspec,
}


@contextlib.contextmanager
def opened(way, path, mode="ab", **options):
    with contextlib.ExitStack() as stack, OPENERS[way](path, mode, stack, **options) as file:
        yield file


def read(path):
    with offcoder.open(path) as file:
        return file.read()


def log_to(file, lines):
    for line in lines:
        file.write(line)
        file.flush()


def sound_start(archive):
    """What a reader hands out before any error."""
    contents = b""
    with contextlib.suppress(offcoder.OffcoderError), offcoder.open(io.BytesIO(archive)) as file:
        while piece := file.read1():
            contents += piece
    return contents


class Model:
    """`flushes` has the file's size and its contents after each flush."""

    def __init__(self, way, folder, draw):
        self.way, self.folder, self.draw, self.path = way, folder, draw, folder / "0.ofc"
        self.flushes, self.pending, self.stack = [(0, b"")], b"", contextlib.ExitStack()
        self.start("wb" if draw.random() < 0.3 else "ab")

    @property
    def flushed(self):
        return self.flushes[-1][1]

    def start(self, mode="ab"):
        options = {"level": self.draw.choice([1, 3]), "block_size": 1500, "threads": 1}
        self.file = self.stack.enter_context(opened(self.way, self.path, mode, **options))

    def write(self):
        data = self.draw.choice([*self.draw.sample(LINES, 6), noise(40), text(2000), bytes(30)])
        self.file.write(data)
        self.pending += data

    def flush(self):
        self.file.flush()
        self.settle()

    def settle(self):
        self.flushes.append((self.path.stat().st_size, self.flushed + self.pending))
        self.pending = b""

    def read(self):
        contents = read(self.path)
        assert contents.startswith(self.flushed)
        assert (self.flushed + self.pending).startswith(contents)

    def reopen(self):
        self.stack.close()
        self.settle()
        assert offcoder.decompress(self.path.read_bytes()) == self.flushed
        self.start()

    def fork(self):
        if not (child := os.fork()):
            try:
                with pytest.raises(OSError, match="forked child"):
                    log_to(self.file, [b"child\n"])
                self.stack.close()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    def rename(self):
        self.path = self.path.rename(self.folder / f"{self.draw.random()}.ofc")

    def truncate(self):
        """As logrotate does: what is in the copy stays there, and the rest goes on."""
        copied = sound_start(self.path.read_bytes())
        assert copied.startswith(self.flushed)
        os.truncate(self.path, 0)
        self.flushes, self.pending = [(0, b"")], (self.flushed + self.pending)[len(copied) :]

    def crash(self, zeros):
        """Any start of the file may be all that has reached the disk."""
        whole, everything = self.path.read_bytes(), self.flushed + self.pending
        size = max(len(whole) - self.draw.choice([0, 1, 2, 3, 9, 99, len(whole) - 5]), 0)
        size = self.draw.choice([size, self.draw.randint(0, len(whole))])
        self.stack.close()
        self.path.write_bytes(left := whole[:size] + bytes(zeros))
        self.start()
        aside = b"".join(path.read_bytes() for path in self.folder.glob("*.torn"))
        kept = read(self.path)
        promised = max(contents for end, contents in self.flushes if end <= size)
        assert kept.startswith(promised) and everything.startswith(kept)
        assert left.endswith(aside) and self.path.stat().st_size + len(aside) >= len(left)
        for path in self.folder.glob("*.torn"):
            path.unlink()
        self.flushes = [flush for flush in self.flushes if flush[0] <= size - len(aside)] or [
            (0, b"")
        ]
        self.flushes.append((self.path.stat().st_size, kept))
        self.pending = b""

    def kill(self):
        self.crash(0)

    def cut_the_power(self):
        self.crash(self.draw.choice([1, 2, 3, 50, 4096]))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("way", OPENERS)
def test_any_sequence(way, seed, tmp_path):
    draw = random.Random(seed)
    model = Model(way, tmp_path, draw)
    steps = ["write"] * 9 + ["flush"] * 6 + ["read", "read", "reopen", "truncate"]
    steps += ["kill", "cut_the_power"] + ["fork", "rename"] * (os.name == "posix")
    for step in draw.choices(steps, k=120):
        getattr(model, step)()
    model.reopen()
    model.stack.close()


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    with offcoder.open(path := tmp_path_factory.mktemp("killed") / "a", "ab") as file:
        log_to(file, LINES[:100])
        return path.read_bytes()


@pytest.mark.parametrize("way", OPENERS)
def test_appending_to_a_sound_archive(way, tmp_path):
    (path := tmp_path / "a").write_bytes(offcoder.compress(b"one"))
    with opened(way, path) as file:
        file.write(b"two")
    assert path.read_bytes() == offcoder.compress(b"one") + offcoder.compress(b"two")


def test_the_callers_file_stands_at_the_end_and_keeps_its_lock(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    with (tmp_path / "a").open("wb") as own:
        fcntl.flock(own, fcntl.LOCK_EX)
        with offcoder.open(own, "wb") as file:
            file.write(b"one")
        own.write(b"trailer")
        with pytest.raises(OSError, match="another writer"):
            offcoder.open(tmp_path / "a", "ab")
    assert (tmp_path / "a").read_bytes() == offcoder.compress(b"one") + b"trailer"


@needs_posix
@pytest.mark.parametrize("way", [*OPENERS, "subclass"])
def test_an_append_to_a_full_disk_leaves_the_file_as_it_was(way, tmp_path):
    (path := tmp_path / "a").write_bytes(before := offcoder.compress(text(999)))
    python(f"""
import io, os, pathlib, resource, runpy, pytest, offcoder
tests = runpy.run_path({__file__!r})
class Own(io.FileIO): pass
def own(path, mode, _, **keys): return offcoder.open(Own(path, mode), mode, **keys)
tests["OPENERS"]["subclass"], path = own, pathlib.Path({str(path)!r})
offcoder.compress(os.urandom(9000))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
with pytest.raises(OSError), tests["opened"]({way!r}, path, block_size=999) as file:
    file.write(os.urandom(9000))""")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "lines"),
    [
        (lambda log: log + bytes(4096), 100),
        (lambda log: log[:-3], 99),
        (lambda log: log[:-2] + bytes(2), 99),
        (lambda log: log[:-2] + b"\xff\xfe", 99),
        (lambda log: log[:5], 0),
        (lambda log: bytes(len(log)), 0),
    ],
)
def test_a_torn_tail_is_set_aside(killed, tmp_path, caplog, spoil, lines):
    for name in "a.torn", "a.torn1":
        (path := tmp_path / "a").write_bytes(spoilt := spoil(killed))
        with offcoder.open(path, "ab") as file:
            file.write(b"more\n")
        assert read(path) == b"".join(LINES[:lines]) + b"more\n" and name in caplog.text
        aside = (tmp_path / name).read_bytes()
        assert aside and spoilt.endswith(aside)
        assert is_private(tmp_path / name)


def test_a_real_kill_during_large_flushes(tmp_path):
    script = f"""
import os, offcoder
with offcoder.open({str(path := tmp_path / "a")!r}, "ab", level=1) as file:
    while True: file.write(os.urandom(1 << 22)); file.flush(); print(flush=True)"""
    flushes = 0
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as writer:
            assert writer.stdout.readline()
            size = path.stat().st_size
            while path.stat().st_size == size:
                assert writer.poll() is None
            writer.kill()
            flushes += 1 + len(writer.stdout.readlines())
    offcoder.open(path, "ab").close()
    assert len(read(path)) in (count << 22 for count in range(flushes, flushes + 4))


def test_a_killed_log_and_another_archive(killed):
    both, expected = killed + killed + offcoder.compress(b"end"), b"".join(LINES[:100]) * 2 + b"end"
    assert run("-d", input=both).stdout == run("-d", "--salvage", input=both).stdout == expected
    assert offcoder.decompress(both) == expected
    decompressor = offcoder.Decompressor()
    assert decompressor.decompress(both) == b"".join(LINES[:100])
    assert decompressor.unused_data == both[len(killed) :]


def test_a_cut_between_the_look_and_the_write(tmp_path, monkeypatch):
    def cut_first(output, frame):
        monkeypatch.undo()
        os.truncate(path, 0)
        log.Log._write(output, frame)

    with offcoder.open(path := tmp_path / "a", "ab") as file:
        log_to(file, LINES[:2])
        monkeypatch.setattr(log.Log, "_write", cut_first)
        log_to(file, LINES[2:4])
    assert read(path) == b"".join(LINES[2:4])


def test_an_archive_that_the_shell_adds_to_a_live_log(tmp_path):
    with offcoder.open(path := tmp_path / "a", "ab") as file:
        log_to(file, [b"one\n"])
        with path.open("ab") as shell:
            shell.write(offcoder.compress(b"two\n"))
        log_to(file, [b"three\n"])
    assert read(path) == b"one\ntwo\nthree\n"


@needs_posix
def test_a_child_that_outlives_its_parent_holds_no_lock(tmp_path):
    script = f"""
import os, sys, offcoder
file = offcoder.open({str(path := tmp_path / "a")!r}, "ab"); file.write(b"one"); file.flush()
if not os.fork(): print(flush=True); sys.stdin.read()
os._exit(0)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert parent.stdout.readline() and parent.wait() == 0
        with offcoder.open(path, "ab") as file:
            file.write(b"two")
    assert read(path) == b"onetwo"


def test_appending_takes_one_descriptor(killed, tmp_path):
    (path := tmp_path / "a").write_bytes(killed)
    script = f"""
import sys, offcoder
path = {str(path)!r}
sys.addaudithook(lambda event, given: event == "open" and given[0] == path and print(given[1]))
offcoder.open(path, "ab").close()"""
    assert python(script).split() == [b"r+", b"None"]  # Python's call, and its opener's


def test_a_reader_follows_a_live_log(tmp_path, caplog):
    with offcoder.open(path := tmp_path / "a", "wb") as file, offcoder.open(path) as reader:
        assert reader.read() == run("-dc", path).stdout == b"" and reader.seek(0, 2) == 0
        for count, line in enumerate(LINES[:5], 1):
            log_to(file, [line])
            assert (reader.read(), reader.read()) == (line, b"")
            assert reader.seek(0, 2) == len(b"".join(LINES[:count]))
        assert run("-dc", path).stderr == b"" and b"5" in run("info", path).stdout
        file.write(b"last")
        file.close()
        assert reader.read() == b"last" and reader.seek(0) == 0
        assert reader.read() == b"".join(LINES[:5]) + b"last"
    assert not caplog.records


def test_a_record_that_is_still_being_written_is_not_damage(killed, tmp_path):
    with offcoder.open(path := tmp_path / "a", "wb"), offcoder.open(path) as reader:
        contents = b""
        with path.open("ab", buffering=0) as raw:
            for start in range(0, len(killed), 7):
                raw.write(killed[start : start + 7])
                contents += reader.read()
    assert contents == b"".join(LINES[:100])


def test_reading_a_log_adds_nothing_to_it(tmp_path):
    with offcoder.open(path := tmp_path / "a", "at") as file:
        logging.getLogger().addHandler(handler := logging.StreamHandler(file))
        try:
            logging.error("one")
            assert read(path) == read(path) == f"one{os.linesep}".encode()
        finally:
            logging.getLogger().removeHandler(handler)


@pytest.mark.parametrize("options", [["--rm", "app.log"], ["-f", "other", "-o", "app.log"]])
def test_a_file_that_any_program_is_writing_is_kept(folder, options):
    Path("other").touch()
    with Path("app.log").open("ab", buffering=0) as shell:
        shell.write(b"one\n")
        assert "app.log" in refused(*options)
        shell.write(b"two\n")
    assert Path("app.log").read_bytes() == b"one\ntwo\n"


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_without_a_lease_the_processes_tell(tmp_path, monkeypatch):
    from offcoder.system.writers import is_being_written

    monkeypatch.setattr("fcntl.F_SETLEASE", -1)
    (path := tmp_path / "a").touch()
    gc.collect()
    for mode in "rb", "ab":
        with path.open(mode):
            assert is_being_written(path) == (mode == "ab")


def test_bytes_of_an_unclosed_log_warn(tmp_path, caplog):
    with offcoder.open(path := tmp_path / "a", "wb", model="order") as file:
        log_to(file, LINES[:1])
        assert offcoder.decompress(path.read_bytes()) == LINES[0] and "not closed" in caplog.text
