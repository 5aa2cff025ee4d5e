"""The golden archives by name. In `tests/`, `python -m golden.cases` writes what is missing.

`ARCHIVES` are stored and must decode. `ENCODED` adds those too large to store, and for all of them
the encoder's blocks must have the stored digest. Headers are pinned apart, since a later release
may spell the same settings more fully.
"""

import hashlib
import json
import re
import signal
from math import comb, log

import offcoder
from golden import lm_cases, model_cases, record_cases, values
from golden.inputs import FOLDER, contents

DIGESTS = FOLDER / "digests.json"
RECIPE_OF_LEVEL = {1: 1, 2: 1, 3: 1, 4: 2, 5: 2, 6: 2, 7: 3, 8: 3, 9: 4}
"""In 1.0.0, after whose levels some files are named."""
WIDE_CLASS = "class=given,sources=" + "|".join(["0.0625"] * 16 + ["0"] * 240)
"""Its contexts are so large that few fill the table of `backoff`."""


def recipe(number):
    return {"model": f"mixing:recipe={number}"}


def of_1_1_0(level):
    return {"model": record_cases.MODELS_OF_1_1_0[level]}


def method(model, estimator, conversion="n1", alphabet="bytes"):
    return {"model": model, "estimator": estimator, "conversion": conversion, "alphabet": alphabet}


def define_users_estimator():
    """Laplace's estimator, with a ratio that takes no logarithm and so is the same everywhere."""

    @offcoder.estimator("golden", label_invariant=True, ratio=lambda counts: counts + 1.0)
    def laplace(counts):
        n, orders = 0, 1
        for count in counts.tolist():
            n += count
            orders *= comb(n, count)
        return -log(orders * comb(n + len(counts) - 1, n))

    @offcoder.model("golden")
    class Counts:
        """At first T has no chance, and # a faint one."""

        def __init__(self, alphabet_size):
            self.counts = [
                0.0 if a == ord("T") else 1e-19 if a == ord("#") else 0.1
                for a in range(alphabet_size)
            ]

        def probabilities(self):
            return self.counts

        def update(self, symbol):
            self.counts[symbol] += 1


ARCHIVES = {}

# The mixer
for level, number in RECIPE_OF_LEVEL.items():
    ARCHIVES[f"level-{level}"] = "text", recipe(number)
for level in 1, 6, 7, 9:
    ARCHIVES[f"level-{level}-long"] = "long", recipe(RECIPE_OF_LEVEL[level])
for number in 1, 2, 3, 4:
    ARCHIVES[f"recipe-{number}-medley"] = "medley", recipe(number)
    ARCHIVES[f"recipe-{number}-full-table"] = "counting" if number > 2 else "longer", recipe(number)
for name in "records-65536", "records-65537":
    ARCHIVES[name] = name, recipe(3)
for name in "2047", "2048", "below-stripes", "stripes", "deep":
    ARCHIVES[name] = name, recipe(1)
for name in "short", "empty", "run":
    ARCHIVES[name] = name, recipe(2)
ARCHIVES["blocks-and-stored"] = "short", recipe(2) | {"block_size": 349}
ARCHIVES["mixing-seeded"] = "text", method("mixing:recipe=2", "ristad", alphabet="seen")
ARCHIVES["mixing-seeded-far"] = "medley", method("mixing:recipe=1", "nml", "plugin")
ARCHIVES["mixing-bits"] = "short", method("mixing:recipe=1", "good-turing", "hedge", "bits")

# The levels of 1.1.0
for form in 1, 2:
    for name in "mixed", "long", "refrains":
        ARCHIVES[f"sorting-{form}-{name}"] = name, of_1_1_0(form)
for name in "2047", "2048":
    ARCHIVES[f"sorting-{name}"] = name, of_1_1_0(1)
for number, level in (7, 3), (6, 9):
    for name in "mixed", "2047":
        ARCHIVES[f"recipe-{number}-{name}"] = name, of_1_1_0(level)
ARCHIVES["recipe-6-repeated"] = "repeated", of_1_1_0(9)
for level in 8, 9:
    ARCHIVES[f"far-{level}"] = "far", of_1_1_0(level)

# The levels of 1.2.0
for level in range(3, 10):
    ARCHIVES[f"fields-{level}-log"] = "log", {"level": level}
for level in 3, 6, 9:
    ARCHIVES[f"fields-{level}-sheet"] = "sheet", {"level": level}
for name in "32767", "32768", "prose", "colons":
    ARCHIVES[f"fields-{name}"] = name, {"level": 3}
for number, level in (8, 4), (9, 5):
    ARCHIVES[f"recipe-{number}-mixed"] = "mixed", {"level": level}
for level in 1, 2:
    ARCHIVES[f"stretches-{level}"] = "stretches", {"level": level}
ARCHIVES["stretches-far"] = "far", {"level": 9}

# The other models and the alphabets
for model in "order:k=2", "backoff", "ctw":
    ARCHIVES[model] = "text", {"model": model, "estimator": "ristad"}
for model in "order", "order:k=8", "backoff", "backoff:k=8", "ctw", "ctw:depth=0":
    ARCHIVES[f"{model}-medley"] = "medley" if "order" not in model else "text", {"model": model}
ARCHIVES["backoff-hedge"] = "text", method("backoff:k=2", "ristad", "hedge")
ARCHIVES["backoff-impossible"] = "text", method("backoff:k=0", "nml", "plugin")
ARCHIVES["backoff-faint"] = "switch", method("backoff:k=0", "map", alphabet="seen")
ARCHIVES["backoff-reset"] = "few-nibbles", method("backoff:k=8", f"bayes:{WIDE_CLASS}")
ARCHIVES["ctw-full-table"] = "short", method("ctw:depth=48", "bayes:depth=8")
ARCHIVES["ctw-beta-limit"] = "cycle", method("ctw:depth=3", "kt", alphabet="seen")
ARCHIVES["ctw-hedge"] = "short", method("ctw:depth=2", "ristad", "hedge")
ARCHIVES["ctw-impossible"] = "short", method("ctw:depth=2", "nml", "plugin")
for alphabet in "bytes", "bits", "seen", "words":
    ARCHIVES[alphabet] = "text", {"alphabet": alphabet}
ARCHIVES["words-medley"] = "medley", method("order:k=1", "good-turing", alphabet="words")

# Estimators and conversions
ARCHIVES["uniform"] = "short", {"estimator": "uniform", "alphabet": "seen"}
for estimator in "laplace", "dirichlet:alpha=0.1", "dirichlet":
    ARCHIVES[estimator] = "short", {"estimator": estimator}
for estimator, conversions in {
    "good-turing": ["n1", "lim", "hedge", "mix:horizon=9,tail=uniform"],
    "good-turing-finite": ["lim:horizon=9"],
    "ristad": ["n1", "lim", "hedge", "mix:horizon=9", "mix:horizon=9,tail=n1,prior=sparse"],
    "nml": ["n1", "lim", "hedge", "lim:horizon=9"],
    "tuned-dirichlet": ["n1", "plugin", "mix:horizon=9"],
}.items():
    for conversion in conversions:
        options = method("order:k=1", estimator, conversion, "seen")
        ARCHIVES[f"{estimator}-{conversion}"] = "text", options
for estimator, conversion in [
    ("bayes", "n1"),
    ("map:class=crowded", "n1"),
    ("map", "mix:horizon=99"),
    ("map", "mix:horizon=3000,tail=zero"),
]:
    options = method("order:k=8", estimator, conversion, "bits")
    ARCHIVES[f"{estimator}-{conversion}"] = "short", options
ARCHIVES["plain-mix"] = "text", {"estimator": "ristad", "conversion": "mix", "alphabet": "words"}
ARCHIVES["nml-plugin"] = "text", {"estimator": "nml", "conversion": "plugin"}
ARCHIVES["map-plugin"] = "run", {"estimator": "map", "conversion": "plugin", "alphabet": "bits"}
ARCHIVES["rat"] = "run", {"estimator": "good-turing", "conversion": "rat"}

# Large counts, and weights that drift far apart
for estimator, conversion in [
    ("tuned-dirichlet", "n1"),
    ("nml", "hedge"),
    ("ristad", "lim"),
    ("good-turing", "hedge"),
]:
    options = method("order:k=0", estimator, conversion, "seen")
    ARCHIVES[f"{estimator}-{conversion}-cycle"] = "cycle", options
for name, estimator in {
    "bayes": "bayes:depth=1",
    "map": "map:depth=1",
    "given": "bayes:class=given,sources=1|0;0.999|0.001;0.001|0.999",
    "weighted": "map:class=given,sources=1|0;0.9|0.1;0|1,weights=3|2|1",
}.items():
    ARCHIVES[f"{name}-switch"] = "switch", method("order:k=0", estimator, alphabet="seen")

# `rat` codes little but runs. It takes each estimator's scale, in each range of lengths.
for estimator in "good-turing-finite", "nml":
    ARCHIVES[f"{estimator}-rat"] = "zeros", {"estimator": estimator, "conversion": "rat"}
ARCHIVES["ristad-rat"] = "few-zeros", {"estimator": "ristad", "conversion": "rat"}
ARCHIVES["good-turing-finite-rat-far"] = "many-zeros", ARCHIVES["good-turing-finite-rat"][1]

# With `seen`, 1.0.0 stored a bare `mix`: its horizon and tail were left to defaults.
for estimator in "good-turing", "good-turing-finite", "nml", "tuned-dirichlet", "kt", "uniform":
    options = method("order:k=1", estimator, "mix", "seen")
    ARCHIVES[f"{estimator}-plain-mix"] = "short", options
for estimator in "ristad", "map", "map:depth=9", "bayes", "golden":
    ARCHIVES[f"{estimator}-plain-mix-binary"] = "digits", method("order", estimator, "mix", "seen")
ARCHIVES["golden-plain-mix"] = "short", method("order:k=1", "golden", "mix", "seen")
for estimator in "laplace", "uniform", "bayes:depth=2":
    options = method("order:k=1", estimator, "mix:horizon=12,tail=uniform", "seen")
    ARCHIVES[f"{estimator}-uniform-tail"] = "digits", options

ARCHIVES["tuned-dirichlet-close-race"] = "five-letters", method("order:k=0", "tuned-dirichlet")
ARCHIVES["good-turing-far-horizon"] = (
    "digits",
    method("order", "good-turing", "mix:horizon=1100", "seen"),
)

# Words and n-grams
for alphabet in "chars", "tokens", "tokens:split=space":
    ARCHIVES[alphabet] = "scripts", method("order:k=1", "pitman-yor", alphabet=alphabet)
    ARCHIVES[f"ngram-{alphabet}"] = "medley", method("ngram", "fitted-discounts", alphabet=alphabet)
for estimator in "kneser-ney", "witten-bell", "pitman-yor":
    ARCHIVES[estimator] = "text", method("order:k=1", estimator)
for estimator, conversion in [
    *((name, "n1") for name in ("kneser-ney", "witten-bell", "pitman-yor", "good-turing", "nml")),
    ("good-turing", "smooth"),
    ("ristad", "hedge"),
]:
    options = method("ngram:n=4", estimator, conversion, "tokens")
    ARCHIVES[f"ngram-{estimator}-{conversion}"] = "little-babble", options
ARCHIVES["ngram-labelled"] = "digits", method("ngram:n=4", "map", alphabet="seen")
ARCHIVES["smooth-words"] = "little-babble", method("order:k=0", "good-turing", "smooth", "tokens")
ARCHIVES["smooth-drifting"] = "stairs", method("order:k=0", "good-turing", "smooth")

# The user's code, within its tolerance
for model in "order:k=1", "backoff:k=1", "ngram:n=2", "ctw:depth=1":
    ARCHIVES[f"tolerant-{model}"] = "short", method(model, "golden", alphabet="seen")
for tolerance in "", ":tolerance=1e-12", ":tolerance=0.0001", ":tolerance=0.01":
    ARCHIVES[f"tolerant-model{tolerance}"] = (
        "few-zeros" if "0.01" in tolerance else "short",
        {"model": f"golden{tolerance}"},
    )

ENCODED = ARCHIVES | {f"recipe-{n}-babble": ("babble", recipe(n)) for n in (1, 2, 3, 4)}
ENCODED |= {
    "backoff-reset-unlabelled": ("nibbles", method("backoff:k=8", "kt")),
    "ctw-full-table-plain": ("some-babble", method("ctw:depth=48", "kt")),
    "tuned-dirichlet-babble": ("some-babble", method("order:k=0", "tuned-dirichlet")),
    "ristad-lim-words": ("some-babble", method("order:k=1", "ristad", "lim", "words")),
}
# 1.0.0 had no tolerance, and left these edges to a cost hint that depends on the alphabet.
ENCODED["golden-plain-mix-binary"] = "digits", method("order:tolerance=0", "golden", "mix", "seen")
ENCODED["golden-plain-mix"] = (
    "short",
    method("order:k=1,tolerance=0", "golden", "mix:edges=136363", "seen"),
)
for name in "babble", "counting", "stairs":
    ENCODED[f"ngram-{name}"] = name, method("ngram", "fitted-discounts", alphabet="tokens")
ENCODED["ngram-bytes"] = "some-babble", method("ngram:n=5", "fitted-discounts")
for alphabet in "tokens", "tokens:split=space":
    ENCODED[f"{alphabet}-every-character"] = (
        "every-character",
        method("ngram", "witten-bell", alphabet=alphabet),
    )
for level in 1, 2, 3, 9:
    ENCODED[f"level-{level}-babble"] = "babble" if level > 2 else "two-parts", of_1_1_0(level)
for level in range(3, 9):
    ENCODED[f"fields-{level}-long"] = "long-log", {"level": level}
for level in 4, 5:
    ENCODED[f"level-{level}-babble"] = "babble", {"level": level}
ENCODED["sorting-counting"] = "counting", of_1_1_0(2)
ENCODED["sorting-many-words"] = "many-words", of_1_1_0(1)
ENCODED["far-parts"] = "far-parts", of_1_1_0(8)
for name in "noise", "noise-repeated":
    ENCODED[name] = name, recipe(1)


def path(name):
    return FOLDER / f"good-{name.translate(str.maketrans(':=,', '---'))}.ofc"


def encoded(name):
    data, options = ENCODED[name]
    return offcoder.compress(contents(data), **options)


def blocks_digest(archive):
    """Of all that follows the header."""
    start = 6
    if archive[5] in (0, 255):
        size = shift = 0
        while archive[start] > 127:
            size, shift, start = size | (archive[start] & 127) << shift, shift + 7, start + 1
        start += 1 + (size | archive[start] << shift)
    return hashlib.sha256(archive[start + 2 :]).hexdigest()[:32]


def stored_digests():
    return json.loads(DIGESTS.read_text())


def check_stored(name):
    archive = path(name).read_bytes()
    assert offcoder.decompress(archive) == contents(ARCHIVES[name][0])
    assert blocks_digest(archive) == stored_digests()[name]


def check_encoder(name):
    archive = encoded(name)
    assert blocks_digest(archive) == stored_digests()[name]
    if name not in ARCHIVES or archive != path(name).read_bytes():
        assert offcoder.decompress(archive) == contents(ENCODED[name][0])


def check_records(name):
    assert record_cases.digest(name) == stored_digests()[name]


def check_value(name):
    assert values.digest(name) == stored_digests()[f"value: {name}"]


def check_all(patterns, most_seconds=None):
    """Without pytest, naming each case before it is tried. Those that match come first.

    A case that takes more than `most_seconds` of the CPU ends the process, since it may never end.
    """
    define_users_estimator()
    checks = {name: [check_stored] * (name in ARCHIVES) + [check_encoder] for name in ENCODED}
    checks |= {name: [check_records] for name in record_cases.NAMES}
    checks |= {
        f"flushed-{n}": [lambda _, n=n: record_cases.check_flushed(n)]
        for n in record_cases.FLUSHED_LEVELS
    }
    checks |= {name: [lm_cases.check] for name in lm_cases.CASES}
    checks |= {name: [model_cases.check] for name in model_cases.CASES}
    for name in values.VALUES:
        print(name, flush=True)
        check_value(name)
    for name in dict.fromkeys(n for p in [*patterns, ""] for n in checks if re.search(p, n)):
        print(name, flush=True)
        if most_seconds:
            signal.setitimer(signal.ITIMER_PROF, most_seconds)
        for check in checks[name]:
            check(name)


def write_missing():
    lm_cases.write_missing()
    model_cases.write_missing()
    record_cases.write_missing()
    define_users_estimator()
    digests = stored_digests()
    for name in ENCODED:
        if name not in digests:
            archive = encoded(name)
            assert offcoder.decompress(archive) == contents(ENCODED[name][0])
            digests[name] = blocks_digest(archive)
            if name in ARCHIVES and not path(name).exists():
                path(name).write_bytes(archive)
    for name in record_cases.NAMES:
        digests.setdefault(name, record_cases.digest(name))
    for name in values.VALUES:
        digests.setdefault(f"value: {name}", values.digest(name))
    DIGESTS.write_text(json.dumps(digests, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    write_missing()
