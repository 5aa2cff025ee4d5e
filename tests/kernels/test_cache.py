import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest
from support import COMMAND, ROOT, needs_posix, python, run, text

from offcoder import OffcoderError
from offcoder.kernels import cache
from offcoder.kernels.jit import kernel
from offcoder.kernels.workers import COMPILING

PROBE = """
import logging, offcoder
logging.basicConfig(level="INFO", stream=__import__("sys").stdout)
print(offcoder.encode([1, 0, 1], [[1, 3]] * 3).to01())
"""
EDIT = "min(mass / total, 1.0)", "(mass / total) ** 2"


def copy_of_the_package(folder):
    """Return the file of a step that kernels inline."""
    shutil.copytree(ROOT / "offcoder", folder / "offcoder", ignore=shutil.ignore_patterns("__py*"))
    return folder / "offcoder/coder/interval.py"


def test_a_second_run_compiles_nothing_and_a_damaged_cache_is_rebuilt(tmp_path):
    first, second = (python(PROBE, NUMBA_CACHE_DIR=str(tmp_path)).decode() for _ in range(2))
    assert COMPILING in first and COMPILING not in second and first.endswith(second)
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(path.read_bytes()[:-9])
    assert python(PROBE, NUMBA_CACHE_DIR=str(tmp_path)).decode() == first


@needs_posix
def test_works_where_nothing_can_be_written(tmp_path):
    """A file where each folder should be stops root too."""
    copy_of_the_package(tmp_path)
    (tmp_path / "offcoder/__pycache__").touch()
    (home := tmp_path / "home").touch()
    env = {"PYTHONPATH": str(tmp_path), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert COMPILING in python(PROBE, **env, NUMBA_CACHE_DIR="").decode()


def test_two_first_runs_at_once_and_the_notice_on_a_terminal(source, tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    screen, terminal = pytest.importorskip("pty").openpty()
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


def test_a_warm_run_imports_no_numba(source):
    for arguments in ["-f", source], ["-dc", f"{source}.ofc"], ["compare", source, "-e", "nml"]:
        run(*arguments)
        imports = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert b"llvmlite" in imports and b"numba" not in imports and b"workers" not in imports


def test_a_kernel_is_filed_under_the_code_that_ran(tmp_path):
    path, env = copy_of_the_package(tmp_path), {"PYTHONPATH": str(tmp_path)}
    original, expected = path.read_text(), python(PROBE).split()[-1]
    edit = f"""
import offcoder.coder.coding, pathlib
pathlib.Path({str(path)!r}).write_text({original.replace(*EDIT)!r})"""
    assert python(edit + PROBE, **env).split()[-1] == expected
    assert python(PROBE, **env).split()[-1] != expected


@pytest.mark.parametrize("variable", ["NUMBA_OPT", "NUMBA_DISABLE_JIT"])
def test_numbas_settings_change_no_kernel(tmp_path, variable):
    stored = []
    for value in "01":
        python(PROBE, NUMBA_CACHE_DIR=str(tmp_path / value), **{variable: value})
        stored.append({p.name: p.stat().st_size for p in (tmp_path / value).rglob("*.kernel")})
    assert stored[0] and stored[0] == pytest.approx(stored[1], rel=0.02)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cache.save("key", b"code")
    assert cache.load("key") == b"code"
    return tmp_path / "offcoder"


@pytest.mark.parametrize("name", [".", "key.kernel"])
@needs_posix
def test_what_others_can_write_is_not_run(cache_folder, name):
    (cache_folder / name).chmod(0o777)
    assert cache.load("key") is None


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_another_users_file_is_not_run(cache_folder):
    os.chown(cache_folder / "key.kernel", 54321, -1)
    assert cache.load("key") is None


def test_a_file_under_another_key_is_not_run(cache_folder):
    shutil.copy(cache_folder / "key.kernel", cache_folder / "other.kernel")
    assert cache.load("other") is None


def test_the_oldest_kernels_make_room(cache_folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    # In the future, since under Wine a look at a file counts as a use.
    os.utime(cache_folder / "key.kernel", (4 * 10**9,) * 2)
    for number in range(9):
        cache.save(str(number), bytes(1000))
        os.utime(cache_folder / f"{number}.kernel", (10**8 + number,) * 2)
    assert {path.stem for path in cache_folder.iterdir()} == {"key", "6", "7", "8"}


def test_the_command_that_fills_the_cache(source):
    assert b"the kernels are in" in run("compile").stderr
    for arguments in ["-c", "-8"], ["-c", "-m", "ctw"], ["compare", "-a", "bits", "-e", "map"]:
        assert (
            b"workers" not in run(*arguments, source, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        )


def test_a_python_that_cannot_start_itself(tmp_path):
    shown = python(
        f"import sys; sys.executable = {os.devnull!r}" + PROBE, NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert COMPILING.encode() in shown and shown.endswith(python(PROBE))


@pytest.mark.parametrize(("form", "mark"), [("ir", b"define "), ("asm", b".globl")])
def test_a_kernel_can_be_printed(form, mark):
    shown = run("-c", input=text(3000), env={"OFFCODER_DUMP": f"{form}:chain"}).stderr
    assert shown.startswith(b"; _code_chain_") and mark in shown and b"; run_" not in shown


def test_a_misspelt_method_is_an_error():
    class Misspelt(NamedTuple):
        def lern(self):
            pass

    @kernel
    def teach(rule):
        rule.learn()

    with pytest.raises(OffcoderError, match=r"learn.*Misspelt|Misspelt.*learn"):
        teach(Misspelt())
