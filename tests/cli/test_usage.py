"""Command lines that are mistyped, and how Windows hands them over."""

import os
import subprocess
from pathlib import Path

import click
import pytest
from support import COMMAND, needs_posix, refused, run, text

import offcoder
from offcoder.cli import options
from offcoder.cli.commands import COMMANDS
from offcoder.cli.main import PLACES, commands
from offcoder.codecs import presets

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows does this")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("--rm tset notes.txt", "offcoder test"),
        ("-v compare notes.txt", "a command comes first"),
        ("Compress notes.txt", "offcoder compress"),
        ("-1 -9 notes.txt", "--level is given 2 times"),
        ("-1 --level 9 notes.txt", "--level is given 2 times"),
    ],
)
def test_a_slip_touches_no_file(source, folder, arguments, hint):
    assert hint in refused(*arguments.split(), status=2) and list(folder.iterdir()) == [source]


def test_a_file_with_the_name_of_a_command(folder):
    Path("test").touch()
    run("-q", "test")
    assert Path("test.ofc").exists()


@pytest.mark.parametrize("name", PLACES)
def test_no_option_drops_a_value(name):
    for option in commands.get_command(None, name).params:
        if isinstance(option, click.Option) and not (
            option.is_flag or option.count or option.multiple
        ):
            arguments = [name] * (name in COMMANDS) + [option.opts[0], "1"] * 2
            with pytest.raises(click.UsageError, match="given 2 times"):
                commands.main(arguments, standalone_mode=False)


def test_every_level_has_its_option():
    assert options.HIGHEST_LEVEL == presets.HIGHEST_LEVEL


def test_help_as_a_word(folder):
    assert run("help").stdout == run("--help").stdout
    assert run("help", "train").stdout == run("train", "--help").stdout


@needs_posix
def test_a_very_deep_tree(folder):
    deep = Path()
    for _ in range(1100):
        (deep := deep / "d").mkdir()
    try:
        (deep / "a").write_text("text")
        run("-r", "d")
        assert offcoder.decompress((deep / "a.ofc").read_bytes()) == b"text"
    finally:
        subprocess.run(["rm", "-r", "d"], check=True)


@pytest.mark.parametrize("name", ["x[1].txt", "%OS%.txt", "$OS.txt", "~.txt"])
def test_a_name_is_no_pattern(folder, name):
    for each in name, "x1.txt", "Windows_NT.txt":
        Path(each).write_text(each)
    run("--rm", name)
    assert {path.name for path in folder.iterdir()} == {f"{name}.ofc", "x1.txt", "Windows_NT.txt"}


@on_windows
def test_stars_and_question_marks_expand(folder):
    for name in "[1]a.txt", "[1]b.txt", "1a.txt":
        Path(name).touch()
    run("[1]?.t*")
    assert {path.name for path in folder.glob("*.ofc")} == {"[1]a.txt.ofc", "[1]b.txt.ofc"}


def test_the_speed_of_many_tiny_archives(folder):
    for number in range(50):
        Path(f"{number}.ofc").write_bytes(offcoder.compress(b"a"))
    assert run("-tv", *folder.iterdir()).stderr.count(b"MB/s") == 50


def test_the_null_device_a_new_folder_and_a_read_only_file(source, folder):
    with Path(os.devnull).open("wb") as null:
        run("-c", source, capture_output=False, stdout=null)
    assert "name of a file" in refused(source, "-o", "newdir/", status=2)
    source.chmod(0o444)
    run(source)
    run("-f", "--rm", source)
    assert [(p.name, p.stat().st_mode & 0o222) for p in folder.iterdir()] == [("notes.txt.ofc", 0)]


def test_a_closed_pipe_is_no_error(folder):
    Path("a.ofc").write_bytes(offcoder.compress(text(300_000), 1) * 9)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-dc", "a.ofc"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() in (141, -13)


@on_windows
def test_ctrl_c(source, folder):
    source.write_bytes(text(1_000_000) * 30)
    script = """
import pathlib, signal, threading, time
from offcoder.cli import main
def press():
    while len(list(pathlib.Path().iterdir())) < 2: time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press, daemon=True).start()
main()"""
    result = subprocess.run([COMMAND[0], "-c", script, "-7", source], capture_output=True)
    assert (result.returncode, result.stderr, list(folder.iterdir())) == (130, b"", [source])


@on_windows
@pytest.mark.parametrize("command", ["info é日本.ofc", "explain é日本"])
def test_text_on_a_console(folder, command):
    Path("é日本").write_text("é日本", "utf-8")
    run("é日本")
    script = f"""
import _winapi, ctypes, msvcrt, pathlib, subprocess
screen = msvcrt.open_osfhandle(_winapi.CreateFile("CONOUT$", 0xC0000000, 3, 0, 3, 0, 0), 0)
subprocess.run({[*COMMAND, *command.split()]!r}, stdout=screen, check=True)
shown, count = ctypes.create_unicode_buffer(4001), ctypes.c_ulong()
handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen))
ctypes.windll.kernel32.ReadConsoleOutputCharacterW(handle, shown, 1500, 0, ctypes.byref(count))
pathlib.Path("shown").write_text(shown.value, "utf-8")"""
    subprocess.run(
        [COMMAND[0], "-c", script], creationflags=subprocess.CREATE_NO_WINDOW, check=True
    )
    assert "é日本" in Path("shown").read_text("utf-8")
