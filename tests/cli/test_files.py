"""Accidents with files, through the real command."""

import errno
import os
import signal
import stat
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import COMMAND, CORPORA, needs_corpora, needs_posix, noise, refused, rows, run, text

import offcoder
from offcoder.cli import outputs
from offcoder.cli.main import commands


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_round_trip_keeps_the_source_its_mode_and_its_time(source, folder):
    source.chmod(0o640)
    mode = stat.S_IMODE(source.stat().st_mode)
    os.utime(source, ns=(10**18, 10**18))
    assert b"bits per byte" in run("compress", "-v", source).stderr
    source.rename("old")
    assert run("decompress", "notes.txt.ofc").stderr == run("test", "notes.txt.ofc").stderr == b""
    assert names(folder) == ["notes.txt", "notes.txt.ofc", "old"]
    assert source.read_bytes() == text(20_000)
    for path in folder.iterdir():
        assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_mtime_ns) == (mode, 10**18)


def test_xzs_form_and_pipes(source):
    archive = run("-9", input=text(3000)).stdout
    assert (
        archive
        == offcoder.compress(text(3000), 9)
        == run("compress", "-", "--level", "9", input=text(3000)).stdout
    )
    assert run("-9", "-dk", "-e", "ignored", input=archive * 2).stdout == text(3000) * 2
    assert run("-t", input=archive).stdout == b""
    assert run("-d", input=run().stdout).stdout == b""


def test_a_pipe_that_delivers_a_byte_at_a_time():
    archive = offcoder.compress(text(300))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*COMMAND, "-d"], **pipes) as process:
        for i in range(len(archive)):
            process.stdin.write(archive[i : i + 1])
            time.sleep(0.01)
        assert process.communicate()[0] == text(300)


@needs_posix
def test_tar(source, folder):
    (folder / "tree/deep").mkdir(parents=True)
    source.rename("tree/deep/notes")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["tar", "-I", "offcoder -9", "-cf", "a.tar.ofc", "tree"], check=True, env=env)
    (folder / "tree").rename("old")
    subprocess.run(["tar", "-I", "offcoder", "-xf", "a.tar.ofc"], check=True, env=env)
    assert Path("tree/deep/notes").read_bytes() == text(20_000)


def test_an_existing_output_survives_until_the_new_one_is_whole(source, folder):
    Path("notes.txt.ofc").write_bytes(offcoder.compress(text(5000), block_size=1000)[:-30])
    assert "already exists" in refused(source)
    assert "notes.txt.ofc: the archive is cut short" in refused("-df", "--rm", "notes.txt.ofc")
    assert names(folder) == ["notes.txt", "notes.txt.ofc"] and source.read_bytes() == text(20_000)
    run("-f", source)
    assert offcoder.decompress(Path("notes.txt.ofc").read_bytes()) == text(20_000)


def test_an_output_that_appears_meanwhile_is_not_replaced(folder):
    with (
        pytest.raises(offcoder.OffcoderError, match="exists"),
        outputs.output(Path("a"), None, False) as write,
    ):
        write(b"mine")
        Path("a").write_bytes(b"theirs")
    assert names(folder) == ["a"] and Path("a").read_bytes() == b"theirs"


def test_the_output_is_never_the_input(source):
    Path("soft").symlink_to(source)  # under Wine this does nothing
    Path("hard").hardlink_to(source)
    for output in filter(os.path.exists, ["./notes.txt", "soft", "hard"]):
        assert "output is the input" in refused("-f", source, "-o", output)
    with source.open("rb") as stdin:
        assert "output is the input" in refused("-f", "-o", source, stdin=stdin)
    with source.open("ab") as stdout:
        run("-c", __file__, source, status=1, capture_output=False, stdout=stdout)
    assert source.read_bytes() == text(20_000)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGXCPU", "SIGUSR1", "SIGALRM"])
@needs_posix
def test_a_signal_leaves_nothing_behind(source, folder, name):
    number = getattr(signal, name)
    source.write_bytes(text(1_000_000) * 30)
    source.chmod(0o600)
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen(
        [*COMMAND, "-7", "--rm", source], stderr=subprocess.PIPE, **default
    ) as process:
        while len(names(folder)) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        assert all(path.stat().st_mode & 0o077 == 0 for path in folder.iterdir())
        time.sleep(1)
        process.send_signal(number)
        assert process.communicate()[1] == b"" and process.returncode == -number
    assert names(folder) == ["notes.txt"] and source.stat().st_size == 30_000_000


def test_a_full_disk(source, folder):
    source.write_bytes(noise(200_000))
    offcoder.compress(noise(200_000))
    resource = pytest.importorskip("resource")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))}
    assert "File too large" in refused("--rm", source, **limit)
    assert "No space left" in refused("--rm", source, "-o", "/dev/full")
    assert names(folder) == ["notes.txt"]


@needs_posix
def test_rm_only_for_a_regular_output(source, folder):
    before = Path(os.devnull).stat()
    assert b"is kept" in run("--rm", "-c", source).stderr
    run("--rm", source, "-o", os.devnull)
    os.mkfifo("pipe", 0o622)
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        run("--rm", "-f", source, "-o", "pipe")
        assert offcoder.decompress(reader.stdout.read()) == source.read_bytes()
    assert Path("pipe").is_fifo() and Path(os.devnull).stat().st_mode == before.st_mode
    run("--rm", source)
    run("-d", "--rm", "notes.txt.ofc")
    assert names(folder) == ["notes.txt", "pipe"]


def test_rm_comes_after_the_sync_and_spares_a_changed_source(source, monkeypatch):
    synced, fsync = [], os.fsync

    def spy(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), source.exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", spy)
    assert commands.main(["compress", "--rm", str(source)], standalone_mode=False) == 0
    assert synced == [(False, True)] + [(True, True)] * (os.name == "posix") and not source.exists()
    source.write_bytes(b"first")
    monkeypatch.setattr(os, "fsync", lambda _: source.write_bytes(b"first and more"))
    assert commands.main(["compress", "-f", "--rm", str(source)], standalone_mode=False) == 1
    assert source.read_bytes() == b"first and more"


def test_no_compressed_bytes_on_a_terminal(source):
    source.write_bytes(b"short")
    screen, terminal = pytest.importorskip("pty").openpty()
    streams = {"capture_output": False, "stdout": terminal, "stderr": subprocess.PIPE}
    assert "terminal" in refused("-c", source, **streams)
    run("-cf", source, **streams)
    assert os.read(screen, 4) == b"\x89OFC"


def test_a_closed_pipe_ends_quietly(source):
    Path("a.ofc").write_bytes(offcoder.compress(text(300_000), 1))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-dc", "a.ofc"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_other_files_are_done(source, folder):
    (folder / "folder").mkdir()
    lines = run("absent", "folder", source, status=1).stderr.decode().splitlines()
    assert lines == [
        "offcoder: absent: No such file or directory",
        "offcoder: folder: it is a folder: -r takes the files in it, and tar makes one of all",
    ]
    assert names(folder) == ["folder", "notes.txt", "notes.txt.ofc"]


def test_odd_names(folder):
    odd = [
        "two words",
        "-dash",
        "[bold]",
        "$x$",
        "=1+1",
    ]
    odd += [os.fsdecode(b"caf\xe9"), "new\nline", "n" * 251] if os.name == "posix" else ["é日本"]
    for name in odd:
        Path(name).write_bytes(text(99))
    run("--rm", "--", *odd)
    assert len(rows("info", *(f"./{name}.ofc" for name in odd))) == len(odd)
    run("-d", "--rm", "--", *(f"{name}.ofc" for name in odd))
    assert names(folder) == sorted(odd)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-e nope notes.txt", 2, "valid: uniform"),
        ("-m ctw -a words notes.txt", 2, "nearest that works is order"),
        ("--nope notes.txt", 2, "No such option"),
        ("--block-size huge notes.txt", 2, "not a size"),
        ("--block-size 9G notes.txt", 2, "268,435,456"),
        ("-o out notes.txt notes.txt", 2, "one FILE"),
        ("-d notes.txt", 1, "does not end in .ofc"),
        ("-dc notes.txt", 1, "notes.txt: not an offcoder archive"),
        ("-e ristad -x rat notes.txt", 1, "rat cannot code"),
        ("-e ristad -x mix:horizon=999 notes.txt", 1, "largest that works"),
        ("notes.txt -o absent/out", 1, f"absent{os.sep}out: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(source, folder, arguments, status, message):
    assert message in refused(*arguments.split(), status=status)
    assert names(folder) == ["notes.txt"]


@needs_corpora
@pytest.mark.parametrize("estimator", ["ristad", "good-turing", "nml"])
@pytest.mark.parametrize("k", [0, 2])
@pytest.mark.long
def test_the_corpora_come_back(estimator, k):
    files = sorted(CORPORA.glob("*/*"))
    archives = run("-c", "-e", estimator, "-m", f"order:k={k}", *files).stdout
    assert run("-d", input=archives).stdout == b"".join(path.read_bytes() for path in files)


def test_an_access_list_gives_the_group_nothing_new(source):
    owner, named, group, mask, others = (1, 6, 0), (2, 4, 65534), (4, 0, 0), (16, 4, 0), (32, 0, 0)
    entries = b"".join(struct.pack("<HHI", *entry) for entry in (owner, named, group, mask, others))
    try:
        os.setxattr(source, "system.posix_acl_access", struct.pack("<I", 2) + entries)
    except (OSError, AttributeError):
        pytest.skip("no access lists here")
    run(source)
    lists = (os.getxattr(path, "system.posix_acl_access") for path in (source, "notes.txt.ofc"))
    assert next(lists) == next(lists)


def test_rm_spares_a_source_changed_without_a_trace(source, monkeypatch):
    def change(_):
        before = source.stat()
        source.write_bytes(text(20_000, seed=1))
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))

    monkeypatch.setattr(os, "fsync", change)
    assert commands.main(["compress", "--rm", str(source)], standalone_mode=False) == 1
    assert source.read_bytes() == text(20_000, seed=1)


@needs_posix
def test_only_o_asks_for_a_device(source):
    Path("notes.txt.ofc").symlink_to(os.devnull)
    assert "already exists" in refused(source)


def test_what_a_plugin_prints_stays_out_of_the_archive(source):
    Path("noisy.py").write_text("print('hello')")
    result = run("-c", "--plugin", "noisy.py", source)
    assert offcoder.decompress(result.stdout) == text(20_000) and result.stderr.strip() == b"hello"


@pytest.mark.parametrize("number", [errno.ENOTSUP, errno.ENOSYS, errno.EINVAL])
@pytest.mark.parametrize("function", ["fchmod", "utime"])
@needs_posix
def test_a_file_system_without_attributes(source, monkeypatch, caplog, function, number):
    def unsupported(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, function, unsupported)
    assert commands.main(["compress", str(source)], standalone_mode=False) == 0
    assert offcoder.decompress(Path("notes.txt.ofc").read_bytes()) == source.read_bytes()
    assert "not copied" in caplog.text


@pytest.mark.parametrize(
    ("mode", "data", "status"), [("wb", b"short", 1), ("r+b", b"edited", 1), ("ab", b"more", 0)]
)
def test_a_source_that_changes_meanwhile(source, folder, monkeypatch, capsys, mode, data, status):
    compress, changes = offcoder.Compressor.compress, [data]

    def change_once(*arguments):
        if changes:
            with source.open(mode) as file:
                file.write(changes.pop())
        return compress(*arguments)

    monkeypatch.setattr(offcoder.Compressor, "compress", change_once)
    assert commands.main(["compress", str(source)], standalone_mode=False) == status
    assert ("changed" in capsys.readouterr().err) == status and len(names(folder)) == 2 - status


def test_small_files_share_the_threads_and_report_in_order(folder, monkeypatch, capsys):
    files, meeting, compress = list("abcdef"), threading.Barrier(2), offcoder.Compressor.compress

    def only_in_pairs(*arguments):
        meeting.wait(60)
        return compress(*arguments)

    for name in files:
        Path(name).write_bytes(text(500, ord(name)))
    monkeypatch.setattr(offcoder.Compressor, "compress", only_in_pairs)
    assert commands.main(["compress", "-vT2", *files], standalone_mode=False) == 0
    assert [line[0] for line in capsys.readouterr().err.splitlines()] == files
    assert run("-dc", *(f"{name}.ofc" for name in files)).stdout == b"".join(
        text(500, ord(name)) for name in files
    )


def test_a_file_that_is_anothers_output_is_taken_in_order(folder):
    Path("a").write_bytes(b"plain")
    Path("a.ofc").write_bytes(b"older")
    run("-fT2", "--rm", "a.ofc", "a")
    assert run("-dc", "a.ofc.ofc", "a.ofc").stdout == b"olderplain"
