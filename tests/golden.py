"""The archives that pin format 1. Run as a script, this writes those that are missing."""

from support import DATA

import offcoder

FOLDER = DATA / "golden"
TEXT = (FOLDER / "text.txt").read_bytes()
"""The start of the manual's page of theory, as it was when the format was frozen."""
CONTENTS = {
    "text": TEXT,
    "short": TEXT[:700],
    "empty": b"",
    "run": b"a" * 3000,
    # Long enough for stripes, and repetitive enough to stay small.
    "long": b"".join(TEXT[start * 61 % 3000 :] for start in range(420)),
}

CASES = {f"level-{level}": ("text", {"level": level}) for level in range(1, 10)}
CASES |= {f"level-{level}-long": ("long", {"level": level}) for level in (1, 6, 7, 9)}
CASES |= {name: (name, {}) for name in ("short", "empty", "run")}
CASES["blocks-and-stored"] = "short", {"block_size": 349}
CASES["mixing-seeded"] = "text", {"model": "mixing", "estimator": "ristad", "alphabet": "seen"}
for model in "order:k=2", "backoff", "ctw":
    CASES[model] = "text", {"model": model, "estimator": "ristad"}
for alphabet in "bytes", "bits", "seen", "words":
    CASES[alphabet] = "text", {"alphabet": alphabet}
CASES["uniform"] = "short", {"estimator": "uniform", "alphabet": "seen"}
for estimator in "laplace", "dirichlet:alpha=0.1":
    CASES[estimator] = "short", {"estimator": estimator}
for estimator, conversions in {
    "good-turing": ["n1", "lim", "hedge", "mix:horizon=9,tail=uniform"],
    "good-turing-finite": ["lim:horizon=9"],
    "ristad": ["n1", "lim", "hedge", "mix:horizon=9", "mix:horizon=9,tail=n1,prior=sparse"],
    "nml": ["n1", "lim", "hedge", "lim:horizon=9"],
    "tuned-dirichlet": ["n1", "plugin", "mix:horizon=9"],
}.items():
    for conversion in conversions:
        options = {"estimator": estimator, "conversion": conversion, "alphabet": "seen"}
        CASES[f"{estimator}-{conversion}"] = "text", options | {"model": "order:k=1"}
for estimator, conversion in [
    ("bayes", "n1"),
    ("map:class=crowded", "n1"),
    ("map", "mix:horizon=99"),
    ("map", "mix:horizon=3000,tail=zero"),
]:
    options = {"estimator": estimator, "conversion": conversion, "alphabet": "bits"}
    CASES[f"{estimator}-{conversion}"] = "short", options | {"model": "order:k=8"}
CASES["plain-mix"] = "text", {"estimator": "ristad", "conversion": "mix", "alphabet": "words"}
CASES["nml-plugin"] = "text", {"estimator": "nml", "conversion": "plugin"}
CASES["map-plugin"] = "run", {"estimator": "map", "conversion": "plugin", "alphabet": "bits"}
CASES["rat"] = "run", {"estimator": "good-turing", "conversion": "rat"}


def path(name):
    return FOLDER / f"good-{name.translate(str.maketrans(':=,', '---'))}.ofc"


if __name__ == "__main__":
    for name, (contents, options) in CASES.items():
        if not path(name).exists():
            path(name).write_bytes(offcoder.compress(CONTENTS[contents], **options))
