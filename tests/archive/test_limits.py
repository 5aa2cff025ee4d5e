"""Small archives that ask for much memory, output or work."""

import io

import pytest
from support import refused, run, text

import offcoder
from offcoder.archive import format as container
from offcoder.codecs.base import Method
from offcoder.errors import LimitError

READERS = {
    "decompress": offcoder.decompress,
    "read": lambda data, **limits: offcoder.open(io.BytesIO(data), **limits).read(),
    "text": lambda data, **limits: offcoder.open(io.BytesIO(data), "rt", **limits).read(),
    "lines": lambda data, **limits: offcoder.open(io.BytesIO(data), **limits).readlines(),
}


def forged(settings, length, payload=b"\1" * 9):
    frame = container.BlockHeader(settings, 0, length, len(payload), bytes(container.CHECK_BYTES))
    header, end = container.write_header(settings), container.write_end(length)
    return header + container.write_block_header(frame) + payload + end


SLOW = forged(Method("order:k=0", "bayes:class=dyadic,depth=12", "n1", "bits"), 128 << 20)


@pytest.fixture(scope="module")
def zeros():
    return offcoder.compress(bytes(1 << 20), 3) * 300


@pytest.mark.parametrize("reader", READERS)
def test_memory_limit_covers_what_is_returned(zeros, reader):
    with pytest.raises(LimitError, match="memory_limit"):
        READERS[reader](zeros, memory_limit=64 << 20)


def test_pieces_may_pass_the_memory_limit(zeros):
    with offcoder.open(io.BytesIO(zeros), memory_limit=64 << 20) as file:
        assert sum(map(len, iter(lambda: file.read(1 << 20), b""))) == 300 << 20


def test_a_decompressor_returns_no_more_than_the_memory_limit():
    archive = offcoder.compress(bytes(80 << 20), 3, block_size=1 << 20)
    with pytest.raises(LimitError, match="memory_limit"):
        offcoder.Decompressor(memory_limit=64 << 20).decompress(archive)
    assert offcoder.Decompressor(memory_limit=64 << 20).decompress(archive, 9) == bytes(9)


@pytest.mark.parametrize("reader", READERS)
def test_output_limit(reader):
    archive = offcoder.compress(b"a" * 600) * 2
    assert READERS[reader](archive, output_limit=1200)
    with pytest.raises(LimitError, match="output-limit"):
        READERS[reader](archive, output_limit=1199)


@pytest.mark.parametrize("reader", [*READERS.values(), offcoder.Decompressor().decompress])
def test_hours_of_work_are_refused(reader):
    with pytest.raises(LimitError, match="work-limit"):
        reader(SLOW)


def test_set_up_has_one_allowance(monkeypatch):
    archives = [forged(Method("order:k=0", "ristad", f"mix:horizon={n}"), 50) for n in (55, 54)]
    monkeypatch.setattr("offcoder.conversions.lattice.build", None)
    with pytest.raises(LimitError, match="work-limit"):
        offcoder.decompress(b"".join(archives) * 20)


def test_a_sound_archive_of_many_blocks_pays_for_its_set_up_once():
    options = {"estimator": "ristad", "conversion": "mix:horizon=40", "block_size": 100}
    archive = offcoder.compress(b"ab" * 5000, **options)
    assert offcoder.decompress(archive, work_limit=2) == b"ab" * 5000
    with pytest.raises(LimitError, match="work-limit"):
        offcoder.decompress(archive, work_limit=0)


def test_the_command(folder):
    assert "--work-limit" in refused("-d", input=SLOW)
    archive = offcoder.compress(text(5000))
    assert "--output-limit" in refused("-d", "--output-limit", "4k", input=archive)
    assert run("-d", "--output-limit", "5k", input=archive).stdout == text(5000)
    (folder / "a.ofc").write_bytes(forged(Method("mixing:recipe=1"), 256 << 20) * 100_000)
    assert "free" in refused("-d", "a.ofc") and [path.name for path in folder.iterdir()] == [
        "a.ofc"
    ]
