"""ARPA files, written and read. KenLM is the judge."""

import bz2
import gzip
import lzma
from math import comb, log, log10
from pathlib import Path

import pytest
from support import text

import offcoder
from offcoder.errors import DamagedError, SettingsError
from offcoder.estimators.registry import ESTIMATORS

SPACE = "tokens:split=space"
LINES = text(12_000).decode().splitlines()
TRAINING, HELD_OUT = LINES[:-30], [*LINES[-40:], "", "zzz"]
FOR_BITS = {"bayes", "map"}
SMALL = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-2\t<unk>\t0
-99\t<s>\t-0.5
-1\t</s>
-0.25\ta\t-0.125
-7.5e-1\tb\t0

\\2-grams:
-0.1\t<s> a
-0.2\ta b
-0.3\tb </s>

\\end\\
"""
LOGS = {"a b": -0.6, "b a": -0.5 - 0.75 - 0.25 - 0.125 - 1, "a c": -0.1 - 0.125 - 2 - 1}


def loaded(data):
    Path("m.arpa").write_bytes(data if isinstance(data, bytes) else data.encode())
    return offcoder.load("m.arpa")


def log_of(model, sentence):
    return -model.score(sentence).bits * log10(2)


@pytest.mark.parametrize(
    "spelt",
    [
        SMALL,
        SMALL.replace("\n", "\r\n"),
        "\ufeff" + SMALL,
        SMALL.replace("\t", "  "),
        f"Made by another tool\n\n{SMALL}",
        SMALL.replace("\t0\n", "\n").rstrip(),
        SMALL.replace("<unk>", "<UNK>").replace("-99", "-inf"),
        *(pack(SMALL.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
    ],
    ids=range(10),
)
def test_spellings(folder, spelt):
    model = loaded(spelt)
    assert {sentence: log_of(model, sentence) for sentence in LOGS} == pytest.approx(LOGS)
    assert model.score("a c")[1:3] == (3, 1) and model.score("a").bits_per_byte is None


def test_without_unk_an_unseen_word_costs_what_it_does_in_kenlm(folder):
    model = loaded(SMALL.replace("-2\t<unk>\t0\n", "").replace("1=5", "1=4"))
    assert log_of(model, "c") == pytest.approx(-0.5 - 100 - 1)


@pytest.mark.parametrize(
    ("spelt", "hint"),
    [
        (SMALL.replace("2=3", "2=4"), "line 16 .* after 3 2-grams"),
        (SMALL[:-7], "cut short"),
        (SMALL.replace("-0.2\t", "x\t"), "line 14 .* log probability"),
        (SMALL.replace("a b", "a"), "line 14 .* too few"),
        (SMALL.replace("a b", "a q"), "line 14 .* no unigram"),
        (SMALL.replace("a b", "<s> a"), "line 14 .* twice"),
        (SMALL.encode("utf-16"), "UTF-16"),
        (gzip.compress(SMALL.encode())[:-20], "gz file is damaged or cut short"),
        ("", "nor an ARPA file"),
    ],
    ids=range(9),
)
def test_damage_is_named(folder, spelt, hint):
    with pytest.raises(DamagedError, match=hint):
        loaded(spelt)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst", ".ofc"])
def test_what_is_written_reads_back_and_marks_stay_text(folder, suffix):
    marks = "<s> </s> <unk> \\<s> \\data\\"
    model = offcoder.train([*TRAINING, marks], model="ngram:n=4", alphabet=SPACE)
    model.save(path := folder / f"m.arpa{suffix}")
    assert (b"\\1-grams:" in path.read_bytes()[:200]) == (not suffix)
    for ours, again in zip(
        *(m.scores([*HELD_OUT, marks]) for m in (model, offcoder.load(path))), strict=True
    ):
        assert again[:5] == pytest.approx(ours[:5], rel=1e-5)
    assert again.unseen_symbols == 0


def test_only_tokens_make_an_arpa_file(folder):
    for model in offcoder.train(LINES, model="ngram"), offcoder.train(LINES):
        with pytest.raises(SettingsError, match="ARPA"):
            model.save("m.arpa")
    assert not list(folder.iterdir())


def two_part(counts):
    n, d = int(counts.sum()), len(counts)
    fit = sum(count * log(count / n) for count in counts[counts > 0].tolist())
    return fit - log(comb(n + d - 1, d - 1))


@pytest.mark.long
@pytest.mark.parametrize("estimator", sorted({*ESTIMATORS.built_in, "two-part"} - FOR_BITS))
def test_kenlm_reads_our_file(folder, estimator):
    kenlm = pytest.importorskip("kenlm")
    offcoder.estimator("two-part", of="counts", label_invariant=True)(two_part)
    for n, min_count in (1, 1), (3, 1), (4, 2):
        options = {"model": f"ngram:n={n}", "estimator": estimator, "min_count": min_count}
        model = offcoder.train(TRAINING[:80], alphabet=SPACE, **options)
        model.save("m.arpa", overwrite=True)
        judge = kenlm.Model("m.arpa")
        for sentence in HELD_OUT + TRAINING[:10]:
            theirs = sum(word[0] for word in judge.full_scores(sentence))
            assert log_of(model, sentence) == pytest.approx(theirs, abs=1e-4)
