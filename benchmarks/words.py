"""Estimators on words. `lmplz` and `query`, from KenLM, must be on the path, and so must zpaq."""

import re
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from math import comb, lgamma, log
from pathlib import Path

from harness import Benchmark, verified

import offcoder
from offcoder.bench.peers import PROGRAMS

ZPAQ = next(program for program in PROGRAMS if program.name == "zpaq -m5")


def lines_of(data):
    found = map(re.compile(rb"[A-Za-z0-9]+|[!-~]").findall, data.split(b"\n"))
    return [b" ".join(tokens) + b"\n" for tokens in found if tokens]


def kenlm(benchmark):
    """Whole commands, from the files to the perplexity, on all cores."""
    lines = lines_of(benchmark.read("silesia/dickens"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test").write_bytes(b"".join(lines[9::10]))
        del lines[9::10]
        Path(folder, "train").write_bytes(b"".join(lines))
        ours = f"{sys.executable} -m offcoder compare test -a tokens:split=space -m ngram:n=3"
        commands = {
            "KenLM": "lmplz -o 3 -S 1G -T . <train >arpa && query -v summary arpa <test",
            "kneser-ney": f"{ours} --train train --frozen -e kneser-ney",
            "the default": f"{ours} --train train --frozen",
        }
        run = partial(subprocess.run, shell=True, check=True, capture_output=True, cwd=folder)
        for command in commands.values():
            run(command)
        times = benchmark.interleave({name: partial(run, line) for name, line in commands.items()})
    for name in "kneser-ney", "the default":
        benchmark.show(f"{name} / KenLM, training and scoring", times.ratio("KenLM", name), least=1)


def compressing(benchmark):
    data, jobs = benchmark.read("large/bible.txt"), {}
    for model, alphabet, estimator in [
        ("ngram:n=3", "tokens", None),
        ("ngram:n=3", "tokens", "good-turing"),
        ("ngram:n=3", "tokens", "ristad"),
        ("ngram:n=6", "bytes", None),
    ]:
        job = partial(offcoder.compress, data, model=model, alphabet=alphabet, estimator=estimator)
        verified(offcoder.decompress(archive := job()), data)
        jobs[f"{model} {alphabet} {estimator or 'default'} ({len(archive):,} bytes)"] = job
    times = benchmark.interleave(jobs | {"zpaq": partial(ZPAQ.compress, data)})
    for name in jobs:
        benchmark.show(f"{name} / zpaq -m5", times.ratio("zpaq", name), least=1)


def growth(benchmark):
    data = b"".join(
        map(benchmark.read, ["silesia/dickens", "large/bible.txt", "large/world192.txt"])
    )
    options = {"model": "ngram", "alphabet": "tokens", "encoding": "utf-8"}
    jobs = {n: partial(offcoder.measure, data[: len(data) // n], **options) for n in (1, 10)}
    peaks = {}
    for n, job in jobs.items():
        job()
        tracemalloc.start()
        job()
        peaks[n] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    benchmark.show("time at ten times the text", benchmark.interleave(jobs).ratio(1, 10), most=13)
    benchmark.show("memory at ten times the text", peaks[1] / peaks[10], most=13)


def smooth(benchmark):
    for name, alphabet in [
        ("large/bible.txt", "bytes"),
        ("calgary/book1", "tokens"),
        ("silesia/dickens", "tokens"),
    ]:
        data = benchmark.read(name)
        measure = partial(offcoder.costs, data, "good-turing", alphabet=alphabet, encoding="utf-8")
        times = benchmark.interleave({x: partial(measure, x) for x in ("n1", "smooth")})
        benchmark.show(f"smooth / n1 on {alphabet} of {name}", times.ratio("n1", "smooth"), 0.333)


def users_estimator(benchmark):
    """The manual's two-part code, in both forms."""

    @offcoder.estimator("of-counts", label_invariant=True)
    def two_part(counts):
        n, d = int(counts.sum()), len(counts)
        fit = sum(count * log(count / n) for count in counts[counts > 0].tolist())
        return fit - log(comb(n + d - 1, d - 1))

    def whole(n, used, d):
        return lgamma(n + 1) + lgamma(d) - lgamma(n + d) - n * log(n)

    offcoder.estimator("of-terms", of="counts-of-counts", whole=whole)(lambda r, m: m * r * log(r))
    measure = partial(offcoder.measure, benchmark.read("calgary/book1")[:30_000], alphabet="words")
    times = benchmark.interleave(
        {name: partial(measure, name) for name in ("of-counts", "of-terms")}
    )
    benchmark.show("counts of counts / counts, on 30 KB", times.ratio("of-counts", "of-terms"), 20)


if __name__ == "__main__":
    parts = kenlm, compressing, growth, smooth, users_estimator
    Benchmark(__doc__, {part.__name__: part for part in parts})
