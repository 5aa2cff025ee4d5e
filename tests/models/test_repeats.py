import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, run, text

import offcoder
from offcoder import varint
from offcoder.codecs.repeats import Repeats

PIECES = [noise(40), noise(700), noise(3000, 1), bytes(300), b"ab" * 999, text(900)]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=9), st.floats(0, 1))
def test_any_start_of_the_rest_gives_a_start_of_the_data(pieces, share):
    data = np.frombuffer(whole := b"".join(pieces), np.uint8)
    rest = (repeats := Repeats.of(data)).rest_of(data, 0, repeats.rest_length).tobytes()
    stored = Repeats.read(varint.Cursor(repeats.tobytes()).read, len(data))
    pieces = [rest[start : start + 97] for start in range(0, len(rest), 97)]
    for cut in {int(share * len(rest)), *(n for n in (40, 700, 3000) if n < len(rest))}:
        assert repeats.rest_of(data, cut, len(rest)).tobytes() == rest[cut:]
    assert b"".join(stored.restored_to(pieces)) == whole and len(rest) == stored.rest_length
    start = b"".join(stored.restored_to([rest[: int(share * len(rest))]]))
    assert whole.startswith(start) and len(start) >= int(share * len(rest))
    assert rest.count(PIECES[2][99:-99]) <= 1


@pytest.mark.parametrize("repeat", [(9, 300, 10), (9, 300, 0), (9, 992, 1), (1001, 0, 1)])
def test_a_repeat_must_lie_in_its_block(repeat):
    stored = Repeats(np.array([repeat]).T, 1000).tobytes()
    with pytest.raises(offcoder.OffcoderError, match="repeats"):
        Repeats.read(varint.Cursor(stored).read, 1000)


@pytest.mark.parametrize("level", [8, 9])
def test_a_repeat_64_mib_back_is_found(level):
    data = noise(64 << 20) + noise(64 << 20)[: 9 << 20]
    archive = offcoder.compress(data, level)
    checks = 4 * (2 + (len(data) >> 20))
    assert len(archive) < (64 << 20) + 99 + checks and offcoder.decompress(archive) == data


def test_a_cut_archive_gives_its_whole_parts():
    data = noise(3 << 20) + text(1_000_000) * 2 + noise(2 << 20, 1)
    salvaged = run("decompress", "--salvage", input=offcoder.compress(data, 1)[:-99], status=1)
    assert len(salvaged.stdout) > 3_000_000 and data.startswith(salvaged.stdout)
