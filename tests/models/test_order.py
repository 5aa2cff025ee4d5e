from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPORA, ideal_bits, needs_corpora, noise, round_trip, text

import offcoder
from offcoder.models.order import source


@given(
    st.sampled_from([1, 2, 5, 40, 300, 1 << 24]),
    st.integers(0, 8),
    st.lists(st.integers(0, 60), max_size=200),
    st.sampled_from([("good-turing", "n1"), ("ristad", "mix:horizon=5,tail=n1")]),
)
def test_equals_a_separate_estimator_for_each_context(d, k, numbers, how):
    symbols = [number * 7919 % d for number in numbers]
    contexts, padded = defaultdict(list), [0] * k + symbols
    for t, symbol in enumerate(symbols):
        contexts[tuple(padded[t : t + k])].append(symbol)
    parts = [offcoder.measure(string, *how, d) for string in contexts.values()]
    whole = offcoder.measure(symbols, *how, d, model=f"order:k={k}")
    for field in "offline_bits", "online_bits", "bound_bits":
        assert getattr(whole, field) == pytest.approx(sum(getattr(part, field) for part in parts))
    round_trip(symbols, lambda: offcoder.convert(*how, d, model=f"order:k={k}"))


@given(st.permutations(range(50)), st.lists(st.integers(0, 49), max_size=80))
def test_rows_follow_the_counts_as_the_alphabet_fills(first, later):
    predictor, counts = offcoder.convert("laplace", "n1", 50), np.ones(50)
    for symbol in later + first:
        predictor.update(symbol)
        counts[symbol] += 1
        assert predictor.probabilities() == pytest.approx(counts / counts.sum())
    round_trip(later + first, lambda: offcoder.convert("laplace", "n1", 50))


def test_stepping_by_hand_and_the_compiled_loop_agree():
    data, fresh = text(3000), lambda: offcoder.convert("ristad", "hedge", model="order:k=2")
    assert ideal_bits(data, fresh()) == pytest.approx(offcoder.measure(data, fresh()).online_bits)


@pytest.mark.parametrize("d", [70_000, 1_000_000, 1 << 24])
def test_large_alphabets(d):
    symbols = (np.random.default_rng(0).zipf(1.1, 100_000) * 7919) % d
    bits = round_trip(symbols, lambda: offcoder.convert("ristad", "n1", d))
    assert len(bits) - offcoder.measure(symbols, "ristad", "n1", d).online_bits <= 3


def test_the_limit_on_contexts(monkeypatch):
    monkeypatch.setattr(source, "TABLE_LIMIT", 1 << 20)
    assert offcoder.measure(b"ab" * 50_000, model="order:k=8").coded_bits
    with pytest.raises(offcoder.OffcoderError, match="smaller k"):
        offcoder.measure(noise(100_000), model="order:k=8")


@needs_corpora
@pytest.mark.parametrize("name", ["silesia/dickens", "artificial/aaa.txt"])
@pytest.mark.parametrize("alphabet", ["bytes", "words"])
def test_the_coder_wastes_almost_nothing(name, alphabet):
    for row in offcoder.compare(
        (CORPORA / name).read_bytes(), ["ristad", "good-turing"], "n1", alphabet=alphabet
    ):
        assert 0 <= row.coded_bits - row.online_bits <= 2 + row.symbols / 100_000


def test_a_sorted_list_of_a_million_words():
    """This would take hours if a new word took a step for every word before it."""
    symbols = np.column_stack([np.arange(1_000_000), np.full(1_000_000, 1_000_000)]).ravel()
    round_trip(symbols, lambda: offcoder.convert("ristad", "n1", 1_000_001))
