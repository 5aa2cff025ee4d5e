import lzma
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise, text

import offcoder
from offcoder.codecs.mixer import mixer_codec
from offcoder.codecs.symbols import SymbolCodec
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.stream import Stream
from offcoder.conversions.registry import find_conversion
from offcoder.models.common.decisions import DEEPEST, code_tree
from offcoder.models.mixing import features
from offcoder.models.mixing.histories import STATES, histories
from offcoder.models.mixing.model import STRIPE, STRIPED_FROM
from offcoder.models.mixing.recipes import FAST, Context, Selector, known
from offcoder.models.mixing.seeds import code_seeds


@given(
    st.lists(st.binary(min_size=1, max_size=30), max_size=9),
    st.integers(1, 99),
    st.sampled_from([1, 3, 6, 9]),
)
def test_round_trip(pieces, repeats, level):
    data = b"".join(pieces) * repeats
    assert offcoder.decompress(offcoder.compress(data, level)) == data


@pytest.mark.parametrize("extra", [-1, 0, 1, 2 * STRIPE - 1])
def test_around_the_ends_of_stripes(extra):
    data = (text(300_000) + bytes(400_000) + text(500_000))[: STRIPED_FROM + extra]
    archive = offcoder.compress(data, 3)
    assert offcoder.decompress(archive) == data and len(archive) < len(lzma.compress(data))


def test_a_distant_repeat_of_random_data_is_found():
    assert len(offcoder.compress(noise(300_000) * 2)) < 310_000


def test_the_tree_is_shallow_on_text_and_bounded_on_anything():
    fibonacci = [1, 1]
    while len(fibonacci) < 30:
        fibonacci.append(sum(fibonacci[-2:]))
    skewed = np.arange(128, 158, dtype=np.uint8).repeat(fibonacci)
    for symbols in skewed, np.frombuffer(text(9000), np.uint8):
        tree = code_tree(stream := Stream(ENCODE), symbols, 256)
        decoded = code_tree(Stream(DECODE, stream.tobytes()), np.zeros_like(symbols), 256)
        assert all(map(np.array_equal, tree, decoded))
        depths = np.zeros(256, int)
        for symbol in np.unique(symbols):
            node = 0
            while node >= 0:
                node = tree.children[2 * node + (tree.paths[symbol] >> depths[symbol] & 1)]
                depths[symbol] += 1
            assert ~node == symbol
        assert depths.max() <= DEEPEST and depths[symbols].mean() < 4.6


@pytest.mark.parametrize(
    ("estimator", "alpha"), [("kt", 0.5), ("laplace", 1), ("dirichlet:alpha=0.1", 0.1)]
)
def test_seeds_are_the_estimators_predictions(estimator, alpha):
    seeds = code_seeds(stream := Stream(ENCODE), find_conversion(estimator, "n1", 2))
    assert np.array_equal(seeds, code_seeds(Stream(DECODE, stream.tobytes()), None))
    following, zeros, ones = histories()
    assert following.max() < STATES
    short = zeros + ones <= 3
    assert seeds[short] == pytest.approx(
        ((ones + alpha) / (zeros + ones + 2 * alpha))[short], rel=0.07
    )


@pytest.mark.parametrize("conversion", ["rat", "hedge", "plugin", "mix:horizon=57,tail=zero"])
def test_any_conversion_can_seed(conversion):
    archive = offcoder.compress(text(3000), model="mixing", estimator="nml", conversion=conversion)
    assert offcoder.decompress(archive) == text(3000) and len(archive) < 2000


@pytest.mark.parametrize(
    "change",
    [
        {"contexts": (*FAST.contexts, Context(0, features.BRACKET))},
        {"contexts": (*FAST.contexts, Context(1 << 8))},
        {"contexts": (*FAST.contexts, Context(0, features.MATCH_LENGTH))},
        {"selectors": (Selector(features.TOKEN),)},
        {"selectors": (Selector(features.NOTHING, known(2, 2)),)},
        {"matches": (5, 9, 20)},
    ],
)
def test_a_recipe_cannot_ask_for_what_the_engine_ignores(change):
    with pytest.raises(ValueError):
        replace(FAST, **change)


@given(st.lists(st.text("ab\0", max_size=40), max_size=6), st.sampled_from([1, 2, 3]))
def test_a_reused_engine_codes_as_a_new_one(texts, recipe):
    def archives():
        return [offcoder.compress(t.encode() * 9, model=f"mixing:recipe={recipe}") for t in texts]

    reused = archives()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("offcoder.models.mixing.model.FITTED_FROM", 0)
        assert archives() == reused


@given(st.binary(min_size=1, max_size=40), st.integers(1, 50), st.sampled_from([1, 2, 6]))
def test_the_short_way_gives_the_bits_of_the_long(unit, times, recipe):
    codec, data = mixer_codec(recipe), unit * times
    assert (code := codec.encode(data)) == SymbolCodec.encode(codec, data)
    assert len(code) >= len(data) or codec.decode(code, len(data), 1 << 30) == data
