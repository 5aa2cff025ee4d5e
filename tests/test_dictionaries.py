import copy
import gc
import io
import json
import multiprocessing
import random
import weakref
import zlib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import fuzz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import is_private, noise, refused, rows, run, text

import offcoder
from offcoder.models.mixing.priming import LONGEST_RECORD
from offcoder.trained import dictionary_file as stored
from offcoder.trained import dictionary_training as training


def records(count, seed=0):
    draw, words = random.Random(seed), text(3000).decode().split()
    return [
        json.dumps(
            {"id": draw.randrange(10**6), "tags": draw.sample(words, 3), "ok": True}
        ).encode()
        for _ in range(count)
    ]


SAMPLES, OTHERS = records(1500), records(200, seed=1)


@pytest.fixture(scope="module")
def dictionary():
    return offcoder.train(iter(SAMPLES))


@pytest.fixture(scope="module")
def other():
    return offcoder.train(SAMPLES[:99])


@pytest.mark.parametrize("level", [6, 7, 9])
def test_records_pack_small_and_in_any_order(level, tmp_path):
    (trained := offcoder.train(SAMPLES, level)).save(tmp_path / "a.ofd")
    packed, loaded = list(map(trained.pack, OTHERS)), offcoder.Dictionary.load(tmp_path / "a.ofd")
    assert list(map(loaded.pack, reversed(OTHERS))) == packed[::-1]
    assert list(map(loaded.unpack, reversed(packed))) == OTHERS[::-1]
    rate, held = sum(map(len, packed)) / sum(map(len, OTHERS)), trained.held_out
    assert rate < 0.2 and held.packed_bytes / held.bytes == pytest.approx(rate, rel=0.1)


@given(st.lists(st.sampled_from([*OTHERS[:3], b"\n", b"\0"]) | st.binary(max_size=9)).map(b"".join))
def test_any_record(dictionary, record):
    packed = dictionary.pack(record)
    assert dictionary.unpack(memoryview(packed)) == record and len(packed) <= len(record) + 3
    assert (
        offcoder.decompress(offcoder.compress(record, dictionary=dictionary), dictionary=dictionary)
        == record
    )


@pytest.mark.parametrize("size", [LONGEST_RECORD, LONGEST_RECORD + 1])
@pytest.mark.parametrize("make", [text, noise, bytes, lambda size: b"\n" * size])
def test_long_records_leave_no_trace(dictionary, size, make):
    before, record = dictionary.pack(OTHERS[0]), make(size)
    assert (
        dictionary.unpack(packed := dictionary.pack(record)) == record and len(packed) <= size + 3
    )
    assert dictionary.pack(OTHERS[0]) == before


def test_threads_and_processes(dictionary):
    expected, data = list(map(dictionary.pack, OTHERS)), b"\n".join(OTHERS)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(dictionary.pack, OTHERS * 5)) == expected * 5
    options = {"dictionary": copy.deepcopy(dictionary), "block_size": 5000}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        archive = offcoder.compress(data, executor=processes, **options)
        assert archive == offcoder.compress(data, **options)
        assert offcoder.decompress(archive, dictionary=dictionary, executor=processes) == data


def test_the_wrong_dictionary_or_none(dictionary, other):
    with pytest.raises(offcoder.OffcoderError, match="another dictionary"):
        other.unpack(dictionary.pack(OTHERS[0]))
    archive = offcoder.compress(OTHERS[0], dictionary=dictionary)
    for given_one, remedy in (None, "give it with -D"), (other, f"this one is {other.id}"):
        with pytest.raises(offcoder.OffcoderError, match=f"dictionary {dictionary.id}: {remedy}"):
            offcoder.decompress(archive, dictionary=given_one)
    with pytest.raises(TypeError, match=r"Dictionary\.load"):
        offcoder.compress(b"", dictionary="a.ofd")


def test_a_damaged_record(dictionary):
    assert fuzz.damaged_records(dictionary, OTHERS * 10)["DamagedError"]


def test_a_damaged_or_forged_dictionary(other):
    draw, sound = random.Random(0), bytes(other)
    for damaged in b"", sound[:-1], sound + b"x", *(fuzz.scrambled(draw, sound) for _ in range(99)):
        if damaged != sound:
            with pytest.raises(offcoder.OffcoderError, match=r"dictionary"):
                offcoder.Dictionary(damaged)
    with pytest.raises(offcoder.OffcoderError, match="damaged"):
        offcoder.Dictionary(sound[: stored.HEAD_BYTES] + zlib.compress(bytes(99 << 20), 1))
    assert {"refused", "works"} == set(fuzz.forged_dictionaries(sound, 60))


def test_files_and_incremental_classes(dictionary):
    with offcoder.open(target := io.BytesIO(), "wb", dictionary=dictionary) as file:
        for record in OTHERS:
            file.write(record + b"\n")
            file.flush()
    assert len(archive := target.getvalue()) < 0.3 * sum(map(len, OTHERS))
    assert offcoder.Decompressor(dictionary=dictionary).decompress(archive).splitlines() == OTHERS


@pytest.mark.parametrize("old", [text(1_500_000), noise(300_000)], ids=["text", "noise"])
def test_an_old_version_of_a_file(old):
    new, dictionary = old[:9000] + b"an edit" + old[9900:] + b"more", offcoder.train([old])
    archive = offcoder.compress(new, dictionary=dictionary)
    assert offcoder.decompress(archive, dictionary=dictionary) == new
    assert len(archive) < len(offcoder.compress(new)) / 100


def test_training_keeps_a_bounded_sample_of_all(monkeypatch):
    monkeypatch.setattr(training, "DRAWN_BYTES", 9000)
    monkeypatch.setattr(training, "KEPT_BYTES", 4000)
    kept = offcoder.train(b"%d" % number for number in range(100_000)).model.text
    assert 3900 < len(kept) <= 4000
    assert np.histogram(list(map(int, kept.split())), 4, (0, 100_000))[0].min() > 120


@pytest.mark.parametrize("samples", [[], [b""], b"one sample", "text", [""]])
def test_samples_that_are_none(samples):
    with pytest.raises(ValueError):
        offcoder.train(samples)


def test_the_commands(folder):
    (lines := folder / "lines").write_bytes(b"\r\n".join(SAMPLES))
    lines.chmod(0o600)
    (record := folder / "record").write_bytes(OTHERS[0])
    assert b"75 samples" in run("train", "--lines", lines, "-o", "a.ofd").stdout
    assert Path("a.ofd").read_bytes() == bytes(dictionary := offcoder.train(SAMPLES))
    assert is_private("a.ofd")
    assert "exists" in refused("train", record, "-o", "a.ofd")
    run("compress", "-D", "a.ofd", "--rm", record)
    assert rows("info", "record.ofc")[0]["dictionary"] == dictionary.id
    assert "-D" in refused("test", "record.ofc")
    run("-d", "-D", "a.ofd", "record.ofc")
    assert record.read_bytes() == OTHERS[0]
    assert "not an offcoder dictionary" in refused("-c", "-D", record, record)
    for options in ["--rm", "a.ofd"], ["-fo", "a.ofd", record]:
        assert "dictionary would be lost" in refused("-D", "a.ofd", *options)
    plain, primed = rows("bench", record, "-6", "-D", "a.ofd", "--no-peers")[:2]
    assert primed["compressed_bytes"] < plain["compressed_bytes"] / 2


def test_a_file_takes_one_dictionary(dictionary, other, folder):
    for given_one in None, dictionary, None, dictionary:
        with offcoder.open("a.ofc", "ab", dictionary=given_one) as file:
            file.write(OTHERS[0])
    with pytest.raises(offcoder.OffcoderError, match=f"needs the dictionary {dictionary.id}"):
        offcoder.open("a.ofc", "ab", dictionary=other)
    assert run("-dc", "--salvage", "a.ofc", status=1).stdout == OTHERS[0] * 2


def test_saving_replaces_no_other_dictionary(tmp_path):
    first, second = (offcoder.train([sample] * 9) for sample in (b"one", b"two"))
    for _ in range(2):
        first.save(path := tmp_path / "a.ofd")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        second.save(path)
    assert offcoder.Dictionary.load(path).id == first.id and list(tmp_path.iterdir()) == [path]
    assert is_private(path)
    second.save(path, overwrite=True)
    assert offcoder.Dictionary.load(path).id == second.id


def test_the_tables_are_freed_without_the_collector():
    stored = bytes(offcoder.train([b"one"] * 9))
    gc.disable()
    try:
        dropped = offcoder.Dictionary(stored)
        offcoder.compress(dropped.pack(b"one"), dictionary=dropped)
        table = weakref.ref(dropped.model.pool.idle[0].engine.mixer.table)
        del dropped
        assert table() is None
    finally:
        gc.enable()


def test_a_str_is_named():
    with pytest.raises(TypeError, match="encode it first"):
        offcoder.train([b"one"]).pack("text")
