"""Several files, alphabets and training texts, and the interval of a pooled row."""

import gzip
from math import log
from pathlib import Path

import numpy as np
import pytest
from golden import networks
from support import text

import offcoder
from offcoder.alphabets.tokens import Tokens
from offcoder.analysis import bootstrap, frozen
from offcoder.analysis.comparison import Comparison
from offcoder.analysis.text import Reading
from offcoder.system.parallel import Pipeline

TEXTS = {f"t{seed}": text(400 + 100 * seed, seed) for seed in range(10)}
TWO = {name: TEXTS[name] for name in ("t8", "t9")}


def coin(theta):
    """An estimator that learns nothing, so its expected cost for each bit is known."""
    return f"bayes:{offcoder.source_class([theta])}"


def tosses(generator, theta, size):
    return np.packbits(generator.random(8 * size) < theta).tobytes()


@pytest.mark.parametrize(("files", "spread", "over"), [(10, 0.1, "files"), (2, 0, "segments")])
def test_the_interval_holds_the_truth_19_times_in_20(files, spread, over):
    """Each file has a size and a bias of its own. The mean bias is 0.2."""
    truth = 8 * (0.2 * np.log2(0.25 / 0.4) + 0.8 * np.log2(0.75 / 0.6))
    generator, held, trials = np.random.default_rng(0), 0, 200
    for _ in range(trials):
        biases = generator.uniform(0.2 - spread, 0.2 + spread, files)
        texts = [tosses(generator, bias, generator.integers(100, 300)) for bias in biases]
        best, other = offcoder.compare(
            texts, [coin(0.25), coin(0.4)], "n1", alphabet="bits", pool=True, threads=1
        )
        assert (best.estimator, other.resampled) == (coin(0.25), over)
        held += other.behind_low <= truth <= other.behind_high
    assert 0.91 <= held / trials <= 0.99  # 2.6 standard errors either way


def test_the_interval_is_paired_and_seeded():
    """Whatever the rates, a method that always loses 2 bits a byte loses just that."""
    sizes = np.arange(100, 1100, 100)
    differences = np.array([2.0 * sizes, sizes * np.arange(10), sizes * np.arange(10)])
    constant, first, second = bootstrap.paired_intervals(differences, sizes)
    assert constant == pytest.approx([2, 2]) and first[0] < 6 < first[1]
    assert list(first) == list(second) == list(bootstrap.paired_intervals(differences, sizes)[1])


@pytest.mark.parametrize(("count", "over"), [(10, "files"), (9, "segments"), (1, "segments")])
def test_a_pooled_row_is_the_sum_of_its_files(count, over):
    texts = dict(list(TEXTS.items())[:count]) | {"empty": b""}
    options = ["kt", "ristad"], "n1", (), ["bytes", "words"]
    each, pooled = (offcoder.compare(texts, *options, pool=pool) for pool in (False, True))
    size = sum(map(len, texts.values()))
    assert len(pooled) == 4 and (pooled[0].behind_low, pooled[0].behind_high) == (0, 0)
    assert [row.behind_best for row in pooled] == sorted(row.behind_best for row in pooled)
    for row in pooled:
        own = [m for m in each if (m.estimator, m.alphabet) == (row.estimator, row.alphabet)]
        bits = sum(m.coded_bits + m.side_bits for m in own if m.symbols)
        assert (row.files, row.bytes, row.resampled) == (count, size, over)
        assert row.bits_per_byte == pytest.approx(bits / size)
        assert row.behind_best == pytest.approx(row.bits_per_byte - pooled[0].bits_per_byte)
        assert row.behind_low <= row.behind_best <= row.behind_high


@pytest.mark.parametrize("alphabet", ["bytes", "bits", "tokens", "chars"])
def test_segments_are_the_same_bytes_in_every_alphabet(alphabet):
    data = b"aa " * 500 + text(100)[::-1].ljust(100) + b"aa " * 133 + b" "
    comparison = Comparison(["kt"], ["n1"], ["order:k=8"], [Reading(alphabet)], {}, False)
    (outcome,), _ = comparison.run(comparison.plan(data, True), None, Pipeline(1))
    assert outcome.segment_bits[1:].argmax() + 1 == 15  # bytes 1,500 to 1,600
    assert outcome.segment_bits.sum() == pytest.approx(outcome.measurement.online_bits)


def test_a_frozen_models_interval_does_not_depend_on_the_encoding():
    """Its rates are for each byte of UTF-8, whatever the file's size."""

    def distances(encoding):
        data, train = (TEXTS[name].decode("ascii").encode(encoding) for name in ("t9", "t8"))
        options = {"train": train, "frozen": True, "encoding": encoding, "pool": True}
        _, second = offcoder.compare(data, "kt", "n1", ["order", "ngram"], "chars", **options)
        return second.behind_low, second.behind_best, second.behind_high

    assert distances("utf-32-le") == pytest.approx(distances("utf-8"))


def test_methods_without_a_finite_cost_for_each_symbol():
    _, second = offcoder.compare(TWO, models=["sorting", "order"], estimators="kt", pool=True)
    assert second.behind_low < second.behind_best < second.behind_high
    n1, plugin, rat = offcoder.compare(TWO, "nml", ["rat", "plugin", "n1"], pool=True)
    assert n1.behind_best == 0 < plugin.behind_best < plugin.behind_high < np.inf
    assert (rat.conversion, rat.files, rat.bits_per_byte, rat.behind_low) == ("rat", 0, None, None)


def test_a_horizon_that_differs_between_files_is_one_method():
    texts = {"two": b"abba" * 9, "three": b"abc" * 9}
    assert len({m.conversion for m in offcoder.compare(texts, "nml", "mix", (), "seen")}) == 2
    (row,) = offcoder.compare(texts, "nml", "mix", (), "seen", pool=True)
    assert (row.conversion, row.files) == ("mix", 2)


def test_too_little_to_pool():
    _, second = offcoder.compare(b"abc", ["kt", "ristad"], "n1", pool=True)
    assert second.behind_best > 0 and second.behind_low is second.resampled is None
    for data, reason in (b"", "no file has a byte"), ([0, 1], "by the byte"), ({}, "no text"):
        with pytest.raises(ValueError, match=reason):
            offcoder.compare(data, "kt", pool=True)


def test_nats():
    bits, nats = (
        offcoder.compare(TWO, ["kt", "ristad"], "n1", pool=True, unit=unit)
        for unit in ("bits", "nats")
    )
    assert nats[1].behind_high == pytest.approx(bits[1].behind_high * log(2))
    assert nats[1].nats_per_byte == pytest.approx(bits[1].bits_per_byte * log(2))
    assert nats.to_frame("bits").behind_low[1] == pytest.approx(bits[1].behind_low)
    with pytest.raises(ValueError, match="unknown unit 'bans'"):
        offcoder.compare(b"a", unit="bans")


def test_a_model_skips_the_alphabets_that_it_cannot_take(caplog):
    models = ["sorting", "ctw", "ngram"]
    found = offcoder.compare(text(300), models=models, alphabet=["tokens:split=space", "bytes"])
    assert {(m.model.split(":")[0], m.alphabet) for m in found} == {
        *((model, "bytes") for model in models),
        ("ngram", "tokens:split=space"),
    }
    assert [m.bits_per_byte for m in found] == sorted(m.bits_per_byte for m in found)
    assert not caplog.text
    offcoder.compare(text(300), models=["sorting", "ngram"], alphabet="tokens")
    assert "takes only the alphabet bytes" in caplog.text


def test_paths_and_training_texts(folder):
    (folder / "in" / "deep").mkdir(parents=True)
    Path("in/a").write_bytes(TEXTS["t1"])
    Path("in/deep/b.gz").write_bytes(gzip.compress(TEXTS["t2"]))
    found = offcoder.compare(Path("in"), "kt", "n1", train=[Path("in/a"), Path("in")])
    texts = {Path("in/a"): TEXTS["t1"], Path("in/deep/b.gz"): TEXTS["t2"]}
    trains = {Path("in/a"): TEXTS["t1"], Path("in"): TEXTS["t1"] + TEXTS["t2"]}
    assert {(Path(m.file), Path(m.train)): m for m in found} == {
        (file, train): offcoder.measure(data, "kt", train=learnt)
        for file, data in texts.items()
        for train, learnt in trains.items()
    }


def test_a_frozen_reading_is_made_once(monkeypatch):
    made, corpus = [], frozen.Corpus
    monkeypatch.setattr(frozen, "Corpus", lambda *given: made.append(given) or corpus(*given))
    monkeypatch.setattr(Tokens, "split", None)
    options = {"alphabet": "tokens", "train": TEXTS["t0"], "frozen": True}
    _, second = offcoder.compare(TWO, models="ngram", **options)
    assert len(made) == 1 and second == offcoder.measure(TEXTS["t9"], model="ngram", **options)


@pytest.mark.parametrize("alphabet", ["tokens", "tokens:split=space", "words", "chars", "bytes"])
def test_a_frozen_model_has_a_cost_for_each_symbol_of_the_alphabet(alphabet):
    options = {"model": "ngram", "alphabet": alphabet}
    for data in "", " \n", "a", "a\n", "\n a b \r\n\r\nc ", "a\rb\n\n":
        after = offcoder.costs(data, train="a b c\n", frozen=True, **options)
        assert len(after) == len(offcoder.costs(data, **options)), data


def test_a_network_and_an_ngram_of_tokens_share_a_table(caplog):
    models = [f"lm:path={networks.tiny()}", "ngram"]
    found = offcoder.compare(TEXTS["t0"], models=models, alphabet=["bytes", "tokens"], pool=True)
    methods = sorted((row.model.split(":")[0], row.alphabet) for row in found)
    assert methods == [("lm", "bytes"), ("ngram", "bytes"), ("ngram", "tokens")] and not caplog.text
    assert all(row.behind_low < row.behind_best < row.behind_high for row in found[1:])
