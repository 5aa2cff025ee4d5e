"""Conversions and analysis beside the baseline, ristad with n1 on bytes."""

from functools import partial

import numpy as np
from harness import Benchmark, verified

import offcoder
from offcoder.conversions import lattice

BASELINE_BYTES = 30_000_000
INVARIANT = ["good-turing", "good-turing-finite", "ristad", "nml", "tuned-dirichlet"]


def coding(data, estimator="ristad", conversion="n1", d=256):
    return lambda: offcoder.encode(data, offcoder.convert(estimator, conversion, d))


def against_baseline(benchmark, jobs):
    data = (benchmark.read("silesia/dickens") * 3)[:BASELINE_BYTES]
    for job in [coding(data[:9]), *jobs.values()]:
        job()
    times = benchmark.interleave({"baseline": coding(data)} | jobs)
    for label in jobs:
        benchmark.show(f"{label} / 30 MB", times.ratio(label, "baseline"), most=1)


def build(estimator, conversion, d):
    lattice.build.cache_clear()
    offcoder.convert(estimator, conversion, d).probabilities()


def set_up(benchmark):
    cases = [(name, "mix:horizon=4096", 2) for name in [*INVARIANT, "map"]]
    # With its own tail a time-consistent estimator needs no set-up at all.
    cases += [(name, "mix:horizon=4096,tail=uniform", 2) for name in ["kt", "bayes"]]
    cases += [(name, "mix:horizon=40", 256) for name in INVARIANT]
    against_baseline(benchmark, {"{}, {}, d={}".format(*c): partial(build, *c) for c in cases})


def worst_case(benchmark):
    jobs = {f"{e}, d=3, n=300": partial(offcoder.worst_case, e, "n1", 3, 300) for e in INVARIANT}
    against_baseline(benchmark, jobs)


def past_the_horizon(benchmark):
    data = np.frombuffer(benchmark.read("silesia/dickens")[:3_000_000], np.uint8)
    for estimator in "good-turing", "ristad", "nml":
        for tail in "uniform", "n1", "hedge":
            alone = coding(data, "uniform") if tail == "uniform" else coding(data, estimator, tail)
            jobs = {"tail": alone, "mix": coding(data, estimator, f"mix:horizon=40,tail={tail}")}
            for job in jobs.values():
                job()
            speed = benchmark.interleave(jobs).ratio("tail", "mix")
            benchmark.show(f"{estimator}: speed of mix / its tail {tail}", speed, least=0.8)


def words(benchmark):
    data = benchmark.read("silesia/dickens")
    cases = [("ristad", "bytes"), ("ristad", "words"), ("good-turing", "words")]
    jobs = {c: partial(offcoder.compress, data, estimator=c[0], alphabet=c[1]) for c in cases}
    for job in jobs.values():
        verified(offcoder.decompress(job()), data)
    times = benchmark.interleave(jobs)
    for case in cases[1:]:
        benchmark.show(f"{case[0]}: time on words / baseline", times.ratio(case, cases[0]), most=3)


if __name__ == "__main__":
    parts = [set_up, worst_case, past_the_horizon, words]
    Benchmark(__doc__, {part.__name__: part for part in parts})
