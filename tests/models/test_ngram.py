import re
from collections import Counter, defaultdict
from math import log2, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPORA, log_ristad, needs_corpora, text

import offcoder

WORDS = text(40_000).split()


def witten_bell(counts, history, d, pooled):
    return {symbol: r / (counts.total() + len(counts)) for symbol, r in counts.items()}


def pitman_yor(counts, history, d, pooled):
    return {symbol: (r - 0.3) / (counts.total() + 2) for symbol, r in counts.items()}


def kneser_ney(counts, history, d, m):
    def discount(r):
        if not m[1] * m[r] * m[r + 1]:
            return r / 2
        estimate = r - (r + 1) * m[1] / (m[1] + 2 * m[2]) * m[r + 1] / m[r]
        return estimate if 0 < estimate < r else r / 2

    return {symbol: (r - discount(min(r, 3))) / counts.total() for symbol, r in counts.items()}


def converted(*method):
    def shares(counts, history, d, pooled):
        predictor = offcoder.convert(*method, d)
        offcoder.encode(history, predictor)
        return {symbol: predictor.probabilities()[symbol] for symbol in counts}

    return shares


SHARES = {
    ("witten-bell", "n1"): witten_bell,
    ("pitman-yor:discount=0.3,strength=2", "n1"): pitman_yor,
    ("kneser-ney", "n1"): kneser_ney,
}
SHARES |= {
    method: converted(*method)
    for method in [("ristad", "hedge"), ("tuned-dirichlet", "n1"), ("nml", "mix:horizon=5")]
}


def slow_costs(symbols, d, n, shares, learnt=None, line_end=None):
    """Only the first `learnt` symbols are counted."""
    histories, pooled, costs = defaultdict(list), defaultdict(Counter), []
    past = [] if line_end is None else ["start"]
    for t, symbol in enumerate(symbols):
        contexts, chance = (
            [tuple(past[len(past) - k :]) for k in range(min(n, len(past) + 1))],
            1 / d,
        )
        for context in contexts:
            if history := histories[context]:
                kept = shares(Counter(history), history, d, pooled[len(context)])
                chance = kept.get(symbol, 0) + (1 - sum(kept.values())) * chance
        costs.append(-log2(chance))
        for context in reversed(contexts) if learnt is None or t < learnt else ():
            before = histories[context].count(symbol)
            histories[context].append(symbol)
            pooled[len(context)].update({before: -1, before + 1: 1})
            if before:
                break
        past = ["start"] if symbol == line_end else [*past[-n:], symbol]
    return costs


@pytest.mark.parametrize("method", SHARES, ids=" ".join)
@given(st.lists(st.integers(0, 3) | st.integers(0, 40), max_size=60), st.integers(1, 4))
def test_it_is_its_definition(method, symbols, n):
    costs = offcoder.costs(symbols, *method, 41, model=f"ngram:n={n}")
    assert costs.tolist() == pytest.approx(slow_costs(symbols, 41, n, SHARES[method]))


def test_large_contexts_training_and_lines():
    lines = [line.split() for line in text(9000).splitlines()]
    tokens = [token for line in lines for token in [*line, b""]]
    train, test = (b"\n".join(map(b" ".join, part)) for part in (lines[:-30], lines[-30:]))
    options = {"model": "ngram", "alphabet": "tokens:split=space", "train": train}
    for frozen in False, True:
        costs = offcoder.costs(test, "kneser-ney", frozen=frozen, **options)
        learnt = len(tokens) - len(costs) if frozen else None
        d = len(set(tokens[:learnt])) + frozen
        expected = slow_costs(tokens, d, 3, kneser_ney, learnt, b"")
        assert costs.tolist() == pytest.approx(expected[-len(costs) :])


@pytest.mark.parametrize("estimator", ["fitted-discounts", "good-turing", "kneser-ney", "nml"])
def test_a_row_sums_to_one(estimator):
    numbers = np.unique(WORDS[:1500], return_inverse=True)[1] % 300
    options = {"alphabet_size": 301, "model": "ngram", "train": numbers}
    row = [2 ** -offcoder.costs([symbol], estimator, **options)[0] for symbol in range(301)]
    assert min(row) > 0 and sum(row) == pytest.approx(1)


@pytest.mark.parametrize("alphabet", ["bytes", "bits", "words", "chars", "tokens:split=space"])
@pytest.mark.parametrize("estimator", [None, "good-turing", "ristad", "nml"])
def test_it_compresses_to_its_ideal_length(estimator, alphabet):
    data, options = text(30_000), {"model": "ngram", "estimator": estimator, "alphabet": alphabet}
    archive, result = offcoder.compress(data, **options), offcoder.measure(data, **options)
    assert offcoder.decompress(archive) == data
    assert result.coded_bits == pytest.approx(result.online_bits, abs=3)
    assert len(archive) <= (result.coded_bits + result.side_bits) / 8 + 100


def test_a_users_estimator():
    offcoder.estimator("mine", label_invariant=True)(log_ristad)
    mine, ristad = (
        offcoder.measure(WORDS[:150], name, model="ngram") for name in ("mine", "ristad")
    )
    assert mine.online_bits == pytest.approx(ristad.online_bits)
    archive = offcoder.compress(text(40) * 9, model="ngram", estimator="mine", alphabet="seen")
    assert offcoder.decompress(archive) == text(40) * 9 and len(archive) < 200


def test_the_largest_alphabet():
    symbols = np.random.default_rng(0).integers(0, 1 << 24, 3000).repeat(2)
    result = offcoder.measure(symbols, alphabet_size=1 << 24, model="ngram:n=2")
    assert result.coded_bits == pytest.approx(result.online_bits, abs=3)


def test_fitted_discounts_need_shorter_contexts():
    for options in {"alphabet": "words"}, {"model": "ctw"}, {"model": "ngram", "conversion": "mix"}:
        with pytest.raises(ValueError, match="nearest that works"):
            offcoder.compress(b"", estimator="fitted-discounts", **options)


KENLM = {
    "calgary/book1": (19_318, 732, [147.835, 132.395, 131.416]),
    "large/world192.txt": (55_514, 1253, [49.955, 26.491, 23.723]),
    "silesia/dickens": (239_960, 1200, [142.802, 111.059, 106.885]),
}


@needs_corpora
def test_perplexities_beside_kenlm():
    ratios = []
    for name, (tokens, unseen, perplexities) in KENLM.items():
        found = map(
            re.compile(rb"[A-Za-z0-9]+|[!-~]").findall, (CORPORA / name).read_bytes().split(b"\n")
        )
        lines = [b" ".join(line) + b"\n" for line in found if line]
        train = b"".join(line for number, line in enumerate(lines) if number % 10 != 9)
        for n, kenlm in zip((2, 3, 5), perplexities, strict=True):
            methods = ["kneser-ney", "fitted-discounts"], "n1", f"ngram:n={n}", "tokens:split=space"
            rows = offcoder.compare(b"".join(lines[9::10]), *methods, train=train, frozen=True)
            ratio = {row.estimator: row.perplexity_seen / kenlm for row in rows}
            assert (rows[0].symbols, rows[0].unseen_symbols) == (tokens, unseen)
            assert ratio["kneser-ney"] == pytest.approx(1, abs=0.005)
            ratios.append(ratio["fitted-discounts"])
    assert prod(ratios) <= 1
