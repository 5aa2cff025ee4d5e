import os
import pty
import shutil
import subprocess
import sys

from support import COMMAND, ROOT, python, run, text

from offcoder.kernels.workers import COMPILING

PROBE = """
import logging, offcoder
logging.basicConfig(level="INFO", stream=__import__("sys").stdout)
print(offcoder.encode([1, 0, 1], [[1, 3]] * 3).to01())
"""


def test_a_second_run_compiles_nothing_and_a_damaged_cache_is_rebuilt(tmp_path):
    first, second = (python(PROBE, NUMBA_CACHE_DIR=str(tmp_path)).decode() for _ in range(2))
    assert COMPILING in first and COMPILING not in second and first.endswith(second)
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:-9])
    assert python(PROBE, NUMBA_CACHE_DIR=str(tmp_path)).decode() == first


def test_an_edit_to_an_inlined_file_is_noticed(tmp_path):
    shutil.copytree(
        ROOT / "offcoder", tmp_path / "offcoder", ignore=shutil.ignore_patterns("__py*")
    )
    before = python(PROBE, PYTHONPATH=str(tmp_path)).split()[-1]
    inlined = tmp_path / "offcoder/coder/interval.py"
    inlined.write_text(inlined.read_text().replace("min(mass / total, 1.0)", "(mass / total) ** 2"))
    assert python(PROBE, PYTHONPATH=str(tmp_path)).split()[-1] != before


def test_works_where_nothing_can_be_written(tmp_path):
    """A file where each folder should be stops root too."""
    shutil.copytree(
        ROOT / "offcoder", tmp_path / "offcoder", ignore=shutil.ignore_patterns("__py*")
    )
    (tmp_path / "offcoder/__pycache__").touch()
    (home := tmp_path / "home").touch()
    env = {"PYTHONPATH": str(tmp_path), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert COMPILING in python(PROBE, **env, NUMBA_CACHE_DIR="").decode()


def test_two_first_runs_at_once_and_the_notice_on_a_terminal(source, tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    screen, terminal = pty.openpty()
    runs = [
        subprocess.Popen([*COMMAND, source, "-o", name, level], env=env, stderr=stderr)
        for name, level, stderr in [("a", "-1", terminal), ("b", "-6", subprocess.PIPE)]
    ]
    os.close(terminal)
    shown = b""
    while runs[0].poll() is None:
        try:
            shown += os.read(screen, 4096)
        except OSError:
            break
    assert runs[1].communicate()[1] == b"" and [process.wait() for process in runs] == [0, 0]
    assert b"compiling" in shown and b"%" in shown
    assert run("-dc", "a", "b", env=env).stdout == text(20_000) * 2


def test_help_does_not_import_numba():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "offcoder", "--help"], capture_output=True
    )
    assert b"compress" in imports.stdout and b"click" in imports.stderr
    assert b"numba" not in imports.stderr and b"numpy" not in imports.stderr
