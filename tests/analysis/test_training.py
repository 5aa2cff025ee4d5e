"""Figures after training, and the alphabet of a list of numbers."""

import array
from pathlib import Path

import numpy as np
import pytest
from support import refused, rows, text

import offcoder

BOOK = text(60_000)
START = b"".join(BOOK.splitlines(True)[:100])


@pytest.mark.parametrize("alphabet", ["tokens", "tokens:split=space", "words", "chars", "seen"])
def test_a_vocabulary_that_training_gave_is_not_paid_for(alphabet):
    alone, trained = (
        offcoder.measure(START, model="ngram", alphabet=alphabet, train=train)
        for train in (None, BOOK)
    )
    assert trained.side_bits < alone.side_bits / 3
    new = offcoder.measure(START + "ZQXJ~É".encode(), model="ngram", alphabet=alphabet, train=BOOK)
    assert new.side_bits >= trained.side_bits + 24


def test_the_mixers_tree_comes_from_training():
    assert offcoder.measure(BOOK[-30:], model="mixing", train=BOOK).coded_bits < 100


@pytest.mark.parametrize("frozen", [False, True])
def test_nothing_to_train_on(frozen):
    for train, alphabet in (iter([]), None), (b"", "bytes"), (" \n", "tokens"):
        with pytest.raises(ValueError, match="nothing to train on"):
            offcoder.measure(START, model="ngram", alphabet=alphabet, train=train, frozen=frozen)


def test_one_vocabulary_for_several_runs(folder):
    for name, data in (
        ("test", text(3000, 0)[::-1]),
        ("empty", b""),
        ("little", START[:9]),
        ("book", BOOK[::-1]),
    ):
        Path(name).write_bytes(data)
    command = ["compare", "test", "-a", "tokens", "-m", "ngram", "--frozen", "--train"]
    assert "empty: there is nothing to train on" in refused(*command, "empty")
    little, book = (
        rows(*command, name, "--alphabet-size", "9000")[0] for name in ("little", "book")
    )
    assert little["alphabet_size"] == book["alphabet_size"] == 9000
    assert little["perplexity"] > book["perplexity"]
    assert little["bits_per_byte"] > book["bits_per_byte"]


@pytest.mark.parametrize(
    ("symbols", "size"),
    [
        ([0, 1, 1, 0], 2),
        ([False, True, True, False], 2),
        (np.array([False, True]), 2),
        (np.array([0, 1], np.int8), 2),
        (array.array("i", [0, 4]), 5),
        (range(300), 300),
        (np.array([0, 1], np.uint8), 256),
        (array.array("B", [0, 1]), 256),
        (b"\0\1", 256),
    ],
)
def test_the_alphabet_of_numbers(symbols, size):
    measured = offcoder.measure(symbols, "kt")
    assert measured.alphabet_size == size
    assert offcoder.costs(symbols, "kt").sum() == pytest.approx(measured.online_bits)
    if not isinstance(symbols, array.array):
        assert offcoder.compare(symbols, "kt", "n1")[0].online_bits == measured.online_bits


def test_numbers_cost_what_letters_do():
    assert offcoder.measure([0, 1, 1, 0], "kt").online_bits == pytest.approx(np.log2(128 / 3))
    assert offcoder.measure([0, 1], train=[5]).alphabet_size == 6
