"""Trained models beside KenLM. Needs PyPI's `kenlm`, and `lmplz` and `build_binary` on the path."""

import subprocess
import sys
import tempfile
from collections import deque
from functools import cache, partial
from math import log10
from pathlib import Path

import kenlm
from harness import COMMAND, SEVEN_TEXTS, Benchmark
from words import lines_of

import offcoder

TEXTS = [*SEVEN_TEXTS, "calgary/book2", "calgary/news", "canterbury/lcet10.txt"]
TEXTS += ["canterbury/plrabn12.txt"]
SIZE = 40_000_000
FOLDER = tempfile.TemporaryDirectory()
OURS = f"{COMMAND} train -qf -m ngram:n=5 -a tokens:split=space -e kneser-ney"
PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
PEAK += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
run = partial(subprocess.run, shell=True, check=True, capture_output=True, cwd=FOLDER.name)


def path(name):
    return Path(FOLDER.name, name)


@cache
def prepared(benchmark):
    """Held-out sentences. The corpora fall short of the size, so some lines come again reversed."""
    lines = [line for name in TEXTS for line in lines_of(benchmark.read(name))]
    held_out = lines[9::10]
    del lines[9::10]
    lines += [b" ".join(line.split()[::-1]) + b"\n" for line in lines]
    text = b"".join(lines)
    path("all").write_bytes(text := text[: text.rindex(b"\n", 0, SIZE) + 1])
    path("tenth").write_bytes(b"".join(text.splitlines(True)[::10]))
    path("line").write_bytes(held_out[1000])
    commands = {
        "KenLM": "lmplz -o 5 -S 2G -T . <all >k.arpa && build_binary k.arpa k.bin",
        "all": f"{OURS} all -o all.ofd",
        "tenth": f"{OURS} tenth -o tenth.ofd",
    }
    run(commands["tenth"])
    times = benchmark.interleave({name: partial(run, line) for name, line in commands.items()})
    return [line.decode().strip() for line in held_out], times


def training(benchmark):
    _, times = prepared(benchmark)
    benchmark.show("speed / lmplz and build_binary", times.ratio("KenLM", "all"), least=1.5)
    benchmark.show("time for all / for a tenth", times.ratio("all", "tenth"), most=13)
    peak = int(run(f'{sys.executable} -c "{PEAK}" {OURS} all -o all.ofd').stdout)
    benchmark.show("memory in GiB", peak / 2**20, most=3)
    sizes = [path(name).stat().st_size for name in ("all.ofd", "k.bin")]
    benchmark.show("the file / KenLM's binary", sizes[0] / sizes[1], most=1)


def scoring(benchmark):
    sentences, _ = prepared(benchmark)
    ours, theirs = offcoder.load(path("all.ofd")), kenlm.Model(str(path("k.bin")))
    jobs = {
        "KenLM": lambda: deque(map(theirs.score, sentences), 0),
        "scores": lambda: deque(ours.scores(sentences, threads=1), 0),
        "score": lambda: deque(map(ours.score, sentences), 0),
    }
    jobs["scores"]()
    times = benchmark.interleave(jobs)
    benchmark.show("speed of scores / KenLM", times.ratio("KenLM", "scores"), least=1)
    benchmark.show("speed of score / KenLM", times.ratio("KenLM", "score"), least=0.15)


def starting(benchmark):
    prepared(benchmark)
    jobs = {"score": "score all.ofd line", "compress": "compress -c line"}
    jobs = {name: partial(run, f"{COMMAND} {line}") for name, line in jobs.items()}
    for job in jobs.values():
        job()
    times = benchmark.interleave(jobs)
    benchmark.show("a warm score / a warm compress", times.ratio("score", "compress"), most=1.5)


def reading(benchmark):
    """KenLM's own sum is in single precision, so its words' scores are added here."""
    sentences, _ = prepared(benchmark)
    ours, theirs = offcoder.load(path("k.arpa")), kenlm.Model(str(path("k.bin")))
    gap = max(
        abs(score.bits * log10(2) + sum(word[0] for word in theirs.full_scores(sentence)))
        for sentence, score in zip(sentences, ours.scores(sentences), strict=True)
    )
    benchmark.show("the largest gap on lmplz's file, in millionths", 1e6 * gap, most=100)


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (training, scoring, starting, reading)})
