import fsspec
import numcodecs
import numpy as np
import pandas as pd
import pytest
import zarr
from support import python

import offcoder
import offcoder.adapters.fsspec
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
