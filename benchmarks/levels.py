"""The levels beside bzip3 and zpaq, on the seven texts or on the files in TEXTS, a folder.

bzip3 gets the smallest block that holds the file, since it clears all of a larger one.
"""

import os
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from harness import SEVEN_TEXTS, Benchmark, verified

import offcoder
from offcoder.bench.peers import PROGRAMS, Program

ZPAQ = next(program for program in PROGRAMS if program.name == "zpaq -m5")
# For each level: the most size and the least speed, there and back, over the peer's.
FAST = {1: (1.08, 3.4), 2: (1, 2), 3: (None, None)}
STRONG = {6: (None, None), 7: (None, None), 8: (None, None), 9: (0.91, 1)}


def texts(benchmark):
    if folder := os.environ.get("TEXTS"):
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    return {name: benchmark.read(name) for name in SEVEN_TEXTS}


def bzip3(data):
    command = f"bzip3 -e -b {len(data) // 2**20 + 1} data"
    return Program("bzip3", "bz3", command, "bzip3 -d data.bz3")


def beside(benchmark, peer_for, targets):
    ratios = {level: [] for level in targets}
    for name, data in texts(benchmark).items():
        peer, sizes, seconds = peer_for(data), {}, {"peer": {"in": [], "out": []}}
        theirs = peer.compress(data).output
        jobs = {
            (way, "peer"): lambda run=run, into=seconds["peer"][way]: into.append(run().seconds)
            for way, run in {
                "in": partial(peer.compress, data),
                "out": partial(peer.decompress, theirs),
            }.items()
        }
        for level in targets:
            jobs["in", level] = partial(offcoder.compress, data, level, threads=1)
            sizes[level] = len(archive := jobs["in", level]())
            jobs["out", level] = partial(offcoder.decompress, archive, threads=1)
            verified(jobs["out", level](), data)
        times = benchmark.interleave(jobs)
        times |= {(way, "peer"): own for way, own in seconds["peer"].items()}
        for who in "peer", *targets:
            times["both", who] = list(
                map(sum, zip(times["in", who], times["out", who], strict=True))
            )
        for level in targets:
            speeds = [times.ratio((way, "peer"), (way, level)) for way in ("both", "in", "out")]
            ratios[level].append((sizes[level] / len(theirs), *speeds))
        print(f"  {name:24} peer {len(theirs):,}", *(f"-{k} {v:,}" for k, v in sizes.items()))
    for level, (most, least) in targets.items():
        size, both, there, back = map(geometric_mean, zip(*ratios[level], strict=True))
        benchmark.show(f"level {level}: size / {peer.name}", size, most=most)
        benchmark.show(f"level {level}: speed (in {there:.2f}, out {back:.2f})", both, least)


def fast(benchmark):
    beside(benchmark, bzip3, FAST)


def strong(benchmark):
    beside(benchmark, lambda _: ZPAQ, STRONG)


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (fast, strong)})
