from collections import defaultdict
from math import log2

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import text

import offcoder
from offcoder.models import ctw


def weighted(events, depth, how):
    """The definition: half the node's estimator, half the product of its children."""
    own = 2 ** -offcoder.measure([bit for _, bit in events], *how, 2).online_bits
    if depth == 0:
        return own
    children, below = defaultdict(list), 1.0
    for context, bit in events:
        children[context[0]].append((context[1:], bit))
    for child in children.values():
        below *= weighted(child, depth - 1, how)
    return (own + below) / 2


@given(
    st.lists(st.sampled_from(b"\0ab\xff"), max_size=16).map(bytes),
    st.integers(0, 3),
    st.sampled_from(
        [("kt", "n1"), ("ristad", "n1"), ("good-turing", "hedge"), ("bayes:depth=3", "n1")]
    ),
)
def test_against_the_definition(data, depth, how):
    trees, padded = defaultdict(list), bytes(depth) + data
    for t, byte in enumerate(data):
        for place in range(8):
            trees[(256 + byte) >> (8 - place)].append(
                (padded[t : t + depth][::-1], byte >> (7 - place) & 1)
            )
    expected = -sum(log2(weighted(events, depth, how)) for events in trees.values())
    result = offcoder.measure(data, *how, model=f"ctw:depth={depth}")
    assert result.online_bits == pytest.approx(expected, abs=1e-8)


def test_a_full_table_stops_growing(monkeypatch):
    roomy = offcoder.compress(text(50_000), model="ctw")
    monkeypatch.setattr(ctw, "TABLE_LIMIT", 1 << 17)
    tight = offcoder.compress(text(50_000), model="ctw")
    assert len(roomy) < len(tight) < 50_000 and offcoder.decompress(tight) == text(50_000)
