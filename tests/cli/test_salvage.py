import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, refused, run, text

import offcoder
from offcoder.archive.decoding import Decoding
from offcoder.archive.salvage import Salvage

DATA, BLOCK = text(16_000), 2000


@pytest.fixture(scope="module")
def archive():
    return offcoder.compress(DATA, 3, block_size=BLOCK)


def salvaged(damaged):
    faults = []
    pieces = Salvage(bytes(damaged), Decoding(), faults.append).pieces()
    return b"".join(pieces), faults


def flipped(archive, bit):
    (copy := bytearray(archive))[bit // 8] ^= 1 << bit % 8
    return bytes(copy)


def test_a_flipped_bit_in_the_first_of_eight_blocks(archive, folder):
    (folder / "a.ofc").write_bytes(flipped(archive, 800))
    assert "bytes 0 to 1,999 are missing" in refused("decompress", "--salvage", "a.ofc")
    assert (folder / "a").read_bytes() == bytes(BLOCK) + DATA[BLOCK:]
    assert (folder / "a.ofc").exists()


def test_a_cut_archive_through_a_pipe():
    data = text(200_000)
    result = run("-d", "--salvage", input=offcoder.compress(data)[:-100], status=1)
    assert data.startswith(result.stdout) and len(result.stdout) > 0.99 * len(data)
    assert b"unchecked" in result.stderr and b"missing" in result.stderr


def test_a_sound_archive_is_no_failure(archive):
    result = run("-d", "--salvage", input=archive + bytes(99) + archive)
    assert (result.stdout, result.stderr) == (DATA * 2, b"")


@given(st.data())
def test_one_flipped_bit_costs_at_most_one_block(archive, data):
    bit = data.draw(st.integers(0, 160) | st.integers(0, 8 * len(archive) - 1))
    kept, faults = salvaged(flipped(archive, bit))
    wrong = [i for i in range(0, len(DATA), BLOCK) if kept[i : i + BLOCK] != DATA[i : i + BLOCK]]
    assert len(wrong) <= 1 and (faults or not wrong)


@pytest.mark.parametrize(
    "options",
    [{"level": level} for level in (3, 6)]
    + [{"model": "ctw"}, {"model": "backoff"}, {"alphabet": "bits"}, {"alphabet": "words"}],
    ids=str,
)
def test_what_a_cut_block_gives_is_right(options):
    archive = offcoder.compress(DATA, **options)
    for end in 3, 9, 60, len(archive) // 2, len(archive) - 20, len(archive) - 1:
        kept, faults = salvaged(archive[:end])
        assert DATA.startswith(kept) and faults
    assert kept == DATA


def test_a_lost_stretch_and_the_next_archive(archive):
    kept, faults = salvaged(
        archive[:1500] + noise(40) + archive[3500:] + offcoder.compress(b"next")
    )
    assert len(kept) == len(DATA) + 4 and kept.endswith(DATA[-3 * BLOCK :] + b"next")
    assert kept.startswith(DATA[:BLOCK]) and len(faults) == 1
