import mmap
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import numcodecs
import numpy as np
import pandas as pd
import pytest
import smart_open
import zarr
from support import ROOT, needs_posix, python, run

import offcoder
import offcoder.adapters.fsspec
from offcoder.adapters.numcodecs import Offcoder
from offcoder.adapters.zarr import OffcoderCodec

NUMBERS = np.arange(6000).reshape(60, 100) % 17


def test_numcodecs():
    codec = numcodecs.get_codec({"id": "offcoder", "level": 1})
    encoded = codec.encode(NUMBERS)
    assert codec.get_config() == {"id": "offcoder", "level": 1} and len(encoded) < 999
    assert np.array_equal(codec.decode(encoded, np.empty_like(NUMBERS)), NUMBERS)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_reads_back_in_a_fresh_process(tmp_path, version):
    codec = OffcoderCodec(1) if version == 3 else numcodecs.get_codec({"id": "offcoder"})
    zarr.create_array(
        tmp_path, data=NUMBERS, chunks=(25, 100), compressors=codec, zarr_format=version
    )
    assert any(path.is_file() and path.read_bytes()[1:4] == b"OFC" for path in tmp_path.rglob("*"))
    assert (
        python(f"import zarr; print(zarr.open({str(tmp_path)!r})[:].tolist())").strip()
        == str(NUMBERS.tolist()).encode()
    )


def test_pandas_through_fsspec_and_open(tmp_path):
    frame, path = (
        pd.DataFrame({"word": ["één", "twee"] * 99, "n": range(198)}),
        tmp_path / "a.csv.ofc",
    )
    with fsspec.open(path, "wt", compression="infer", encoding="utf-8") as file:
        frame.to_csv(file, index=False)
    with offcoder.open(path) as file:
        assert pd.read_csv(file).equals(frame)
    with offcoder.open(path, "wb") as file:
        frame.to_csv(file, index=False)
    with fsspec.open(path, compression="offcoder") as file:
        assert pd.read_csv(file).equals(frame)


OPENERS = {
    "open": offcoder.open,
    "fsspec": lambda path, mode: fsspec.filesystem("file").open(path, mode, compression="infer"),
}


@pytest.mark.parametrize("opener", OPENERS)
def test_numpy_saves_and_loads(tmp_path, opener):
    numbers, path = np.random.default_rng(0).random(1000), str(tmp_path / "a.ofc")
    with OPENERS[opener](path, "wb") as writer:
        np.save(writer, numbers)
    assert offcoder.decompress(Path(path).read_bytes()).endswith(numbers.tobytes())
    with OPENERS[opener](path, "rb") as reader:
        assert np.array_equal(np.load(reader), numbers)


@pytest.mark.parametrize(
    ("mode", "use"),
    [
        ("rb", np.fromfile),
        ("rt", lambda file: mmap.mmap(file.fileno(), 0)),
        ("rb", lambda file: subprocess.run(["cat"], stdin=file)),
        ("ab", NUMBERS.tofile),
        ("at", lambda file: subprocess.run(["echo"], stdout=file)),
    ],
)
def test_no_library_reaches_the_compressed_bytes(tmp_path, mode, use):
    (path := tmp_path / "a").write_bytes(offcoder.compress(NUMBERS))
    with offcoder.open(path, mode) as file, pytest.raises(OSError):
        use(file)
    assert offcoder.decompress(path.read_bytes()) == NUMBERS.tobytes()


@pytest.mark.parametrize("version", [2, 3])
def test_a_chunk_larger_than_its_array_is_refused(tmp_path, version):
    codec = OffcoderCodec(np.int64(1)) if version == 3 else Offcoder(np.int64(1))
    array = zarr.create_array(
        tmp_path, data=np.ones(10, "u1"), compressors=codec, zarr_format=version
    )
    (chunk,) = (path for path in tmp_path.rglob("0") if path.is_file())
    chunk.write_bytes(offcoder.compress(bytes(1 << 24)) * 1000)
    with pytest.raises(offcoder.OffcoderError, match="limit"):
        array[:]


def test_a_dask_bag_on_worker_processes(tmp_path):
    (tmp_path / "a.ofc").write_bytes(offcoder.compress(b"one\ntwo\n"))
    script = f"""
import dask.bag, offcoder.adapters.fsspec
print(dask.bag.read_text({str(tmp_path / "a.ofc")!r}).compute(scheduler="processes"))"""
    assert python(script).strip() == rb"['one\n', 'two\n']"


def recipe(first_line):
    """A block of the page on logs."""
    return re.search(
        rf"^({re.escape(first_line)}.*?)^```", (ROOT / "docs/search.md").read_text(), re.M | re.S
    )[1]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@needs("logrotate")
def test_logrotate(folder, on_the_path):
    config = recipe("/var/log/app").replace("/var/log/app", str(folder))
    Path("config").write_text(config.replace("/usr/local/bin/offcoder", shutil.which("offcoder")))
    for line in "first\n", "second\n":
        Path("app.log").write_text(line)
        subprocess.run(["logrotate", "--force", "--state", "state", "config"], check=True)
    assert run("cat", "app.log.2.ofc", "app.log.1.ofc").stdout == b"first\nsecond\n"
    assert Path("app.log.1.ofc").read_bytes().startswith(b"\x89OFC")


@needs("rg")
def test_ripgrep(folder, on_the_path):
    Path("ofcat").write_text(recipe("#!/bin/sh"))
    Path("ofcat").chmod(0o700)
    Path("logs").mkdir()
    Path("logs/a.ofc").write_bytes(offcoder.compress(b"other\n" * 99 + b"a PATTERN\n"))
    assert subprocess.check_output(recipe("rg --pre"), shell=True) == b"logs/a.ofc:a PATTERN\n"


def test_smart_open_writes(folder):
    smart_open.register_compressor(".ofc", offcoder.open)
    with smart_open.open("a.ofc", "w", encoding="utf-8") as file:
        file.write("one\n" * 99)
    assert offcoder.decompress(Path("a.ofc").read_bytes()) == b"one\n" * 99


@needs_posix
def test_pandas_and_tar_do_not_know_the_suffix(source):
    pd.DataFrame({"n": [1]}).to_csv("a.csv.ofc", index=False)
    subprocess.run(["tar", "-acf", "a.tar.ofc", source.name], check=True)
    assert Path("a.csv.ofc").read_text() == "n\n1\n"
    assert source.read_bytes() in Path("a.tar.ofc").read_bytes()
    run("-f", "a.csv.ofc", "a.tar.ofc")
    with pytest.raises(UnicodeDecodeError):
        pd.read_csv("a.csv.ofc.ofc")
    assert subprocess.run(["tar", "-taf", "a.tar.ofc.ofc"], capture_output=True).returncode
