"""`cat`, `grep`, `--recompress` and folders of logs."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from support import COMMAND, needs_posix, refused, rows, run, text

import offcoder
from offcoder.archive import blocks
from offcoder.archive.contents import compressed_as, contents_of, file_of
from offcoder.cli.cat import _between, _last_lines
from offcoder.errors import DamagedError

DATA = text(20_000)
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: b"".join(compressed_as(Path("a.zst"), [data])),
    "ofc": lambda data: offcoder.compress(data, block_size=3000),
}
needs_grep = pytest.mark.skipif(not shutil.which("grep"), reason="there is no grep")


def read(packed, take=lambda contents: [contents.read()], seekable=True):
    file = io.BufferedReader(io.BytesIO(packed)) if seekable else file_of([packed])
    with contents_of(file) as contents:
        return b"".join(take(contents))


@pytest.mark.parametrize("kind", PACKERS)
def test_no_stream_is_dropped_without_a_word(kind):
    one = PACKERS[kind](DATA)
    assert read(one + one) == read(one + one, seekable=False) == 2 * DATA
    for damaged in one[:-9], one + one[:-9], one + b"?" + one[1:], one + b"some more text":
        with pytest.raises(DamagedError):
            read(damaged)


def test_padding_and_look_alikes():
    assert read(lzma.compress(DATA) + bytes(8) + lzma.compress(DATA) + bytes(4)) == 2 * DATA
    assert read(bz2.compress(bytes(1 << 20))) == bytes(1 << 20)
    for plain in b"", b"BZh", b"BZh9 is no archive":
        assert read(plain) == read(plain, seekable=False) == plain


@pytest.mark.parametrize("seekable", [True, False])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, PACKERS["ofc"]], ids=["plain", "gz", "ofc"])
def test_parts_are_those_of_the_contents(pack, seekable):
    for data in DATA, DATA + b"\n", b"", b"\n\n", b"a\r\n" + b"x" * 9000:
        packed, lines = pack(data), io.BytesIO(data).readlines()
        for count in 0, 1, 2, 50, 10**9:
            found = read(packed, partial(_last_lines, count), seekable)
            assert found == b"".join(lines[max(len(lines) - count, 0) :])
        for span in (None, 5), (2999, 7000), (5, None), (9, 3), (10**9, None):
            assert read(packed, partial(_between, slice(*span)), seekable) == data[slice(*span)]


def test_the_last_lines_take_one_block(monkeypatch):
    packed, decoded, decode = (
        offcoder.compress(text(90_000), block_size=30_000),
        [],
        blocks.decode_block,
    )
    monkeypatch.setattr(blocks, "decode_block", lambda *job: decoded.append(1) or decode(*job))
    assert read(packed, partial(_last_lines, 10)).count(b"\n") in (9, 10) and decoded == [1]


@pytest.fixture
def names(source):
    for kind, pack in PACKERS.items():
        Path(f"{kind}.log.{kind}").write_bytes(pack(DATA))
    return [source.name, *(f"{kind}.log.{kind}" for kind in PACKERS)]


def test_cat(names):
    result = run("cat", *names, "missing", "-", input=gzip.compress(b"end"), status=1)
    assert result.stdout == DATA * len(names) + b"end" and b"missing" in result.stderr
    assert run("cat", names[-1], "--bytes", "1k:2K").stdout == DATA[1024:2048]
    assert "not a range" in refused("cat", "--bytes", "5", status=2)


@needs_grep
@pytest.mark.parametrize(
    "options",
    [
        "ee",
        "-inA1 EE",
        "-hc -e ee -e tt",
        "-l ee",
        "-L zzzz",
        "--max-count=1 ee",
        "-2 -m 2 -- -*ee",
        "-q ee",
        "-f patterns",
        "zzzz",
    ],
)
def test_grep_is_the_systems(names, options):
    Path("plain").mkdir()
    for name in names:
        Path("plain", name).write_bytes(DATA)
    for folder in ".", "plain":
        Path(folder, "patterns").write_bytes(b"eee\ntta\n")
    for chosen in names[-1:], names[1:]:
        theirs = subprocess.run(
            ["grep", *options.split(), *chosen], cwd="plain", capture_output=True
        )
        ours = run("grep", *options.split(), *chosen, status=theirs.returncode)
        assert ours.stdout.replace(b"--\n", b"") == theirs.stdout.replace(b"--\n", b"")


@needs_grep
def test_trouble_is_not_taken_for_no_match(names):
    Path("cut.ofc").write_bytes(Path(names[-1]).read_bytes()[:-50])
    assert "cut.ofc" in refused("grep", "zzzz", "cut.ofc", names[0], status=2)
    assert "-r is not supported" in refused("grep", "-ir", "a", ".", status=2)
    assert run("grep", "b", input=gzip.compress(b"a\nb\n")).stdout == b"b\n"


def test_a_folder_of_logs(names, folder):
    Path("skip").mkdir()
    for name in "a.tmp", "skip/b":
        Path(name).write_bytes(b"x")
    options = "-r", ".", "--exclude", "*.tmp", "--exclude", "skip"
    for _ in range(2):
        assert not run(*options).stderr
    assert sorted(path.name for path in folder.rglob("*.ofc")) == ["notes.txt.ofc", "ofc.log.ofc"]
    status = Path("notes.txt").stat()
    Path("notes.txt").write_bytes(DATA + b"more")
    os.utime("notes.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "already exists" in refused(*options, "--rm")
    run("-f", "notes.txt")
    Path("bad.gz").write_bytes(gzip.compress(DATA)[:-9])
    assert "bad.gz: the gz file is damaged" in refused(*options, "--recompress", "--rm")
    others = {path.name for path in folder.iterdir() if path.suffix != ".ofc"}
    assert others == {"a.tmp", "skip", "bad.gz"}
    assert [row["original_bytes"] for row in rows("info", "-r", ".")].count(len(DATA)) == len(
        PACKERS
    )
    assert run("info", "-r", ".").stdout.splitlines()[-1].split()[2] == b"120,004"


@needs_posix
def test_follow_survives_rotation(folder):
    def say(log, line):
        log.write(line)
        log.flush()
        assert follower.stdout.readline() == line

    with offcoder.open("a.ofc", "ab") as log:
        log.write(b"old\nlast\n")
        log.flush()
        command = ["timeout", "120", *COMMAND, "cat", "--follow", "--tail", "1", "a.ofc"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
            try:
                assert follower.stdout.readline() == b"last\n"
                say(log, b"more\n")
                os.truncate("a.ofc", 0)
                say(log, b"after copytruncate, and longer than all that was there before\n")
                Path("a.ofc").rename("a.1.ofc")
                Path("a.ofc").touch()
                say(log, b"still in the old file\n")
                with offcoder.open("a.ofc", "ab") as new:
                    say(new, b"in the new file\n")
            finally:
                follower.terminate()


@needs_grep
@needs_posix
def test_grep_loses_nothing_when_it_is_suspended(folder):
    """As by Ctrl-Z in a pager, which cuts short a write to a full pipe."""
    Path("a.log").write_bytes(data := b"".join(b"line %d\n" % n for n in range(100_000)))
    with subprocess.Popen([*COMMAND, "grep", "line", "a.log"], stdout=subprocess.PIPE) as process:
        found = b""
        while part := process.stdout.read(50_000):
            found += part
            for number in signal.SIGSTOP, signal.SIGCONT:
                time.sleep(0.02)
                process.send_signal(number)
    assert len(found) == len(data) and found == data


def test_no_archive_is_replaced_once_its_source_is_removed(folder):
    Path("a.log").write_bytes(b"newer")
    Path("a.log.gz").write_bytes(gzip.compress(b"older"))
    assert "a.log.ofc is all" in refused("-f", "--rm", "--recompress", "a.log", "a.log.gz")
    assert {path.name for path in folder.iterdir()} == {"a.log.ofc", "a.log.gz"}
    assert offcoder.decompress(Path("a.log.ofc").read_bytes()) == b"newer"


def test_standard_input_is_taken_from_where_it_stands(folder):
    (folder / "lines").write_bytes(b"header\nfirst\nsecond\n")
    for option, wanted in ("--bytes=1:4", b"irs"), ("--tail=9", b"first\nsecond\n"):
        with (folder / "lines").open("rb", buffering=0) as file:
            file.readline()
            assert run("cat", option, stdin=file).stdout == wanted
