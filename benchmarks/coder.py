"""The range coder beside constriction's. Each figure is offcoder's speed over constriction's."""

import constriction
import numpy as np
from harness import Benchmark, verified

import offcoder

ROWS = 200_000
ADAPTIVE_SYMBOLS = 2_000_000
ESTIMATORS = [
    "uniform",
    "laplace",
    "kt",
    "good-turing",
    "good-turing-finite",
    "ristad",
    "nml",
    "tuned-dirichlet",
]
Categorical, queue = constriction.stream.model.Categorical, constriction.stream.queue


def dickens(benchmark):
    symbols = np.frombuffer(benchmark.read("silesia/dickens"), np.uint8).astype(np.int32)
    counts = np.bincount(symbols, minlength=256) + 0.01
    return symbols, counts / counts.sum()


def peer_jobs(symbols, model, rows=None):
    def encode():
        encoder = queue.RangeEncoder()
        encoder.encode(symbols, model, *([] if rows is None else [rows]))
        return encoder.get_compressed()

    def decode():
        return queue.RangeDecoder(code).decode(model, len(symbols) if rows is None else rows)

    code = encode()
    verified(decode(), symbols)
    return encode, decode


def own_jobs(symbols, fresh):
    bits = offcoder.encode(symbols, fresh())
    verified(offcoder.decode(bits, fresh(), len(symbols)).astype(np.int32).data, symbols)
    return (
        lambda: offcoder.encode(symbols, fresh()),
        lambda: offcoder.decode(bits, fresh(), len(symbols)),
    )


def race(benchmark, label, own, peers, least, symbols_ratio=1.0):
    """Against the fastest of the peer's variants."""
    for way, direction in enumerate(["encoding", "decoding"]):
        times = benchmark.interleave({"own": own[way]} | {i: p[way] for i, p in enumerate(peers)})
        speed = min(times.ratio(i, "own") for i in range(len(peers))) * symbols_ratio
        benchmark.show(f"{label}, {direction}", speed, least)


def fixed(benchmark):
    symbols, row = dickens(benchmark)
    peer = peer_jobs(symbols, Categorical(row, perfect=False))
    race(benchmark, "one distribution", own_jobs(symbols, lambda: row), [peer], 1.5)


def ready_made_rows(benchmark):
    symbols, row = dickens(benchmark)
    rows = (row * np.random.default_rng(0).uniform(0.5, 1.5, (ROWS, 256))).astype(np.float32)
    rows /= rows.sum(axis=1, keepdims=True)
    models = Categorical(perfect=False), Categorical(lazy=True)
    return symbols, rows, [peer_jobs(symbols[:ROWS], model, rows) for model in models]


def rows(benchmark):
    symbols, rows, peers = ready_made_rows(benchmark)
    race(benchmark, "a float32 row for each", own_jobs(symbols[:ROWS], lambda: rows), peers, 2)


def estimators(benchmark):
    symbols, _, peers = ready_made_rows(benchmark)
    for name in ESTIMATORS:
        own = own_jobs(symbols[:ADAPTIVE_SYMBOLS], lambda name=name: offcoder.convert(name))
        race(benchmark, f"{name} with n1", own, peers, 1, ADAPTIVE_SYMBOLS / ROWS)


if __name__ == "__main__":
    Benchmark(__doc__, {"fixed": fixed, "rows": rows, "estimators": estimators})
