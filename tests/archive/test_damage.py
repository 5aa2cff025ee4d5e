import ast
import binascii
import io
import sys

import fuzz
import pytest
from support import python, text

import offcoder
from offcoder import OffcoderError
from offcoder.archive import format as container
from offcoder.archive.format import BlockHeader, Method


def with_crc(header):
    return header + binascii.crc_hqx(header, 0xFFFF).to_bytes(2)


def test_mutations_give_an_error_or_the_right_bytes(forget_users_estimators):
    assert fuzz.mutations(300, seed=2)["DamagedError"] > 100


@pytest.mark.long
def test_fuzzing_with_bounds_checked():
    code = "import fuzz; print([dict(fuzz.every_cut_and_flip()), dict(fuzz.mutations(2500))])"
    flips, mutations = ast.literal_eval(python(code, NUMBA_BOUNDSCHECK="1").decode())
    assert flips["DamagedError"] > 3000 and mutations["DamagedError"] > 1000
    jobs = "fuzz.mutations(10_000, seed=1), fuzz.damaged_parts(300), fuzz.damaged_lines(10_000)"
    jobs += ", fuzz.long_mutations(400), fuzz.forged_models(1000)"
    printed = python(f"import fuzz; print(list(map(dict, [{jobs}])))", NUMBA_BOUNDSCHECK="1")
    assert all(outcomes["DamagedError"] > 100 for outcomes in ast.literal_eval(printed.decode()))


@pytest.mark.parametrize("order", [[0, 2], [0, 1], [1, 2], [0, 1, 1, 2], [1, 0, 2], []])
def test_a_block_lost_repeated_or_moved(order):
    (settings, _), *blocks = fuzz.parts(offcoder.compress(text(500) * 3, block_size=500))
    body = b"".join(container.write_block_header(blocks[i][0]) + blocks[i][1] for i in order)
    with pytest.raises(OffcoderError, match="damaged"):
        offcoder.decompress(container.write_header(settings) + body + container.write_end(1500))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: b"", "empty"),
        (lambda a: b"\x1f\x8b" + a, "not an offcoder archive"),
        (lambda a: a + b"\0\1", "after the end"),
        (lambda a: a[:-1], "cut short"),
        (lambda a: a[:4] + b"\2" + a[5:], "newer offcoder"),
        (lambda a: with_crc(a[:5] + b"\x77") + a[8:], "newer offcoder"),
        (lambda a: container.write_header(Method("mixing:recipe=77")) + a[8:], "newer offcoder"),
    ],
)
def test_each_fault_is_named(change, message):
    with pytest.raises(OffcoderError, match=message):
        offcoder.decompress(change(offcoder.compress(text(500))))


def forged(settings, length):
    frame = container.write_block_header(BlockHeader(settings, 0, length, 9, bytes(6)))
    return container.write_header(settings) + frame + bytes(9) + container.write_end(length)


def test_huge_requests_are_refused():
    with pytest.raises(OffcoderError, match="lengths are impossible"):
        offcoder.decompress(forged(Method("order:k=0"), 1 << 40))
    with pytest.raises(OffcoderError, match="horizon 99999 is too large"):
        offcoder.decompress(forged(Method("order:k=0", "ristad", "mix:horizon=99999"), 99))
    for settings, length in [
        (Method("mixing:recipe=4"), 16 << 20),
        (Method("order:k=0", "ristad", "mix:horizon=55"), 99),
    ]:
        with pytest.raises(OffcoderError, match="memory_limit"):
            offcoder.decompress(forged(settings, length), memory_limit=64 << 20)
    with pytest.raises(OffcoderError, match="memory_limit"):
        offcoder.decompress(
            offcoder.compress(text(200_000), model="backoff:k=8"), memory_limit=2 << 20
        )


def test_an_archive_causes_no_import():
    settings = Method("order:k=0", "antigravity", needs_user_code=True)
    with pytest.raises(OffcoderError, match="needs the user's estimator 'antigravity'"):
        offcoder.decompress(forged(settings, 99))
    assert "antigravity" not in sys.modules


def test_the_blocks_before_a_cut_are_delivered_and_the_error_persists():
    archive = offcoder.compress(text(3000), block_size=1000)
    with offcoder.open(io.BytesIO(archive[:-20])) as file:
        assert file.read(2000) == text(3000)[:2000]
        for _ in range(2):
            with pytest.raises(EOFError):
                file.read()
