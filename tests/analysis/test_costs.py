import numpy as np
import pytest
from support import text

import offcoder

MODELS = ["order:k=2", "backoff", "ngram", "ctw:depth=2", "mixing"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("data", [b"", b"a" * 3000, text(5000)], ids=len)
def test_costs_sum_to_the_ideal_length(model, data):
    costs = offcoder.costs(data, model=model)
    assert len(costs) == len(data) and (costs >= 0).all()
    assert costs.sum() == pytest.approx(offcoder.measure(data, model=model).online_bits)


@pytest.mark.parametrize(("model", "size"), [*((m, 9000) for m in MODELS), ("mixing", 1_100_000)])
def test_a_surprise_is_charged_where_it_stands(model, size):
    data, places = (
        bytearray(b"abcd" * (size // 4)),
        [size // 3, size // 3 + min(1 << 14, size // 2)],
    )
    for i, place in enumerate(places):
        data[place] = ord("x") + i
    costs = offcoder.costs(data, model=model)
    assert all(costs[place] > 5 > 1 > costs[place - 1] for place in places)


def test_rows_and_predictors():
    assert offcoder.costs([0, 1, 1], [1, 3]).tolist() == pytest.approx([2, *[np.log2(4 / 3)] * 2])
    assert offcoder.costs([0, 1], [[1, 1], [0, 1]]).tolist() == [1, 0]
    assert offcoder.costs([0, 1, 1], "nml", "plugin", 2).tolist() == [1, np.inf, 1]


@pytest.mark.parametrize("model", MODELS[:3])
def test_training_is_the_start_of_one_text(model):
    costs = offcoder.costs(text(5000)[4000:], model=model, train=text(5000)[:4000])
    assert costs.tolist() == pytest.approx(offcoder.costs(text(5000), model=model)[4000:].tolist())


@pytest.mark.parametrize("model", MODELS[:4])
def test_a_frozen_model_learns_nothing(model):
    options = {"model": model, "train": text(1000)}
    for frozen in True, False:
        first, second = offcoder.costs(b"one line after another\n" * 3, frozen=frozen, **options)[
            23:
        ].reshape(2, -1)
        assert (first.tolist() == pytest.approx(second.tolist())) == frozen


def test_what_cannot_be_frozen():
    with pytest.raises(ValueError, match="nearest that can is ngram"):
        offcoder.measure(b"a", model="mixing", train=b"a", frozen=True)
    with pytest.raises(ValueError, match="train"):
        offcoder.measure(b"a", frozen=True)


def test_any_hashable_tokens():
    train, test = ["to", "be", ("or",), None, 7, "to", "be"], ["to", "bee", None, "bee"]
    result = offcoder.measure(test, "laplace", train=train, frozen=True)
    assert (result.symbols, result.alphabet_size, result.unseen_symbols) == (4, 6, 2)
    assert result.perplexity == pytest.approx(13 / 6**0.25)
    assert result.perplexity_seen == pytest.approx(13 / 6**0.5)
    assert result.offline_bits is result.bits_per_byte is None
    assert offcoder.compare(np.array(["a", "b"]), "kt")[0].symbols == 2
    for symbols in [1, 2, 300], np.array([1, 2, 300]), iter("abc"):
        assert offcoder.compare(symbols, "kt", alphabet_size=999)[0].symbols == 3
    for symbols, alphabet in ("a str", None), (["a"], "tokens"):
        with pytest.raises(ValueError, match="alphabet"):
            offcoder.measure(symbols, alphabet=alphabet)
    with pytest.raises(ValueError, match="hashable"):
        offcoder.measure([["a"], ["b"]])


def test_order_starts_afresh_on_each_line():
    options = {"model": "order:k=2", "alphabet": "tokens:split=space"}
    costs = offcoder.costs(b"c d\n", "laplace", train=b"c a\nc b\n", **options)
    assert 2 ** -costs[0] == pytest.approx(3 / 7)
