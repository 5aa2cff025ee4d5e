"""This checkout beside release 1.1.0, whose source is in the folder RELEASE.

LOGS, TABLES and OTHERS name folders of such files. Each part runs only if its folder is named.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from harness import SEVEN_TEXTS, Benchmark, Times

WORKER = """
import json, sys, time, offcoder
for line in sys.stdin:
    path, options = json.loads(line)
    data, began = open(path, "rb").read(), time.perf_counter()
    archive = offcoder.compress(data, threads=1, **options)
    assert offcoder.decompress(archive, threads=1) == data
    print(json.dumps([len(archive), time.perf_counter() - began]), flush=True)
"""
# For each level: the old level that it is held against, the most size and the least speed.
BETWEEN = {4: (6, None, None), 5: (6, None, None), 7: (9, None, None)}
TARGETS = {
    "LOGS": {3: (6, 1.02, 2.3), 6: (6, 0.8, 1), 9: (9, 0.9, 2)} | BETWEEN,
    "TABLES": {3: (6, 1.05, 1.6), 6: (6, 0.9, 0.8), 9: (9, 1, 1.5)} | BETWEEN,
    "OTHERS": {3: (6, 1.07, 1.6), 6: (6, 0.918, 0.8), 9: (9, 1.02, 1.5)},
}
UNCHANGED = [{"level": 1}, {"level": 2}, {"model": "order:k=2"}]
UNCHANGED += [{"model": model} for model in ("backoff", "ctw", "ngram")]


class Release:
    def __init__(self, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-c", WORKER], cwd=folder, **pipes)

    def round_trip(self, path, options):
        print(json.dumps([str(path.resolve()), options]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def compared(benchmark, paths, pairs):
    """For each pair of new and old options: each file's ratios of size and of speed."""
    releases = Release(Path(__file__).parent.parent), Release(os.environ["RELEASE"])
    sides = [[(i, json.dumps(options)) for i, options in enumerate(pair)] for pair in pairs]
    jobs = {
        job: partial(releases[job[0]].round_trip, options=json.loads(job[1]))
        for pair in sides
        for job in pair
    }
    for job in jobs.values():
        job(min(paths, key=lambda path: path.stat().st_size))
    found = [[] for _ in pairs]
    for path in paths:
        # Whoever goes first may have to wait for fresh memory, so the order turns each round.
        orders = (list(jobs)[:: (-1) ** turn] for turn in range(benchmark.options.rounds))
        rounds = [{key: jobs[key](path) for key in order} for order in orders]
        times = Times({key: [each[key][1] for each in rounds] for key in jobs})
        for ratios, (new, old) in zip(found, sides, strict=True):
            ratios.append((rounds[0][new][0] / rounds[0][old][0], times.ratio(old, new)))
    return [list(zip(*ratios, strict=True)) for ratios in found]


def in_folder(name, benchmark):
    if not (folder := os.environ.get(name)):
        return
    targets = dict(sorted(TARGETS[name].items()))
    pairs = [({"level": level}, {"level": old}) for level, (old, _, _) in targets.items()]
    found = compared(benchmark, sorted(Path(folder).iterdir()), pairs)
    for (level, (old, most, least)), (sizes, speeds) in zip(targets.items(), found, strict=True):
        label = f"level {level} / old level {old}"
        benchmark.show(
            f"{label}: size (at worst {max(sizes):.3f})", geometric_mean(sizes), most=most
        )
        benchmark.show(f"{label}: speed", geometric_mean(speeds), least)


def texts(benchmark):
    levels = {3: 3, 4: 6, 5: 6, 6: 6, 9: 9}
    pairs = [({"level": new}, {"level": old}) for new, old in levels.items()]
    found = compared(benchmark, list(map(benchmark.path, SEVEN_TEXTS)), pairs)
    for (new, old), (sizes, speeds) in zip(levels.items(), found, strict=True):
        label, is_held = f"level {new} / old level {old}", new == old > 3
        benchmark.show(f"{label}: size", geometric_mean(sizes))
        benchmark.show(f"{label}: size at worst", max(sizes), most=1.02 if is_held else None)
        benchmark.show(f"{label}: speed", geometric_mean(speeds), 1 if is_held else None)


def unchanged(benchmark):
    """These have no target, since noise falls on both sides of 1."""
    paths = [benchmark.path(name) for name in ("calgary/book1", "large/world192.txt")]
    found = compared(benchmark, paths, [(options, options) for options in UNCHANGED])
    for options, (_, speeds) in zip(UNCHANGED, found, strict=True):
        benchmark.show(f"{options}: speed", geometric_mean(speeds))


def lm(benchmark):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "text")).write_bytes(benchmark.read("calgary/book1")[:12_000])
        ((sizes, speeds),) = compared(benchmark, [path], [({"model": "lm"},) * 2])
    benchmark.show("lm: size", sizes[0], most=1)
    benchmark.show("lm: speed", speeds[0])


if __name__ == "__main__":
    folders = {name.lower(): partial(in_folder, name) for name in TARGETS}
    Benchmark(__doc__, folders | {"texts": texts, "unchanged": unchanged, "lm": lm})
