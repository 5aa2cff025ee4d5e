"""Logs and tables: skipping, numbers, and the encoder's choice."""

import json
import random
from functools import cache

import numpy as np
import pytest
from golden.inputs import contents
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise, python, text

import offcoder
from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import drive
from offcoder.coder.stream import Stream
from offcoder.models.mixing.model import SURVEYED_FROM, Mixing
from offcoder.models.mixing.surveying import survey

PLAIN = "mixing:recipe=2"


def size(data, level=6, **options):
    archive = offcoder.compress(data, level, **options)
    assert offcoder.decompress(archive) == data
    return len(archive)


def layout_of(data):
    found = survey(np.frombuffer(data, np.uint8))
    return found and bytes(found.layout[:2])


@cache
def walk(count=4000, step=10):
    """Each value is up to `step` above the last, so it has log2(step) bits."""
    draw = random.Random(1).randrange
    return np.cumsum([1_000_000, *(draw(step) for _ in range(count - 1))]).tolist()


SPELLINGS = {
    "a column": lambda n: f"a,{n},b\n",
    "semicolons and CRLF": lambda n: f"a;{n};b\r\n",
    "tabs and CR": lambda n: f"a\t{n}\tb\r",
    "a decimal": lambda n: f"load={n / 100:.2f} ok\n",
    "a time": lambda n: (
        f"{n // 360_000:02}:{n // 6000 % 60:02}:{n // 100 % 60:02},{n % 100:02} go\n"
    ),
    "JSON on one line": lambda n: json.dumps({"name": "x", "n": n}) + ",",
    "a copy at another scale": lambda n: f"seconds {n / 1000:.3f} and milliseconds {n}\n",
    "a neighbour's step": lambda n: f"some {n} all {n + 2_345_678}\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_number_costs_little_more_than_its_step(spelling):
    data = "".join(map(SPELLINGS[spelling], walk(step=100))).encode()
    assert 8 * size(data) / len(walk()) < np.log2(100) + 1.2
    assert size(data) < 0.9 * size(data, model=PLAIN)


@pytest.mark.parametrize(
    ("data", "layout"),
    [
        (contents("log"), b"\n\n"),
        (contents("sheet"), b"\n,"),
        (contents("sheet").replace(b"\r\n", b"\r").replace(b",", b"|"), b"\r|"),
        (b"".join(b'{"a":%d,"b":2}\n' % n for n in walk()), b"\n\n"),
        (b"".join(b"/usr/share/doc/%d/notes\0" % n for n in walk()), b"\0\0"),
        (text(99_000), None),
        (noise(99_000), None),
        (b"a" * 99_000, None),
        (b"".join(n.to_bytes(8) + b"\n" for n in walk()), None),
    ],
    ids=range(9),
)
def test_the_encoders_choice(data, layout):
    assert layout_of(data) == layout


def test_prose_keeps_its_model_and_each_block_chooses():
    prose, log = text(40_000), contents("long-log")[:40_000]
    assert size(prose) - size(prose, model=PLAIN) in (0, 1)
    assert size(prose + log, block_size=40_000) < size(prose) + size(log)


def test_most_bytes_of_a_log_are_not_mixed():
    symbols, stream = np.frombuffer(contents("long-log")[:300_000], np.uint8), Stream(MEASURE)
    drive(source := Mixing(2, 4).start(None, 256, stream, symbols, 1 << 30), stream, symbols)
    assert source.engine.mixer.progress.done < 0.25 * len(symbols)


@pytest.mark.parametrize("level", [3, 6, 9])
def test_costs_are_those_of_the_archive(level):
    data, model = contents("log"), f"mixing:level={level}"
    costs = offcoder.costs(data, model=model)
    assert costs.sum() == pytest.approx(offcoder.measure(data, model=model).online_bits)
    assert 0 < size(data, level) - costs.sum() / 8 < 26 and np.median(costs) < 0.05


PARTS = [b"0", b"9" * 15, b":", b".", b",", b"-", b'"', b"\n", b"\r", b" ", b"00:", b"\xff"]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(PARTS) | st.binary(max_size=2), max_size=200).map(b"".join),
    st.sampled_from([3, 6, 9]),
)
def test_any_bytes_among_lines_come_back(odd, level):
    data = contents("sheet")[:SURVEYED_FROM] + odd * 3
    assert layout_of(data) and size(data, level) < len(data)


def test_endless_digits_and_lines_with_bounds_checked():
    code = """
import offcoder
from golden.inputs import contents, drawn
for odd in drawn(20_000, b"0123456789"), drawn(20_000, b"09:.,"), b"0" * 99_000, b"," * 99_000:
    data = (contents("log") + odd) * 2
    archive = offcoder.compress(data, 9)
    assert offcoder.decompress(archive) == data
    for place in range(20, len(archive), len(archive) // 9):
        (damaged := bytearray(archive))[place] ^= 1
        try:
            offcoder.decompress(damaged)
        except offcoder.OffcoderError:
            print("refused")
"""
    assert python(code, NUMBA_BOUNDSCHECK="1").count(b"refused") >= 36
