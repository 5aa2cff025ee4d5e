"""Compiling and caching where Python really runs."""

import os
import platform
import shutil
import subprocess
import sys
import zipapp

import pytest
from support import ROOT, needs_posix, python

from offcoder.kernels.workers import COMPILING

PROBE = """
import logging, sys, offcoder
logging.basicConfig(level="INFO", stream=sys.stdout)
print(offcoder.encode([1, 0, 1], [[1, 3]] * 3).to01())
"""
HOST_USES_NUMBA = """
import numba, numpy as np
numba.njit(lambda a: min(a[0] / 2, 1.0) + max(len(a), 2) + np.uint64(a[:1].sum()))(np.ones(3))
"""


@pytest.fixture
def cold(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def code():
    return python(PROBE).split()[-1]


def shown_by(*command, **env):
    return subprocess.run(command, env=os.environ | env, check=True, stdout=subprocess.PIPE).stdout


@needs_posix
@pytest.mark.parametrize(
    "host",
    [
        "import sys; sys.executable = '/bin/true'",
        HOST_USES_NUMBA + "import sys; sys.executable = '/bin/true'",
        HOST_USES_NUMBA
        + "import sys; sys.executable = sys.exec_prefix = sys.base_exec_prefix = '/absent'",
    ],
    ids=["a server", "after Numba", "with no Python beside it"],
)
def test_a_program_that_embeds_python(code, cold, host):
    shown = python(host + PROBE)
    assert COMPILING.encode() in shown and shown.split()[-1] == code


def test_a_sitecustomize_that_prints(code, cold, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os; os.write(1, b'hello'); print('again')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert python(PROBE, PYTHONPATH=path).split()[-1] == code


@needs_posix
def test_an_isolated_python_with_a_bad_home(code, cold):
    probe = f"import sys; sys.path.insert(0, {str(ROOT)!r})" + PROBE
    assert shown_by(sys.executable, "-I", "-c", probe, PYTHONHOME="/absent").split()[-1] == code


@pytest.mark.parametrize("fault", ["raise ImportError('no luck')", "exit('no luck')"])
def test_a_workers_own_error_reaches_the_user(cold, tmp_path, fault):
    (tmp_path / "numba.py").write_text(fault)
    script = f"""
import sys, offcoder; sys.path.insert(0, {str(tmp_path)!r})
try: offcoder.compress(b"ab" * 99)
except offcoder.OffcoderError as error: print(error)"""
    (line,) = python(script).splitlines()
    assert b"no luck" in line


@needs_posix
def test_a_user_without_a_home(code, tmp_path):
    shutil.copytree(
        ROOT / "offcoder", tmp_path / "offcoder", ignore=shutil.ignore_patterns("__py*")
    )
    (tmp_path / "offcoder/__pycache__").touch()
    script = f"""
import os, pwd
os.chdir({str(tmp_path)!r})
for name in "HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR": os.environ.pop(name, None)
pwd.getpwuid = {{}}.__getitem__"""
    assert python(script + PROBE, PYTHONPATH=str(tmp_path)).split()[-1] == code
    assert [path.name for path in tmp_path.iterdir()] == ["offcoder"]


def assert_compiles_once(code, tmp_path, *command):
    homes = dict.fromkeys(["XDG_CACHE_HOME", "HOME"], str(tmp_path / "home"))
    first, second = (shown_by(*command, **homes, NUMBA_CACHE_DIR="") for _ in range(2))
    assert COMPILING.encode() in first and first.split()[-1] == second.strip() == code


@needs_posix
def test_a_zipapp(code, tmp_path):
    shutil.copytree(
        ROOT / "offcoder", tmp_path / "app/offcoder", ignore=shutil.ignore_patterns("__py*")
    )
    (tmp_path / "app/__main__.py").write_text(PROBE)
    zipapp.create_archive(tmp_path / "app")
    assert_compiles_once(code, tmp_path, sys.executable, tmp_path / "app.pyz")


@needs_posix
@pytest.mark.long
def test_a_frozen_program(code, folder):
    pytest.importorskip("PyInstaller")
    (folder / "app.py").write_text(
        PROBE + "assert offcoder.decompress(offcoder.compress(b'ab' * 99))"
    )
    unused = "torch transformers pandas matplotlib scipy dask distributed huggingface_hub IPython"
    options = [
        "--log-level=ERROR",
        f"--paths={ROOT}",
        *(f"--exclude-module={n}" for n in unused.split()),
    ]
    subprocess.run([sys.executable, "-m", "PyInstaller", *options, "app.py"], check=True)
    assert_compiles_once(code, folder, folder / "dist/app/app")


@pytest.mark.skipif(sys.platform != "linux", reason="the rule is set as Linux does")
def test_executable_memory_is_forbidden(code):
    script = """
import ctypes, offcoder
PR_SET_MDWE = 65
if ctypes.CDLL(None).prctl(PR_SET_MDWE, 1, 0, 0, 0): exit()
try: offcoder.encode([1, 0, 1], [[1, 3]] * 3)
except offcoder.OffcoderError as error: print(error)
else: print("it ran")"""
    if not (shown := python(script)):
        pytest.skip("this kernel has no such rule")
    assert b"may not make memory executable" in shown


def test_a_file_that_is_left_open_needs_a_new_kernel_at_exit(cold, tmp_path):
    script = f"""
import offcoder
file = offcoder.open({str(tmp_path / "a")!r}, "wb", model="order"); file.write(b"ab" * 999)
offcoder.encode([1], [1, 3])"""
    python(script)
    assert (tmp_path / "a").stat().st_size < 999


@pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="ARM's are in .ci/arm64"
)
def test_the_instructions_follow_from_the_name_of_the_cpu():
    script = """
from offcoder.kernels.compiler.dots import best_feature
from offcoder.kernels.target import current_target
names = ["generic", "x86-64-v2", "x86-64-v3", "x86-64-v4", "alderlake", "cascadelake", "znver4"]
targets = [current_target()._replace(cpu=name, features="") for name in names]
targets += [targets[0]._replace(features="+avx2"), targets[-1]._replace(features="-avx512vnni")]
print(*map(best_feature, targets))"""
    expected = b"None None avx2 avx2 avxvnni avx512vnni avx512vnni avx2 avx2"
    assert python(script).split() == expected.split()
