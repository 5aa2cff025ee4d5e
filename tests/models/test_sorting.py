import bz2
import re
import threading
from itertools import groupby

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import noise, text

import offcoder
from offcoder.codecs.sorting import codec as model
from offcoder.codecs.sorting import cutting, digits, transform, vocabulary, words
from offcoder.codecs.sorting.estimator import code_transform
from offcoder.codecs.sorting.runs import SLACK
from offcoder.codecs.sorting.text import LONGEST_TEXT, decode_text, encode_text
from offcoder.codecs.sorting.tree import CHOICE_BITS, tree_of
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.lanes import OUTCOMES
from offcoder.coder.numbers import code_amounts
from offcoder.coder.stream import Stream
from offcoder.kernels.machine import GOLDEN, SPREADER

PIECES = [
    " the",
    " then",
    "the",
    " ",
    "  ",
    ".\r\n",
    "\0",
    "\x10",
    "\x1f",
    "я",
    " слово",
    "語",
    "a" * 20,
]
TEXTS = st.lists(
    st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(min_size=1, max_size=3),
    min_size=1,
    max_size=80,
).map(b"".join)
SYMBOLS = st.tuples(st.lists(st.integers(1, 3), min_size=1, max_size=12), st.integers(1, 40)).map(
    lambda drawn: drawn[0] * drawn[1] + drawn[0][::-1] + [0]
)


def as_array(data):
    return np.frombuffer(data, np.uint8)


def spelt(spellings):
    return [bytes(row[: row[-1]]) for row in spellings]


@given(SYMBOLS, st.sampled_from([4, 60_000]))
def test_the_transform_is_that_of_sorting_all_suffixes(symbols, d):
    rows = sorted(range(len(symbols)), key=lambda start: symbols[start:])
    coded = np.zeros(len(symbols), np.uint16)
    starts = transform.forward(np.array(symbols, np.uint16), d, coded)
    assert coded.tolist() == [symbols[start - 1] for start in rows]
    assert transform.inverse(coded, np.bincount(symbols), starts).tolist() == symbols[:-1]


@pytest.mark.parametrize("length", [16_384, 16_385, 16_386, 2 * 16_385, 500_000])
def test_the_inverse_around_the_ends_of_its_chains(length):
    symbols = np.append(as_array(text(length)), 0).astype(np.uint16)
    starts = transform.forward(symbols, 256, coded := np.zeros_like(symbols))
    assert len(starts) == transform.starts_for(len(symbols))
    assert np.array_equal(transform.inverse(coded, np.bincount(symbols), starts), symbols[:-1])


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.integers(1, 40) | st.just(9000)), min_size=1, max_size=9
    ),
    st.booleans(),
)
def test_any_runs_come_back(runs, is_thorough):
    rows = [0, *(symbol for symbol, length in runs for _ in range(length))]
    counted = words.Words(words.BYTE_SPELLINGS[:4], np.bincount(rows, minlength=4))
    coded = np.array(rows + [0] * SLACK, np.uint16)
    code_transform(stream := Stream(ENCODE), counted, coded, is_thorough)
    found = np.zeros_like(coded)
    code_transform(Stream(DECODE, stream.tobytes()), counted, found, is_thorough)
    assert found[:-SLACK].tolist() == rows
    assert not is_thorough or len(stream.tobytes()) < 30 * len(runs)


@given(SYMBOLS)
def test_repeats_are_counted_in_bijective_base_two(symbols):
    expected, rows = [], np.array(sorted(symbols), np.uint16)
    for symbol, run in groupby(sorted(symbols)):
        expected += [symbol, *(4 + int(bit) for bit in f"{len(list(run)):b}"[:0:-1])]
    assert digits.shortened(rows, 4).tolist() == [*map(expected.count, range(6))]
    short = rows[: len(expected)]
    assert short.tolist() == expected
    found, counts = digits.expanded(short, 4, len(symbols))
    assert found.tolist() == sorted(symbols) and counts.tolist() == [*map(symbols.count, range(4))]
    with pytest.raises(offcoder.OffcoderError):
        digits.expanded(short, 4, len(symbols) - 1)


@given(TEXTS, st.sampled_from([cutting.COARSE, cutting.FINE]))
def test_words_spell_their_text_and_survive_listing(data, kind):
    (spellings, counts), symbols = cutting.split(as_array(data * 4), kind)
    assert b"".join(spelt(spellings[symbols])) == data * 4
    assert np.array_equal(np.bincount(symbols), counts) and counts.min() == counts[0] == 1
    assert np.array_equal(vocabulary.spellings_of(vocabulary.listing(spellings)), spellings)


def test_words_that_are_made_to_collide_are_spelt():
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (400_000, 8), np.uint8)
    letters[:, 0] = ord(" ")
    digests = letters.view(np.int64)[:, 0] * GOLDEN + (np.array([8 << 56]) * SPREADER)
    colliding = letters[digests.view(np.uint64) >> 46 < 200]
    found, symbols = cutting.split(data := np.tile(colliding, (400, 1)).ravel(), cutting.COARSE)
    kept = (found.spellings[:, words.LENGTH] == 8).sum()
    assert 150 < kept <= 200 + cutting.MOST_PROBES < len(colliding)
    assert np.array_equal(words.join(found.spellings, symbols, len(data)), data)


def test_frequent_words_are_symbols_and_rare_ones_are_spelt():
    (spellings, _), symbols = cutting.split(
        as_array((" to be" * 4 + " or да").encode()), cutting.COARSE
    )
    expected = [" to", " be"] * 4 + [*" or да", ""]
    assert [word.decode() for word in spelt(spellings[symbols])] == expected


@given(st.lists(st.integers(0, 22), min_size=2, max_size=400))
def test_each_symbol_has_its_own_short_path(magnitudes):
    counts = np.array([max((1 << m) // len(magnitudes), 1) for m in magnitudes])
    tree = tree_of(words.Words(np.zeros((len(counts), words.SPELLING), np.uint8), counts))
    for symbol, path in enumerate(tree.paths.tolist()):
        node, count = 0, counts.sum()
        while node >= 0:
            outcome, path = path & OUTCOMES, path >> CHOICE_BITS
            assert tree.below[node, OUTCOMES] == count
            part = tree.below[node, outcome + 1] - tree.below[node, outcome]
            node = tree.children[tree.branches[node]["first_child"] + outcome]
            assert node < 0 or 4 * part <= count
            count = part
        assert (~node, count) == (symbol, counts[symbol])


@given(st.lists(st.integers(0, 2**31 - 1) | st.integers(0, 9)))
def test_amounts_come_back(amounts):
    code_amounts(stream := Stream(ENCODE), np.array(amounts, np.int64))
    code_amounts(Stream(DECODE, stream.tobytes()), found := np.zeros(len(amounts), np.int64))
    assert found.tolist() == amounts


@given(TEXTS, st.integers(1, 30), st.booleans())
@example(b" the then", 18, False)  # its keys have more bits than a double
def test_round_trip(data, repeats, is_thorough):
    encode_text(stream := Stream(ENCODE), as_array(data * repeats), is_thorough)
    stream = Stream(DECODE, stream.shortest_bytes())
    assert decode_text(stream, len(data) * repeats, is_thorough).tobytes() == data * repeats


def fibonacci_word(length):
    older, word = b"a", b"ab"
    while len(word) < length:
        older, word = word, word + older
    return word[:length]


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda: bytes(9 << 20), 99),
        (lambda: b"abcdefg" * (1 << 20), 300),
        (lambda: noise(1000) * 9000, 2000),
        (lambda: fibonacci_word(9 << 20), 3000),
        (lambda: noise(4 << 20) * 2, (4 << 20) + 99),
        (lambda: b" ".join(b"%d" % (i // 5) for i in range(500_000)), 500_000),
        (lambda: text(300_000).decode().encode("utf-16"), 120_000),
        (lambda: noise(300_000), 300_040),
    ],
    ids=[
        "run",
        "period",
        "long-period",
        "fibonacci",
        "noise-twice",
        "too-many-words",
        "utf-16",
        "noise",
    ],
)
def test_hard_inputs(level, make, most):
    archive = offcoder.compress(data := make(), level)
    assert offcoder.decompress(archive) == data and len(archive) <= most


@pytest.mark.parametrize("level", [1, 2])
def test_text_is_smaller_than_with_bzip2(level):
    data = text(300_000)
    assert len(offcoder.compress(data, level)) < 0.92 * len(bz2.compress(data))


def test_one_block_uses_two_threads_both_ways_and_gives_the_same_bytes(monkeypatch):
    data = text(LONGEST_TEXT + 9999)
    archive, meeting = offcoder.compress(data, 1, threads=1), threading.Barrier(2, timeout=60)
    monkeypatch.setattr("offcoder.system.resources.usable_cores", lambda: 2)
    for name in "encode_text", "decode_text":
        step = getattr(model, name)
        monkeypatch.setattr(
            model, name, lambda *given, step=step: (meeting.wait(), step(*given))[1]
        )
    assert offcoder.compress(data, 1) == archive and offcoder.decompress(archive) == data
    assert offcoder.compress(data, 1, block_size=len(data)) == archive
    assert offcoder.Decompressor().decompress(archive) == data


def test_the_memory_that_a_refusal_names_is_enough():
    archive = offcoder.compress(data := text(3_000_000), 1)
    with pytest.raises(offcoder.OffcoderError, match="at least") as refusal:
        offcoder.decompress(archive, memory_limit=4 << 20)
    named = int(re.search(r"(\d+) MiB", str(refusal.value))[1])
    assert offcoder.decompress(archive, memory_limit=named << 20) == data


def test_it_is_measured_as_a_whole_and_takes_only_bytes():
    data = text(50_000)
    bits = offcoder.measure(data, model="sorting").coded_bits
    assert bits / 8 == pytest.approx(len(offcoder.compress(data, 2)), abs=40)
    with pytest.raises(ValueError, match="no cost for each symbol"):
        offcoder.costs(data, model="sorting")
    for wrong in {"alphabet": "seen"}, {"estimator": "ristad"}:
        with pytest.raises(ValueError, match="takes"):
            offcoder.compress(data, model="sorting", **wrong)
