import binascii
import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, refused, run, text

import offcoder
from offcoder.archive.decoding import Decoding
from offcoder.archive.framing import Draft, State
from offcoder.archive.salvage import Salvage
from offcoder.archive.searching import Search
from offcoder.codecs.base import Method

DATA, BLOCK = text(16_000), 2000


@pytest.fixture(scope="module")
def archive():
    return offcoder.compress(DATA, 3, block_size=BLOCK)


def salvaged(damaged):
    faults = []
    pieces = Salvage(bytes(damaged), Decoding(), faults.append).contents()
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


@pytest.fixture(scope="module")
def tar():
    """Of archives, so that its blocks are stored as they are."""
    with tarfile.open(fileobj=(made := io.BytesIO()), mode="w") as packed:
        for seed in range(30):
            member = tarfile.TarInfo(f"{seed}.ofc")
            member.size = len(inner := offcoder.compress(text(9000, seed), 3))
            packed.addfile(member, io.BytesIO(inner))
    return made.getvalue()


def stored(data, size):
    draft = Draft(State(), Method("mixing:recipe=2"))
    for start in range(0, len(data), size):
        draft.add_block(data[start : start + size], b"")
    draft.end_archive()
    return draft.data


@pytest.mark.parametrize("following", [b"", b"next"])
@pytest.mark.parametrize("block", [0, 2, -1])
@pytest.mark.parametrize(
    ("start", "size"), [(0, 1), (2, 1), (5, 1), (3000, 1), (0, 512), (-200, 512)]
)
def test_archives_in_a_damaged_block_are_not_taken_for_its_contents(
    tar, following, block, start, size
):
    data, outer = tar[:100_000], bytearray(stored(tar[:100_000], 20_000))
    start = max(8 + block % 5 * 20_010 + start, 0)
    outer[start : start + size] = bytes(size) if size > 1 else bytes([outer[start] ^ 0x10])
    kept, faults = salvaged(outer + (offcoder.compress(following) if following else b""))
    assert faults and kept.endswith(following)
    kept = kept.removesuffix(following).ljust(len(data), b"\0")
    blocks = [(kept[i : i + 20_000], data[i : i + 20_000]) for i in range(0, len(kept), 20_000)]
    lost = [ours for ours, right in blocks if ours != right]
    assert len(lost) <= 1 + (size > 1) and not b"".join(lost).strip(b"\0")


@pytest.mark.parametrize("level", [1, 3, 6, 9])
def test_the_first_sector_is_zeroed(level):
    data = text(30_000)
    kept, faults = salvaged(bytes(512) + offcoder.compress(data, level, block_size=5000)[512:])
    assert kept == bytes(5000) + data[5000:] and len(faults) == 1


@pytest.mark.parametrize("filler", [noise(4096), b"ba", b"\1\1\2\1", b"\x89OFC", b"\0\1\0"])
def test_damage_is_scanned_with_few_closer_looks(archive, monkeypatch, filler):
    looks, items = [], Search.items
    monkeypatch.setattr(
        Search, "items", lambda *given: (looks.append(0) or i for i in items(*given))
    )
    counts = []
    for size in 100_000, 400_000:
        kept, _ = salvaged(archive[:1500] + (filler * size)[:size] + offcoder.compress(b"next"))
        assert kept.startswith(DATA[:BLOCK]) and kept.endswith(b"next")
        counts.append(len(looks))
        looks.clear()
    assert counts[1] <= 4.5 * counts[0] + 100


@pytest.mark.parametrize("named", [b"\x01\x1e", b"\x02\x0d"], ids=["method", "version"])
def test_an_archive_of_a_later_release_is_not_taken_for_damage(archive, named):
    header = archive[:4] + named
    later = header + binascii.crc_hqx(header, 0xFFFF).to_bytes(2) + archive[8:]
    contents, (fault,) = salvaged(archive + later + archive)
    assert contents == DATA * 2 and "needs a newer offcoder" in fault
