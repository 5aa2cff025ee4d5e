import array
import gc
import io
import lzma
import multiprocessing
import re
import tarfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, text

import offcoder
from offcoder.archive import blocks
from offcoder.archive import format as container
from offcoder.codecs.base import Method
from offcoder.codecs.probe import looks_random
from offcoder.coder.stream import Stream
from offcoder.system import parallel, resources
from offcoder.varint import Cursor

DATA = text(10_000)
PROSE = "Zażółć gęślą jaźń. 素早い狐。 Быстрая лиса!\nnaïve café, 42\n" * 60
SAVED = {
    "utf-16": PROSE.encode("utf-16"),
    "utf-8 with a mark": PROSE.encode("utf-8-sig"),
    "latin-1": PROSE.encode("latin-1", "replace"),
    "crlf": PROSE.replace("\n", "\r\n").encode(),
    "cr": PROSE.replace("\n", "\r").encode(),
    "invalid": b"\xff\xc3 \0\0a\n\x80" * 99,
    "one gap": b" " * 999,
    "one word": b"a" * 999,
    "one byte": b"\0",
    "empty": b"",
}


@pytest.fixture(scope="module")
def archive():
    return offcoder.compress(DATA, 1, block_size=1000)


@pytest.mark.parametrize("alphabet", ["bytes", "bits", "seen", "words", "chars", "tokens"])
@pytest.mark.parametrize("kind", SAVED)
def test_text_as_people_save_it(kind, alphabet):
    data = SAVED[kind]
    models = ["order:k=2", "ngram"] + ["backoff", "ctw:depth=2", "mixing"] * (
        alphabet in ("bytes", "bits", "seen")
    )
    for model in models:
        packed = offcoder.compress(data, model=model, estimator="ristad", alphabet=alphabet)
        assert offcoder.decompress(packed) == data and len(packed) < max(len(data), 80)


def test_a_ten_megabyte_word():
    data = b"ab" * 5_000_000 + b" x"
    packed = offcoder.compress(data, alphabet="words")
    assert offcoder.decompress(packed) == data and len(packed) < 2000


@given(st.lists(st.sampled_from([b"a", b"B7", b"\xe9", b" ", b"\n", b"\0", b"_"])).map(b"".join))
def test_words_are_the_runs_of_letters_and_between(data):
    tokens = re.findall(rb"[a-zA-Z0-9\x80-\xff]+|[^a-zA-Z0-9\x80-\xff]+", data * 30)
    result = offcoder.measure(data * 30, alphabet="words")
    assert (result.symbols, result.alphabet_size) == (len(tokens), len(set(tokens)) or 1)
    assert offcoder.decompress(offcoder.compress(data * 30, alphabet="words")) == data * 30


@pytest.mark.parametrize("size", [0, 1, 999, 1000, 1001, 2000])
def test_around_a_block(size):
    assert offcoder.decompress(offcoder.compress(DATA[:size], block_size=1000)) == DATA[:size]


@pytest.mark.parametrize("level", range(1, 10))
def test_overhead(level):
    for size in 0, 1, 3000:
        assert len(offcoder.compress(noise(size), level)) <= size + 24
    assert (
        len(offcoder.compress(noise(400_000), level, block_size=100_000)) <= 400_000 + 24 + 4 * 16
    )
    model = f"{'sorting' if level < 3 else 'mixing'}:level={level}"
    coded = offcoder.measure(text(99_000), model=model).coded_bits
    part_frame = 4 if level < 3 else 0  # no repeats, and the size of the one part
    assert len(offcoder.compress(text(99_000), level)) <= -(-coded // 8) + 24 + part_frame


def test_the_probe_passes_only_what_cannot_be_compressed():
    assert looks_random(noise(200_000)) and looks_random(lzma.compress(text(400_000)))
    assert not looks_random(noise(100_000) * 2)
    assert not looks_random(bytes(range(256)) * 500)
    assert not looks_random(noise(200_000) + text(20_000))


def test_lengths_above_4_gib():
    end = container.write_end(5 << 30)
    assert container.read_item(Cursor(end), container.Place(Method("order"), 5 << 30))[1].may_end
    assert container.block_check(b"x", 1 << 30) != container.block_check(b"x", 5 << 30)


def test_the_bytes_do_not_depend_on_who_does_the_work(archive):
    processes = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with ThreadPoolExecutor(3) as threads, processes:
        for workers in (
            {"threads": 1},
            {"threads": 2},
            {"executor": threads},
            {"executor": processes},
        ):
            assert offcoder.compress(DATA, 1, block_size=1000, **workers) == archive
            assert offcoder.decompress(archive, **workers) == DATA
        assert offcoder.compare(DATA, "kt", executor=processes) == offcoder.compare(DATA, "kt")


@pytest.mark.parametrize(("available", "in_flight"), [(10_000, 5), (250, 2), (10, 1)])
def test_fewer_blocks_are_in_flight_when_memory_is_short(monkeypatch, available, in_flight):
    monkeypatch.setattr(resources, "usable_cores", lambda: 4)
    monkeypatch.setattr(resources, "available_memory", lambda: available)
    taken = []

    def jobs():
        for number in range(9):
            taken.append(number)
            yield parallel.Job(time.sleep, (0.3 * (number == 0),), memory=100)

    next(parallel.Pipeline().run(jobs()))
    assert len(taken) - 1 == in_flight


def test_any_buffer_is_read_as_tobytes_gives_it():
    numbers = np.arange(6, dtype="u1").reshape(2, 3)
    assert offcoder.decompress(offcoder.compress(numbers.T)) == bytes([0, 3, 1, 4, 2, 5])
    for data in numbers.T, memoryview(numbers.T), numbers[:, ::2], array.array("i", range(9)):
        with offcoder.open(target := io.BytesIO(), "wb") as file:
            file.write(data)
        assert offcoder.decompress(np.frombuffer(target.getvalue(), np.uint8)) == data.tobytes()
    assert offcoder.decompress(offcoder.compress(np.zeros((0, 3)))) == b""
    for wrong in "text", np.array([None]):
        with pytest.raises(TypeError):
            offcoder.compress(wrong)


@given(st.integers(1, 3000), st.sampled_from([-1, 1, 700, 5000]))
def test_a_piece_at_a_time(archive, step, max_length):
    compressor = offcoder.Compressor(1, block_size=1000)
    pieces = [compressor.compress(DATA[i : i + step]) for i in range(0, len(DATA), step)]
    assert b"".join(pieces) + compressor.flush() == archive
    with pytest.raises(ValueError, match="flushed"):
        compressor.compress(b"")
    decompressor, source, restored = offcoder.Decompressor(), io.BytesIO(archive + b"more"), b""
    while not decompressor.eof:
        piece = decompressor.decompress(source.read(step * decompressor.needs_input), max_length)
        assert max_length < 0 or len(piece) <= max_length
        restored += piece
    assert restored == DATA and decompressor.unused_data + source.read() == b"more"
    with pytest.raises(EOFError):
        decompressor.decompress(b"")


@given(st.lists(st.tuples(st.integers(-20_000, 21_000), st.integers(0, 2), st.integers(0, 2500))))
def test_seeking_in_joined_archives(archive, moves):
    (raw := io.BytesIO(b"before" + archive + offcoder.compress(b"") + archive)).seek(6)
    position = 0
    with offcoder.open(raw) as file:
        for offset, whence, size in moves:
            position = min(max(offset + (0, position, 20_000)[whence], 0), 20_000)
            assert file.seek(offset, whence) == position
            assert file.read(size) == (DATA * 2)[position : position + size]
            position = min(position + size, 20_000)
            assert file.tell() == position


def test_seek_decodes_only_the_block_it_lands_in(archive, monkeypatch):
    decoded, decode = [], blocks.decode_block
    monkeypatch.setattr(
        blocks, "decode_block", lambda *job: decoded.append(job[1].offset) or decode(*job)
    )
    with offcoder.open(io.BytesIO(archive)) as file:
        for position in 7500, 2100:
            file.seek(position)
            assert file.read(100) == DATA[position : position + 100]
        assert file.seek(0, io.SEEK_END) == len(DATA)
    assert decoded == [7000, 2000]


def test_modes(tmp_path):
    path = tmp_path / "notes.ofc"
    with offcoder.open(path, "xt", encoding="utf-16-le", newline="\r\n") as file:
        file.write("één\n")
    with offcoder.open(str(path), "ab", level=1) as file:
        file.write("twee\r\n".encode("utf-16-le"))
    for mode, options, error in [
        ("x", {}, FileExistsError),
        ("w", {"level": 12}, ValueError),
        ("wt", {"encoding": "none"}, LookupError),
        ("w+", {}, ValueError),
        ("wb", {"encoding": "utf-8"}, ValueError),
    ]:
        with pytest.raises(error):
            offcoder.open(path, mode, **options)
    with offcoder.open(path, "rt", encoding="utf-16-le") as file:
        assert list(file) == ["één\n", "twee\n"]
    with pytest.raises(ValueError, match="closed"):
        file.read()


def test_io_wrappers_and_a_file_object_that_stays_open():
    target = io.BytesIO()
    with io.TextIOWrapper(io.BufferedWriter(offcoder.open(target, "wb")), "utf-8") as file:
        file.write(PROSE)

    class Trickle:
        def read(self, size, take=io.BytesIO(target.getvalue()).read):  # noqa: B008
            return take(1)

    with io.TextIOWrapper(offcoder.open(Trickle()), "utf-8") as file:
        assert not file.seekable() and file.read() == PROSE


def test_tarfile(source, folder):
    with (
        offcoder.open("a.tar.ofc", "wb", block_size=4096) as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        tar.add(source, "first")
        tar.add(source, "second")
    with offcoder.open("a.tar.ofc") as file, tarfile.open(fileobj=file) as tar:
        assert [tar.extractfile(name).read() for name in ("second", "first")] == [
            source.read_bytes()
        ] * 2


@pytest.mark.parametrize("model", ["mixing", "ctw", "backoff", "order:k=1"])
def test_a_blocks_buffers_are_freed_without_the_collector(model):
    offcoder.decompress(offcoder.compress(DATA, model=model, block_size=3000))  # fills the pools
    gc.collect()
    gc.disable()
    try:
        before = sum(type(thing) is Stream for thing in gc.get_objects())
        offcoder.decompress(offcoder.compress(DATA, model=model, block_size=3000))
        assert sum(type(thing) is Stream for thing in gc.get_objects()) == before
    finally:
        gc.enable()
