"""Checks inside a block."""

import io
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from support import python, text

import offcoder
from offcoder.archive.decoding import Decoding
from offcoder.archive.salvage import Salvage
from offcoder.codecs import parted
from offcoder.models.mixing.source import EngineSource
from offcoder.system.parallel import Job, Pipeline

KIB, MIB = 1 << 10, 1 << 20
DATA = text(2 * MIB + 5)
ENDS = [0, 64 * KIB, 256 * KIB, MIB, 2 * MIB, len(DATA)]


@pytest.fixture(scope="module")
def archive():
    return offcoder.compress(DATA, 3)


@pytest.fixture
def decoded(monkeypatch):
    """The sizes of the slices that the mixer has coded."""
    sizes, code = [], EngineSource.code
    monkeypatch.setattr(
        EngineSource, "code", lambda *call: sizes.append(len(call[2])) or code(*call)
    )
    return sizes


def stretches(archive, **options):
    blocks = Decoding(**options).read_file(io.BytesIO(archive))
    return iter(blocks.__next__, b"")


def flipped(archive, position):
    return archive[:position] + bytes([archive[position] ^ 4]) + archive[position + 1 :]


def salvaged(archive):
    faults = []
    return b"".join(Salvage(archive, Decoding(), faults.append).contents()), faults


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize("size", [256 * KIB, 256 * KIB + 1, MIB, MIB + 1])
def test_the_stretches(level, size):
    ends = [end for end in ENDS if end < size and (size > 256 * KIB or not end)] + [size]
    found = list(stretches(offcoder.compress(DATA[:size], level)))
    assert found == [DATA[start:stop] for start, stop in pairwise(ends)]


def test_a_check_takes_four_bytes():
    with_checks, without = (
        offcoder.compress(DATA, model=f"sorting:form=1,checks={n}") for n in (1, 0)
    )
    assert len(with_checks) - len(without) == 4 * 4
    with pytest.raises(ValueError, match="only the alphabet bytes"):
        offcoder.compress(DATA, model="mixing:checks=1", alphabet="seen")


def test_a_reader_decodes_only_as_far_as_it_must(archive, decoded):
    with offcoder.open(io.BytesIO(archive)) as file:
        assert DATA.startswith(file.readline()) and sum(decoded) == 64 * KIB
        for position in 300_000, 100_000, 5:
            file.seek(position)
            assert file.read(9) == DATA[position : position + 9] and sum(decoded) == MIB
    assert sum(decoded) == MIB


def test_a_reader_that_is_closed_stops_its_threads(archive, decoded):
    pieces = Decoding(threads=2).read_file(io.BytesIO(archive * 3))
    assert next(pieces) == DATA[: 64 * KIB]
    pieces.close()
    for thread in threading.enumerate():
        if thread.name.startswith("offcoder"):
            thread.join(5)
    assert sum(decoded) < 2 * len(DATA)


def test_python_does_not_wait_for_a_reader_that_was_left_open():
    code = """if True:
        import itertools
        from offcoder.system.parallel import Job, Pipeline
        left_open = Pipeline(2).run([Job(itertools.repeat, (b"x",), is_gradual=True)] * 3)
        print(next(left_open))
    """
    assert python(code).strip() == b"b'x'"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("is_gradual", [True, False])
def test_a_forked_reader_goes_on_where_it_was(is_gradual):
    def count(parent):
        yield from [b"ab", b"cd"] if os.getpid() == parent else [b"a", b"bcd"]
        time.sleep(0.2)
        yield b"e"

    def whole(parent):
        return b"".join(count(parent))

    job = Job(count if is_gradual else whole, (os.getpid(),), is_gradual=is_gradual)
    pieces = Pipeline(2).run([job] * 2)
    first = next(pieces)
    if not (child := os.fork()):
        os._exit(first + b"".join(pieces) != b"abcde" * 2)
    assert first + b"".join(pieces) == b"abcde" * 2 and os.waitpid(child, 0)[1] == 0


def test_on_an_executor(archive):
    with ThreadPoolExecutor(2) as executor:
        assert offcoder.decompress(archive * 2, executor=executor) == DATA * 2


@pytest.mark.parametrize(("share", "kept"), [(0.01, 0), (0.08, 1), (0.3, 2), (0.8, 3)])
def test_damage_costs_from_its_stretch_to_the_end_of_its_block(archive, share, kept):
    damaged, given = flipped(archive, int(share * len(archive))), []
    with pytest.raises(offcoder.OffcoderError, match="checksum"):
        given.extend(stretches(damaged))
    assert b"".join(given) == (sound := DATA[: ENDS[kept]])
    contents, faults = salvaged(damaged + archive)
    assert contents == sound.ljust(len(DATA), b"\0") + DATA
    assert faults == [f"bytes {len(sound):,} to {len(DATA) - 1:,} are missing, and stand as zeros"]


@pytest.mark.parametrize("position", range(8, 40))
def test_no_wrong_byte_comes_after_damage_to_the_lengths_or_the_checks(position):
    damaged, given = flipped(offcoder.compress(DATA[:300_000], 1), position), []
    with pytest.raises(offcoder.OffcoderError):
        given.extend(stretches(damaged))
    assert DATA.startswith(b"".join(given))


def test_a_block_out_of_place_gives_nothing():
    whole = offcoder.compress(DATA[:600_000], 1, block_size=300_000)
    first = len(offcoder.compress(DATA[:300_000], 1)) - 4
    with pytest.raises(offcoder.OffcoderError, match="out of place"):
        next(stretches(whole[:8] + whole[first:]))


def test_a_cut_block_gives_its_sound_stretches_as_checked(archive):
    contents, faults = salvaged(archive[: len(archive) // 3])
    assert DATA.startswith(contents) and len(contents) > 600_000
    assert faults[0].startswith(f"bytes {256 * KIB:,} to") and "unchecked" in faults[0]


def test_parts_and_far_repeats_come_in_stretches(monkeypatch):
    monkeypatch.setattr(parted, "DEFAULT_BLOCK_SIZE", 200_000)
    data, model = DATA[:500_000] * 3 + DATA[-99:], "mixing:recipe=7,far=1,checks=1"
    found = list(stretches(offcoder.compress(data, model=model)))
    assert b"".join(found) == data and len(found) == 4


def test_a_block_that_comes_again_whole_is_given_once():
    """As when a transfer is resumed from too early."""
    archive = offcoder.compress(data := DATA[:1_200_000], 3, block_size=400_000)
    contents, faults = salvaged(archive[: len(archive) // 2] + archive[len(archive) // 4 :])
    assert contents == data and "stray bytes" in faults[0]
