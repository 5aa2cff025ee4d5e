"""The head of seen tokens, the levels with a network, and when they do without it."""

from functools import partial
from pathlib import Path

import pytest
from golden import lm_cases, networks
from golden.inputs import contents
from golden.lm_cases import by_network
from lm_support import from_the_hub
from support import refused, rows, run, text

import offcoder
from offcoder.codecs.lm.source import LmSource
from offcoder.codecs.resolving import resolve
from offcoder.errors import MemoryLimitError
from offcoder.system import parallel

DATA = text(9000)


def tiny(keys="", family="neox"):
    return f"lm:path={networks.tiny(family)},window=64,seen=1{keys}"


def test_the_head_learns():
    learning, fixed = (
        offcoder.measure(DATA, model=tiny(",n=1").replace("seen=1", f"seen={n}")) for n in (1, 0)
    )
    assert learning.coded_bits == pytest.approx(learning.online_bits, abs=3)
    assert learning.online_bits < fixed.online_bits


@pytest.mark.parametrize("family", ["neox", "llama", "qwen3"])
def test_the_bytes_depend_on_no_thread(monkeypatch, family):
    """In the last two, attention is wider than the state."""

    def archive(threads):
        monkeypatch.setattr(parallel, "threads_for_one_job", lambda: threads)
        return by_network(text(14_000) + bytes(range(256)), tiny(family=family))

    assert archive(1) == archive(2) == archive(3)


def test_damage_and_cuts(folder):
    archive, path = by_network(DATA[:2000] * 2, tiny(",streams=1")), networks.tiny("neox")
    for place in range(len(archive) - 900, len(archive) - 9, 99):
        with pytest.raises(offcoder.OffcoderError, match="damaged"):
            damaged = archive[:place] + bytes([archive[place] ^ 8]) + archive[place + 1 :]
            offcoder.decompress(damaged, model_path=path)
    kept = run("-d", "--salvage", "--model-path", path, input=archive[:800], status=1).stdout
    assert len(kept) > 200 and DATA.startswith(kept)


def test_a_hopeless_block_meets_the_network_only_in_a_sample(monkeypatch):
    sizes, encode = [], LmSource.encode
    monkeypatch.setattr(
        LmSource, "encode", lambda *call: sizes.append(len(call[2].tokens)) or encode(*call)
    )
    archive = offcoder.compress(data := contents("long-log")[:200_000], model=tiny(",rival=9"))
    assert offcoder.decompress(archive) == data and 0 < sum(sizes) < len(data) / 30
    header = len(offcoder.compress(b"", model=tiny(",rival=9"))) - len(offcoder.compress(b""))
    assert len(archive) - header == len(offcoder.compress(data, 9)) + 1


@pytest.mark.parametrize("name", ["some-babble", "long-log", "noise"])
def test_the_winner_does_not_depend_on_which_ends_first(name):
    data, model = contents(name)[:40_000], tiny(",rival=9")
    archives = {offcoder.compress(data, model=model, threads=threads) for threads in (1, 2)}
    assert list(map(partial(offcoder.decompress, model_path=networks.tiny("neox")), archives)) == [
        data
    ]


def test_level_11_is_lm_with_level_9_beside_it():
    assert resolve(11).method == resolve(model="lm:rival=9").method
    assert offcoder.compress(b"", 11)[5] == 21 and offcoder.compress(b"", model="lm")[5] == 5
    for options in {"level": 12}, {"level": 10, "model": "mixing"}, {"model": "lm:rival=8"}:
        with pytest.raises(ValueError):
            offcoder.compress(DATA, **options)
    with pytest.raises(ValueError, match="1 to 9"):
        offcoder.train([DATA], 10)


@pytest.mark.parametrize("model", ["mixing", "sorting", "ctw", "ngram", "mixing:level=9", "tiny"])
def test_the_memory_limit_holds_when_compressing(model):
    with pytest.raises(offcoder.OffcoderError, match="memory_limit"):
        offcoder.compress(
            text(99_000), model=tiny() if model == "tiny" else model, memory_limit=400_000
        )
    assert offcoder.compress(DATA, 9, memory_limit=1 << 30) == offcoder.compress(DATA, 9)


@pytest.mark.parametrize("level", [1, 6, 9])
@pytest.mark.parametrize("limit", [1 << 12, 1 << 20, 1 << 24, 1 << 26])
def test_a_short_archive_opens_under_the_limit_that_it_was_made_with(level, limit):
    try:
        archive = offcoder.compress(DATA[:2000], level, memory_limit=limit)
    except MemoryLimitError:
        assert limit < 1 << 26
    else:
        assert offcoder.decompress(archive, memory_limit=limit) == DATA[:2000]


def test_the_memory_limit_of_the_command(source):
    for command in [], ["compress"]:
        assert "--memory-limit" in refused(*command, "-9", "-M", "1M", source)
    run("--rm", "-M", "1G", source)


def test_the_real_network(source):
    from_the_hub("EleutherAI/pythia-14m")
    lm_cases.check_level_10()
    source.write_bytes(data := lm_cases.REAL[1])
    run("-10", "--rm", source, env={"HF_HUB_OFFLINE": "1"})
    assert rows("info", "notes.txt.ofc")[0]["model"] == "lm:level=10"
    assert len(archive := Path("notes.txt.ofc").read_bytes()) < 0.8 * len(
        offcoder.compress(data, 9)
    )
    assert offcoder.decompress(archive) == data
    assert offcoder.compress(data, model="lm:level=10") == archive
