"""Trained n-gram models, in Python."""

import multiprocessing
import pickle
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from itertools import count, islice, product
from math import log2

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, is_private, text

import offcoder
from offcoder.errors import DamagedError, InputError, MemoryLimitError, SettingsError
from offcoder.trained.ngrams import corpus, model_file
from offcoder.trained.texts import TextInParts

SPACE = "tokens:split=space"
ALPHABETS = ["tokens", SPACE, "words", "chars", "seen", "bytes"]
TRAINING, HELD_OUT = text(30_000)[:27_000], text(30_000)[27_000:] + " é <s> </s> <unk>".encode()
LINES = HELD_OUT.splitlines()
STORED_TEXT = text(1500)[900:] + " zq,  é\r\n(1)".encode()
STORED_SCORES = {
    "tokens": (518.529813798, 114, 35, 23.401143738, 9.66414286923, 2.54513579023),
    "space": (503.727493971, 112, 33, 22.5892882655, 9.4717930402, 2.57584889526),
    "chars": (1706.84985876, 612, 8, 6.91136349238, 6.5875223295, 2.98635928552),
}


@cache
def dictionary():
    return offcoder.train(TRAINING.splitlines())


@cache
def trained(alphabet=SPACE, n=3, **options):
    return offcoder.train([TRAINING], model=f"ngram:n={n}", alphabet=alphabet, **options)


@pytest.mark.parametrize(
    ("alphabet", "estimator"),
    [
        *product(ALPHABETS, ["kneser-ney"]),
        *product([SPACE], [None, "witten-bell", "pitman-yor", "good-turing", "kt", "ristad"]),
    ],
)
def test_the_table_scores_as_the_frozen_model_codes(alphabet, estimator):
    options = {"model": "ngram:n=3", "alphabet": alphabet, "train": TRAINING, "frozen": True}
    measured = offcoder.measure(HELD_OUT, estimator, **options)
    score = trained(alphabet, estimator=estimator).score(HELD_OUT)
    assert score.symbols == measured.symbols
    assert (score.bits, score.perplexity, score.bits_per_byte) == pytest.approx(
        (measured.online_bits, measured.perplexity, measured.bits_per_byte), rel=1e-6
    )
    if alphabet != "bytes":
        assert score.unseen_symbols == measured.unseen_symbols > 0
        assert score.perplexity_seen == pytest.approx(measured.perplexity_seen, rel=1e-6)
    assert offcoder.costs(HELD_OUT, estimator, **options).sum() == pytest.approx(score.bits)


@pytest.mark.parametrize("alphabet", [*ALPHABETS, None])
def test_bits_per_byte_is_a_real_code(alphabet):
    samples = ["a", "a b", "ab", "b a", "a\nb", "a a", "b"] * 20
    model = offcoder.train(samples, model=alphabet and "ngram:n=2", alphabet=alphabet)
    texts = ["".join(each) for size in range(1, 6) for each in product("ab \nc", repeat=size)]
    scores = zip(texts, model.scores(texts), strict=True)
    total = sum(2 ** (-score.bits_per_byte * len(text)) for text, score in scores)
    assert 0.05 < total <= 1


def test_less_training_lowers_the_perplexity_but_not_the_bits_per_byte():
    little = offcoder.train([TRAINING[:200]], model="ngram", alphabet=SPACE).score(HELD_OUT)
    much = trained().score(HELD_OUT)
    assert little.perplexity < much.perplexity and little.bits_per_byte > much.bits_per_byte


@given(st.lists(st.sampled_from([*LINES[:9], b"", b" \r\n", b"\xc3", b"\xa9 \xff", TRAINING])))
def test_a_score_does_not_depend_on_the_batch(texts):
    for model in trained("tokens"), trained(), trained("chars"):
        for together, each in zip(model.scores(texts), texts, strict=True):
            assert together == pytest.approx(model.score(each))


def test_scores_are_lazy_and_threads_share_a_model():
    endless = (LINES[i % len(LINES)] for i in count())
    assert len(list(islice(trained().scores(endless), 5000))) == 5000
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trained().score, LINES * 20)) == list(map(trained().score, LINES)) * 20


@pytest.mark.parametrize("min_count", [1, 2, 5])
@pytest.mark.parametrize("start", ["", "zzz", LINES[2].decode()[:30].rpartition(" ")[0], "a\n"])
def test_the_next_tokens_are_those_that_score_best(start, min_count):
    model = trained(min_count=min_count)
    ranked = model.most_likely(start, 1 << 30)
    chances = [chance for _, chance in ranked]
    assert chances == sorted(chances, reverse=True) and 0.99 < sum(chances) <= 1 + 1e-6
    assert model.most_likely(start, 3) == ranked[:3]


def test_a_score_is_the_product_of_the_next_tokens_chances():
    words = TRAINING.decode().splitlines()[3].split()[::-1] + TRAINING.decode().split()[:3]
    steps = enumerate([*words, "</s>"])
    chances = [dict(trained().most_likely(" ".join(words[:i]), 1 << 30))[w] for i, w in steps]
    assert trained().score(" ".join(words)).bits == pytest.approx(-sum(map(log2, chances)))


@pytest.mark.parametrize("least", [2, 3])
def test_pruning_keeps_what_occurs_often_enough(least):
    lines = [["<s>", *line.split(), "</s>"] for line in TRAINING.splitlines() if line.split()]
    for n in 2, 3:
        grams = [tuple(line[i : i + n]) for line in lines for i in range(len(line) - n + 1)]
        often = sum(times >= least for times in Counter(grams).values())
        assert trained(min_count=least).counts[n - 1] == often
    assert trained(min_count=least).counts[0] == trained().counts[0]


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_it_does_not_matter_how_the_text_arrives(alphabet, monkeypatch):
    data = HELD_OUT + b"x" * 500 + HELD_OUT
    whole = offcoder.train([data], model="ngram", alphabet=alphabet, estimator="kneser-ney")
    monkeypatch.setattr(corpus, "BATCH_BYTES", 97)
    parts = TextInParts(data[i : i + 13] for i in range(0, len(data), 13))
    again = offcoder.train([parts], model="ngram", alphabet=alphabet, estimator="kneser-ney")
    assert bytes(again) == bytes(whole)


def test_a_saved_model_is_private_and_replaces_nothing(folder):
    trained().save("m.ofd")
    trained().save("m.ofd")
    with pytest.raises(FileExistsError):
        trained(n=2).save("m.ofd")
    loaded = offcoder.load("m.ofd")
    assert is_private(folder / "m.ofd") and loaded.id == trained().id
    assert loaded.score(HELD_OUT) == trained().score(HELD_OUT)
    assert len(pickle.dumps(loaded)) < 1000
    with pytest.raises(offcoder.OffcoderError, match="only a dictionary compresses"):
        offcoder.Dictionary.load("m.ofd")


def test_processes_score_alike(folder):
    trained().save("m.ofd")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for model in trained(n=2), offcoder.load("m.ofd"), offcoder.train(LINES):
            assert list(model.scores(LINES, executor=pool)) == list(model.scores(LINES))


@given(st.integers(0), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(place, change, has_right_checksum):
    data = bytearray(bytes(trained(n=3, min_count=3)))
    start = model_file.CHECKED_FROM
    data[start + place % (len(data) - start)] ^= change
    if has_right_checksum:
        data[start - 16 : start] = xxhash.xxh3_128_digest(data[start:])
    try:
        model = offcoder.NgramModel.from_bytes(bytes(data))
    except DamagedError:
        return
    assert has_right_checksum and model.score(HELD_OUT).symbols > 0


@pytest.mark.parametrize("alphabet", ["tokens", "space", "chars"])
def test_stored_models_keep_their_scores(alphabet):
    score = offcoder.load(DATA / "models" / f"{alphabet}.ofd").score(STORED_TEXT)
    assert score == pytest.approx(STORED_SCORES[alphabet], rel=1e-9)


@pytest.mark.parametrize(
    ("samples", "options", "error", "hint"),
    [
        ("one text", {}, InputError, "iterable"),
        ([" ", ""], {"alphabet": "tokens"}, InputError, "nothing to train on"),
        ([1], {}, InputError, "str or bytes"),
        (LINES, {"model": "mixing"}, SettingsError, "cannot be kept"),
        (LINES, {"alphabet": "bits"}, SettingsError, "does not read text"),
        (LINES, {"min_count": 0}, SettingsError, "min_count"),
        (LINES, {"model": None, "min_count": 2}, SettingsError, "only a level"),
        ([text(300_000)], {"memory_limit": 1 << 20}, MemoryLimitError, "smaller n"),
    ],
)
def test_what_is_refused(samples, options, error, hint):
    with pytest.raises(error, match=hint):
        offcoder.train(samples, **{"model": "ngram:n=5"} | options)


def test_dictionaries_classify():
    kinds = {"prose": TRAINING.splitlines(), "json": [f'{{"id": {i}}}' for i in range(300)]}
    models = {kind: offcoder.train(samples) for kind, samples in kinds.items()}
    for kind, sample in ("prose", LINES[1]), ("json", '{"id": 912}'), ("prose", HELD_OUT * 30):
        assert min(models, key=lambda name: models[name].score(sample).bits) == kind
    record = max(LINES, key=len)
    assert abs(models["prose"].score(record).bits / 8 + 4 - len(models["prose"].pack(record))) < 3


@given(st.sampled_from([*LINES[:9], b"\n", b"a\nb\n\n", HELD_OUT]))
def test_a_dictionary_scores_a_record_in_one_call_as_it_does_step_by_step(record):
    model = dictionary()
    assert model.score(record).bits == pytest.approx(model._ideal_bits(record), rel=1e-12)
