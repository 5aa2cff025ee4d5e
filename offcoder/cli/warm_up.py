"""Small jobs that between them call every kernel, so that all are compiled ahead of need."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import offcoder
from offcoder.alphabets.registry import ALPHABETS
from offcoder.analysis.combinations import combinations
from offcoder.codecs.presets import BEST_WITHOUT_NETWORK, HIGHEST_LEVEL, PRESETS
from offcoder.codecs.registry import MODELS
from offcoder.system import progress
from offcoder.system.parallel import Job

TEXT = b"Small jobs that call every kernel, on a text that is long enough for all. " * 3000
LOG = b"".join(b"%d,and a table\n" % number for number in range(3000))
SHORT = TEXT[:200]
BINARY_MODELS = "ctw", "mixing"
NGRAM_ESTIMATORS = "kneser-ney", "witten-bell", "pitman-yor", "good-turing", "kt"


def _round_trip(data: bytes = TEXT, **options: Any) -> None:
    offcoder.decompress(offcoder.compress(data, threads=1, **options), threads=1)


def _coder() -> None:
    for rows in np.ones(2), np.ones((1, 2)), np.ones((1, 2), np.float32):
        offcoder.unpack(offcoder.pack([1], rows), rows)
    offcoder.convert().probabilities()


def _records() -> None:
    dictionary = offcoder.train([SHORT])
    dictionary.unpack(dictionary.pack(SHORT))
    for given in dictionary, None:
        offcoder.compress(SHORT, dictionary=given)
        (compressor := offcoder.Compressor(dictionary=given)).compress(SHORT)
        compressor.sync()


def _trained() -> None:
    model = offcoder.train([TEXT], model="ngram", alphabet="tokens", min_count=2)
    model.score(SHORT)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.arpa"))
        list(offcoder.load(path).scores([SHORT]))


def _bernoulli() -> None:
    offcoder.bernoulli_losses("dyadic", 0.5, 1)
    offcoder.bernoulli_estimates("dyadic", "0")


def _quietly(call: Callable[[], object]) -> None:
    with progress.quietly():
        call()


def rehearsals(everything: bool, with_lm: bool) -> list[Job]:
    calls: list[Callable[[], object]] = [
        partial(_round_trip, model=p.model)
        for p in PRESETS
        if p.levels and max(p.levels) <= BEST_WITHOUT_NETWORK
    ]
    levels = range(1, BEST_WITHOUT_NETWORK + 1)
    calls += [partial(offcoder.compress, data, level) for level in levels for data in (SHORT, LOG)]
    models = [model for model in MODELS.built_in if model not in ("lm", "sorting")]
    calls += [partial(_round_trip, model=model) for model in models]
    if with_lm:
        with_network = range(BEST_WITHOUT_NETWORK + 1, HIGHEST_LEVEL + 1)
        calls += [partial(_round_trip, SHORT[:70], level=level) for level in with_network]
    calls += [partial(_round_trip, alphabet=alphabet) for alphabet in ALPHABETS]
    calls.append(partial(offcoder.measure, "é", alphabet="tokens"))
    calls += [_coder, _records, _trained, _bernoulli]
    calls += [partial(offcoder.measure, SHORT, e, model="ngram") for e in NGRAM_ESTIMATORS]
    for alphabet, d in ("bytes", 256), ("bits", 2):
        for _, estimator, conversion in combinations(d)[0]:
            if "horizon" in conversion:
                conversion = f"mix:horizon={min(int(conversion.partition('=')[2]), 4)}"
            options: Any = {"estimator": estimator, "conversion": conversion, "alphabet": alphabet}
            calls.append(partial(offcoder.measure, TEXT, **options))
            if everything:
                calls.append(partial(offcoder.worst_case, estimator, conversion, d, 1))
                calls += [
                    partial(offcoder.measure, TEXT, model=model, **options)
                    for model in models
                    if d == 2 or model not in BINARY_MODELS
                ]
    return [Job(_quietly, (call,), size=1) for call in calls]
