"""Archives must not depend on the CPU."""

import hashlib
import json
import tomllib

import numpy as np
import pytest
from golden import lm_cases
from golden.inputs import contents
from support import ROOT, python, text

import offcoder

LONG = 700_000
PAIRS = [(name, "n1") for name in ("uniform", "laplace", "kt", "dirichlet:alpha=0.3")]
PAIRS += [("kt", "mix:horizon=20,tail=uniform"), ("nml", "plugin"), ("tuned-dirichlet", "plugin")]
for _name in "good-turing", "good-turing-finite", "ristad", "nml":
    PAIRS += [(_name, c) for c in ("n1", "lim", "hedge", "lim:horizon=20", "mix:horizon=20")]
PAIRS += [("tuned-dirichlet", c) for c in ("n1", "lim:horizon=20", "mix:horizon=20,prior=sparse")]
BINARY_PAIRS = [("bayes", c) for c in ("n1", "mix:horizon=300,tail=uniform")]
BINARY_PAIRS += [("map", c) for c in ("n1", "plugin", "lim:horizon=300", "mix:horizon=300")]


def digests():
    found = {}

    def add(data, **options):
        archive = offcoder.compress(data, **options)
        assert len(archive) < len(data), options  # a stored block would prove nothing
        found[str(options)] = hashlib.sha256(archive).hexdigest()

    for level in 1, 2, 3, 6, 7, 9:
        add(text(1_100_000), level=level)
        add(contents("long-log"), level=level, block_size=1 << 21)
    add(text(LONG), model="mixing", estimator="ristad")
    add(text(LONG), model="backoff")
    add(text(LONG), model="ctw")
    add(text(LONG), estimator="ristad", alphabet="words")
    for estimator, conversion in PAIRS:
        # The short contexts of order 2 keep a lattice in use all along.
        model = "order:k=2" if "horizon" in conversion else "order:k=0"
        alphabet = "seen" if estimator == "uniform" else "bytes"
        add(text(LONG), estimator=estimator, conversion=conversion, model=model, alphabet=alphabet)
    skewed = bytes(byte & byte >> 1 for byte in text(LONG // 8))
    for estimator, conversion in BINARY_PAIRS:
        add(skewed, estimator=estimator, conversion=conversion, model="order:k=8", alphabet="bits")
    for estimator in "good-turing", "good-turing-finite", "nml":
        add(bytes(5000), estimator=estimator, conversion="rat")
    for name in "lm-tiny", "lm-seen":
        found[name] = hashlib.sha256(lm_cases.encoded(name)).hexdigest()
    add(text(LONG), model="ngram", alphabet="tokens")
    add(text(LONG), estimator="good-turing", conversion="smooth", alphabet="tokens")
    rows = np.frombuffer(text(70 * 9000), np.uint8).reshape(-1, 70).astype(np.float32) / 7
    found["rows"] = offcoder.pack(np.arange(9000) % 70, rows).hex()
    return found


@pytest.mark.long
def test_a_generic_cpu_gives_the_same_archives():
    features = np._core._multiarray_umath
    optional = [name for name in features.__cpu_dispatch__ if features.__cpu_features__[name]]
    generic = python(
        "import json, test_portable; print(json.dumps(test_portable.digests()))",
        NUMBA_CPU_NAME="generic",
        NPY_DISABLE_CPU_FEATURES=" ".join(optional),
    )
    assert json.loads(generic) == digests()


WITHOUT_POSIX = """
import importlib, pkgutil, sys
import pytest

POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
load = __builtins__.__import__


def refusing(name, scope=None, *rest, **keys):
    if name in POSIX_ONLY and {root!r} in (scope or {}).get("__file__", ""):
        if "site-packages" not in scope["__file__"]:
            raise ModuleNotFoundError(name)
    return load(name, scope, *rest, **keys)


__builtins__.__import__ = refusing
import offcoder

for module in pkgutil.walk_packages(offcoder.__path__, "offcoder."):
    if module.name != "offcoder.__main__":
        importlib.import_module(module.name)
sys.exit(pytest.main(["--collect-only", "-q", "-p", "no:cacheprovider"]))
"""


def test_all_imports_and_collects_without_posix_modules():
    assert b"tests collected" in python(WITHOUT_POSIX.replace("{root!r}", repr(str(ROOT))))


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [path.parent.relative_to(ROOT).parts for path in ROOT.glob("offcoder/**/__init__.py")]
    assert sorted(listed) == sorted([*map(".".join, found), "offcoder.corpora"])
