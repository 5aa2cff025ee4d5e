from itertools import accumulate

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import given
from hypothesis import strategies as st
from support import round_trip, text

import offcoder
from offcoder import OffcoderError


class Counting:
    """A predictor in plain Python."""

    def __init__(self, d, start=0.5):
        self.counts = [start] * d

    def probabilities(self):
        return self.counts

    def update(self, symbol):
        self.counts[symbol] += 1


def slow_encode(symbols, rows):
    """The coder on one unbounded integer, so with no carries, for rows of whole numbers."""
    low, width, scale = 0, 1 << 62, 62
    for symbol, row in zip(symbols, rows, strict=True):
        sums = [0, *accumulate(row)]
        start, stop = (
            ((width - len(row)) * int(sums[a] / sums[-1] * 2**62) >> 62) + a
            for a in (symbol, symbol + 1)
        )
        low, width = low + start, stop - start
        while width <= 1 << 38:
            low, width, scale = low << 24, width << 24, scale + 24
    for length in range(max(scale - 62, 0), scale + 1):
        step = 1 << (scale - length)
        if (point := -(-low // step)) * step + step <= low + width:
            return bitarray(format(point, f"0{length}b")[:length])


@st.composite
def cases(draw):
    d, n = draw(st.sampled_from([1, 2, 3, 31, 32, 33, 70])), draw(st.integers(0, 300))
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = generator.integers(0, 4, (n + 1, d)) ** draw(st.integers(1, 12))
    rows[:, draw(st.integers(0, d - 1))] += 1
    return generator.integers(0, d, n), rows


@given(cases(), st.binary(max_size=9))
def test_rows_match_the_slow_coder_and_decode_whatever_follows(case, after):
    symbols, rows = case[0], case[1][1:]
    bits = offcoder.encode(symbols, rows)
    assert bits == slow_encode(symbols.tolist(), rows.tolist())
    for tail in bitarray(buffer=after), bitarray("1" * 70):
        assert np.array_equal(offcoder.decode(bits + tail, rows), symbols)


@given(cases())
def test_one_row_for_all_matches_the_slow_coder(case):
    symbols, row = case[0], case[1][0]
    bits = round_trip(symbols, lambda: row)
    assert bits == slow_encode(symbols.tolist(), [row.tolist()] * len(symbols))


@pytest.mark.parametrize("d", [5, 64, 300])
def test_one_row_and_a_row_for_each_are_interchangeable(d):
    generator = np.random.default_rng(d)
    row, symbols = generator.random(d, np.float32) ** 9, generator.integers(0, d, 3000)
    assert offcoder.encode(symbols, row) == offcoder.encode(symbols, np.tile(row, (3000, 1)))


def test_a_python_predictor_is_advanced_and_codes_at_its_ideal_length():
    symbols, predictor = np.frombuffer(text(2000), np.uint8), Counting(256)
    bits = offcoder.encode(symbols, predictor)
    assert sum(predictor.counts) == 128 + 2000 and bits == round_trip(
        symbols, lambda: Counting(256)
    )
    assert 0 <= len(bits) - offcoder.measure(symbols, "kt").online_bits <= 2
    assert offcoder.measure(symbols, Counting(256)).coded_bits == len(bits)


def test_chunks_with_sources_of_every_kind():
    rows = np.random.default_rng(0).random((4, 5), np.float32)
    encoder = offcoder.Encoder().write([0, 4, 2, 1], rows).write([1, 1, 0], [0.2, 0.8])
    encoder.write(b"abc", offcoder.convert("ristad")).write([2], Counting(3))
    decoder = offcoder.Decoder(encoder.finish())
    parts = decoder.read(rows[:1]), decoder.read(rows[1:]), decoder.read([0.2, 0.8], 3)
    parts += decoder.read(offcoder.convert("ristad"), 3), decoder.read(Counting(3))
    assert np.concatenate(parts).tolist() == [0, 4, 2, 1, 1, 1, 0, 97, 98, 99, 2]


def test_nothing_costs_nothing():
    assert len(offcoder.encode([], [0.5, 0.5])) == len(round_trip([0] * 9, lambda: [1.0])) == 0
    empty = offcoder.measure(b"", "ristad")
    assert (empty.coded_bits, empty.offline_bits, empty.bits_per_symbol) == (0, 0, None)


@pytest.mark.parametrize(
    "row", [[0, 1, 0], [1e-300, 1, 1e-300], [5e-324] * 3, [0.3333] * 3, [1, 2, 4], [-0.0, 1, 1]]
)
def test_odd_rows_are_normalized_and_every_symbol_is_coded(row):
    symbols = [0, 1, 2, 2, 0] * 40
    round_trip(symbols, lambda: row)
    round_trip(symbols, lambda: np.tile(row * 22, (200, 1)))


@pytest.mark.parametrize("d", [3, 64])
@pytest.mark.parametrize(
    ("value", "fault"), [(np.nan, "nan"), (np.inf, "inf"), (-1e-9, "-1e-09"), (0, "all zero")]
)
def test_a_bad_row_is_an_error_with_its_step(d, value, fault):
    rows = np.ones((700, d))
    rows[600, slice(None) if value == 0 else 1] = value
    with pytest.raises(OffcoderError, match=f"step 600 .*{fault}"):
        offcoder.encode([0] * 700, rows)
    with pytest.raises(OffcoderError, match=f"step 0 .*{fault}"):
        offcoder.encode([0], rows[600])


def test_rows_of_the_wrong_length():
    shrinking = Counting(3)
    shrinking.update = lambda _: shrinking.counts.pop()
    for probabilities, message in [
        (shrinking, "step 1 have shape"),
        ([[1, 1], [1]], "step 1"),
        (np.ones((3, 2)), "3 rows .* 2 symbols"),
    ]:
        with pytest.raises(OffcoderError, match=message):
            offcoder.encode([0, 0], probabilities)


def test_an_encoder_that_failed_gives_no_stream():
    encoder = offcoder.Encoder()
    with pytest.raises(OffcoderError):
        encoder.write([0, 0], [[1, 1], [0, 0]])
    with pytest.raises(OffcoderError, match="failed"):
        encoder.finish()


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        ([0, 300], "300 at position 1"),
        ([0, 0, -1], "-1 at position 2"),
        (np.array([1, -100], np.int8), "-100 at position 1"),
        ([0, 1.5], "1.5 at position 1"),
        (np.array([1.0]), "1.0 at position 0"),
        ([2**70], "at position 0"),
        ("abc", "not str"),
    ],
)
def test_a_bad_symbol_is_an_error_with_its_position(symbols, message):
    with pytest.raises(OffcoderError, match=message):
        offcoder.encode(symbols, np.ones(300))


@pytest.mark.parametrize("d", [70_000, 1_000_000])
def test_large_alphabets(d):
    symbols = np.array([d - 1, 0, 65_536, 65_535, d - 1])
    assert len(round_trip(symbols, lambda: np.ones(d))) <= 5 * np.log2(d) + 2
    round_trip(symbols, lambda: np.ones((5, d), np.float32))


def test_long_carries():
    """Decoding 1000... gives the symbols that keep the interval astride one half."""
    row = [0.3, 0.45, 0.25]
    symbols = offcoder.decode(bitarray("1" + "0" * 9000), row, 4000)
    assert round_trip(symbols, lambda: row)[1:4000].count() in (0, 3999)
    round_trip(symbols, lambda: np.tile(row, (4000, 1)))


def test_twenty_million_of_one_symbol_then_another():
    symbols = np.zeros(20_000_001, np.uint8)
    symbols[-1] = 1
    bits = offcoder.encode(symbols, offcoder.convert("laplace", "n1", 2))
    assert 0 <= len(bits) - np.log2(20_000_001 * 20_000_002) <= 2
    assert np.array_equal(
        offcoder.decode(bits, offcoder.convert("laplace", "n1", 2), len(symbols)), symbols
    )


def test_decoding_past_the_end_is_noticed():
    with pytest.raises(EOFError):
        offcoder.decode(bitarray("0101"), np.ones(256), 100)


def test_unpack_tells_a_different_predictor_from_damage():
    symbols = np.frombuffer(text(500), np.uint8)
    packed = offcoder.pack(symbols, Counting(256))
    assert np.array_equal(offcoder.unpack(packed, Counting(256)), symbols)
    with pytest.raises(OffcoderError, match="predictor differs"):
        offcoder.unpack(packed, Counting(256, 0.500001))
    for damaged in packed[:-1], b"", packed[:9] + b"?" + packed[10:]:
        with pytest.raises(OffcoderError, match="damaged"):
            offcoder.unpack(damaged, Counting(256))


def test_bytes_come_back_as_bytes():
    assert bytes(offcoder.unpack(offcoder.pack(b"abc", [1] * 256), [1] * 256)) == b"abc"
    with pytest.raises(ValueError, match="0 to 255"):
        bytes(offcoder.unpack(offcoder.pack([300], [1] * 301), [1] * 301))
