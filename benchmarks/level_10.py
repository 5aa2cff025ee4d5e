"""Level 10 beside level 9 and `lm`. PROSE names a folder of English prose."""

import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import COMMAND, Benchmark, verified

import offcoder

PEAK = """
import re, sys, offcoder
offcoder.decompress(offcoder.compress(sys.stdin.buffer.read(), 10))
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""
LM_BYTES = 64_000
"""Of book1. The speed of `lm` does not depend on the length."""


def size_of(data, level):
    verified(offcoder.decompress(archive := offcoder.compress(data, level)), data)
    return len(archive)


def over_level_9(data):
    return size_of(data, 10) / size_of(data, 9)


def size(benchmark):
    data = benchmark.read("calgary/book1")
    benchmark.show("book1: bits a byte", 8 * size_of(data, 10) / len(data), most=1.72)
    if folder := os.environ.get("PROSE"):
        ratios = [over_level_9(path.read_bytes()) for path in Path(folder).iterdir()]
        label = f"prose / level 9 ({min(ratios):.3f} to {max(ratios):.3f})"
        benchmark.show(label, statistics.geometric_mean(ratios), most=0.85)


def dickens(benchmark):
    benchmark.show("dickens / level 9", over_level_9(benchmark.read("silesia/dickens")), most=1)


def speed(benchmark):
    data = benchmark.read("calgary/book1")
    jobs = {"lm": partial(offcoder.compress, data[:LM_BYTES], model="lm", threads=1)}
    offcoder.compress(data[:200], model="lm")
    verified(offcoder.decompress(archive := offcoder.compress(data, 10)), data)
    # Only one network stays loaded, so each round loads both. That is timed apart.
    jobs = {"load lm": partial(offcoder.compress, data[:200], model="lm")} | jobs
    jobs["load"] = partial(offcoder.compress, data[:200], 10)
    for threads in 1, 2:
        jobs["compressing", threads] = partial(offcoder.compress, data, 10, threads=threads)
        jobs["decompressing", threads] = partial(offcoder.decompress, archive, threads=threads)
    times = benchmark.interleave(jobs)
    for way in "compressing", "decompressing":
        benchmark.show(f"{way}: KB a second", len(data) / statistics.median(times[way, 1]) / 1000)
        benchmark.show(f"{way} / lm", times.ratio("lm", (way, 1)) * len(data) / LM_BYTES, 10)
        benchmark.show(f"{way}: gain of two threads", times.ratio((way, 1), (way, 2)), 1.6)


def memory(benchmark):
    """This reads Linux's /proc."""
    data = benchmark.read("silesia/dickens")[:1_000_000]
    peak = float(subprocess.check_output([sys.executable, "-c", PEAK], input=data))
    benchmark.show("peak MiB on 1 MB", peak, most=400)
    start = partial(
        subprocess.run, [COMMAND, "-10"], input=data[:200], check=True, capture_output=True
    )
    start()
    seconds = statistics.median(benchmark.interleave({"start": start})["start"])
    benchmark.show("seconds for 200 bytes, from the start of the command", seconds, most=0.6)


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (size, dickens, speed, memory)})
