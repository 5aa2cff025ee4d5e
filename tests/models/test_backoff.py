from collections import defaultdict
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPORA, needs_corpora, noise, text

import offcoder
from offcoder.models import backoff


def slow_bits(symbols, k, d, how):
    contexts = defaultdict(lambda: (offcoder.convert(*how, d), np.zeros(d, bool)))
    padded, bits = [0] * k + symbols, 0.0
    for t, symbol in enumerate(symbols):
        excluded, tried = np.zeros(d, bool), []
        for order in range(k, -1, -1):
            predictor, seen = contexts[tuple(padded[t + k - order : t + k])]
            tried.append((predictor, seen))
            row = predictor.probabilities()
            mass = row[symbol] if seen[symbol] else row[~seen].sum()
            bits -= log2(mass / row[~(seen & excluded)].sum())
            if seen[symbol]:
                break
            excluded |= seen
        else:
            bits += log2(d - excluded.sum())
        for predictor, seen in tried:
            predictor.update(symbol)
            seen[symbol] = True
    return bits


@given(
    st.lists(st.integers(0, 4), max_size=60),
    st.integers(0, 3),
    st.sampled_from([("ristad", "n1", 5), ("good-turing", "hedge", 9), ("bayes:depth=3", "n1", 2)]),
)
def test_against_the_slow_version(numbers, k, case):
    *how, d = case
    symbols = [number % d for number in numbers]
    result = offcoder.measure(symbols, *how, d, model=f"backoff:k={k}")
    assert result.online_bits == pytest.approx(slow_bits(symbols, k, d, how), abs=1e-9)
    assert result.offline_bits is None


def test_starts_afresh_at_its_limit(monkeypatch):
    data = text(60_000) + noise(5000)
    roomy = offcoder.compress(data, model="backoff")
    monkeypatch.setattr(backoff, "TABLE_LIMIT", 1 << 19)
    tight = offcoder.compress(data, model="backoff")
    assert len(roomy) < len(tight) < len(data) and offcoder.decompress(tight) == data


@needs_corpora
@pytest.mark.parametrize(
    ("name", "estimator", "size"),
    [
        ("canterbury/alice29.txt", "ristad", 41_560),
        ("canterbury/alice29.txt", "good-turing", 43_000),
        ("calgary/book1", "ristad", 220_880),
        ("calgary/book1", "good-turing", 227_770),
    ],
)
def test_known_sizes(name, estimator, size):
    result = offcoder.measure((CORPORA / name).read_bytes(), estimator, model="backoff:k=4")
    assert result.coded_bits / 8 == pytest.approx(size, abs=10)


def test_exclusion_may_leave_only_the_faintest_masses():
    data = (bytes(9) + text(99)) * 40
    how = {"estimator": "map:class=given,sources=1|1e-300", "conversion": "plugin"}
    archive = offcoder.compress(data, model="backoff:k=8", alphabet="bits", **how)
    assert offcoder.decompress(archive) == data
    result = offcoder.measure([0, 1, 0, 0, 1, 1] * 9, *how.values(), 2, model="backoff:k=2")
    assert result.coded_bits <= result.online_bits + 2
