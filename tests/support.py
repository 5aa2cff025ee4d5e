"""What the tests share: inputs, the real command, and slow, obvious versions of the mathematics."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import product
from math import comb, factorial, log, log2, prod
from pathlib import Path

import numpy as np
import pytest

import offcoder

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CORPORA = Path(os.environ.get("OFFCODER_CORPORA", ROOT.parent / "shared" / "corpora"))
COMMAND = [sys.executable, "-m", "offcoder"]
VALUES = json.loads((DATA / "values.json").read_text())
"""Exact values, computed from the definitions in rational arithmetic."""

needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="set OFFCODER_CORPORA")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such thing")


def is_private(path):
    """Windows keeps files private by their folders' access lists."""
    return os.name != "posix" or not Path(path).stat().st_mode & 0o077


def run(*args, status=0, env=None, **options):
    """Run the real command. A failure must be one line for each fault, never a traceback."""
    options = {"capture_output": True} | options
    if "stdin" not in options:
        options.setdefault("input", b"")
    command = [*COMMAND, *map(os.fspath, args)]
    result = subprocess.run(command, env=os.environ | (env or {}), timeout=300, **options)
    assert result.returncode == status, result.stderr
    assert b"Traceback" not in (result.stderr or b"")
    return result


def refused(*args, status=1, **options):
    """The one line of the error."""
    (line,) = run(*args, status=status, **options).stderr.decode().splitlines()
    return line


def rows(*args, **options):
    return json.loads(run(*args, "--format", "json", **options).stdout)


def python(code, **env):
    """A `PYTHONPATH` comes before the present one."""
    paths = filter(None, [env.get("PYTHONPATH"), os.environ.get("PYTHONPATH")])
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | env | {"PYTHONPATH": os.pathsep.join(paths)},
        check=True,
        stdout=subprocess.PIPE,
        cwd=ROOT / "tests",
    ).stdout


@cache
def text(size, seed=0):
    """Made-up prose with a Zipf vocabulary and repeated phrases, the same on every Python."""
    draw = random.Random(seed).random
    letters = "eeetttaaoinnsshrdlucmfwypvbgk"
    words = [
        "".join(letters[int(draw() * len(letters))] for _ in range(2 + int(draw() * 7)))
        for _ in range(4096)
    ]
    out, length = [], 0
    while length < size:
        start = int(draw() * len(out))
        repeated = out[start : start + 6] if draw() < 0.05 else []
        word = words[int(draw() * (2 << int(draw() * 12)))]
        for piece in repeated or [word + (" " if draw() < 0.9 else ".\n")]:
            out.append(piece)
            length += len(piece)
    return "".join(out).encode()[:size]


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def strings(d, n):
    return product(range(d), repeat=n)


def ideal_bits(symbols, predictor):
    """Step a predictor by hand, checking each row."""
    bits = 0.0
    for symbol in symbols:
        row = predictor.probabilities()
        assert row.min() >= 0 and row.sum() == pytest.approx(1, abs=1e-9)
        bits -= log2(row[symbol])
        predictor.update(symbol)
    return bits


def round_trip(symbols, fresh):
    bits = offcoder.encode(symbols, fresh())
    assert np.array_equal(offcoder.decode(bits, fresh(), len(symbols)), list(symbols))
    return bits


@cache
def partitions(n, most_parts):
    table = [1] + [0] * n
    for part in range(1, min(n, most_parts) + 1):
        for total in range(part, n + 1):
            table[total] += table[total - part]
    return table[n]


def multinomial(parts):
    return factorial(sum(parts)) // prod(map(factorial, parts))


def log_ristad(counts):
    counts = [int(count) for count in counts]
    n, d, m = sum(counts), len(counts), sum(count > 0 for count in counts)
    return -log(multinomial(counts) * comb(n - 1, m - 1) * comb(d, m) * min(n, d)) if n else 0.0


def log_good_turing(counts):
    counts = [int(count) for count in counts]
    ways = multinomial(counts) * multinomial(Counter(counts).values())
    return -log(ways * partitions(sum(counts), sum(counts)))
