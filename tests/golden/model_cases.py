"""Golden n-gram models. Training may change; how a stored model scores a text may not."""

import json
from math import isclose

import offcoder
from golden.inputs import FOLDER, SCRIPTS, TEXT

MODELS = FOLDER.parent / "models"
SCORES = MODELS / "scores.json"
TRAINING = [TEXT[:1500], SCRIPTS.encode(), b"a <s> b </s> <unk> \\<s>"]
GAPS = b"".join(
    b"a%s%c\ta%c " % (b" " * (byte % 19), byte, byte) * (byte % 5) for byte in range(256)
)
"""More kinds than are kept, and each class of byte with its own."""
CASES = {
    "gaps.ofd": {"alphabet": "tokens:split=space"},
    "tokens.ofd": {"alphabet": "tokens"},
    "space.ofd": {"alphabet": "tokens:split=space"},
    "chars.ofd": {"alphabet": "chars"},
    "words.ofd": {"alphabet": "words", "min_count": 2},
    "bytes.ofd": {"alphabet": "bytes"},
    "seen.ofd": {"alphabet": "seen", "estimator": "good-turing"},
    "tokens.arpa": {"alphabet": "tokens"},
    "kenlm.ofd": {"alphabet": "tokens:split=space"},
}
"""The last has been through an ARPA file without our comment, as another tool's would be."""
BESIDE_GAPS = b"".join(b"a %c a%c\n" % (byte, byte) for byte in range(256))
SCORED = [TEXT[900:1800], SCRIPTS.encode(), TRAINING[2], BESIDE_GAPS, b""]


def scores(name):
    model = offcoder.load(MODELS / name)
    found = [model.score(SCORED[0]), *model.scores([*SCORED[1:], GAPS])]
    return [[s.bits, s.symbols, s.unseen_symbols, s.bits_per_byte or 0] for s in found]


def check(name):
    for found, stored in zip(scores(name), json.loads(SCORES.read_text())[name], strict=True):
        assert all(isclose(*pair, rel_tol=1e-12) for pair in zip(found, stored, strict=True))


def _write(path, options):
    model = offcoder.train(
        [*TRAINING, GAPS] if path.stem == "gaps" else TRAINING, model="ngram:n=3", **options
    )
    if path.stem == "kenlm":
        model.save(arpa := path.with_suffix(".arpa"))
        arpa.write_bytes(b"\\data\\" + arpa.read_bytes().partition(b"\\data\\")[2])
        model = offcoder.load(arpa)
        arpa.unlink()
    model.save(path)


def write_missing():
    stored = json.loads(SCORES.read_text()) if SCORES.exists() else {}
    for name, options in CASES.items():
        if not (MODELS / name).exists():
            _write(MODELS / name, options)
        stored.setdefault(name, scores(name))
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in stored.items())
    SCORES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
