"""The model `lm` beside llama.cpp.

LLAMA_CPP names a command that runs the same network in Q8_0 on one thread, at a depth of about
1,024, and prints its tokens a second as `{"batch": ..., "step": ...}`.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial

from harness import Benchmark, verified

import offcoder
from offcoder.networks.catalogue import DEFAULT_NAME, LISTED, Wanted, find_network

PEAK = """
import re, sys, offcoder
offcoder.decompress(offcoder.compress(sys.stdin.buffer.read(), model="lm"))
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def size(benchmark):
    for name, most in ("canterbury/alice29.txt", 0.98), ("calgary/book1", 1.33):
        data = benchmark.read(name)
        verified(offcoder.decompress(archive := offcoder.compress(data, model="lm")), data)
        benchmark.show(
            f"{name}: {len(archive):,} bytes; bits a byte", 8 * len(archive) / len(data), most=most
        )


def speed(benchmark):
    """The peer is credited with the tokens of the file as it is."""
    data = benchmark.read("canterbury/alice29.txt")
    tokens = len(
        find_network(Wanted(DEFAULT_NAME, LISTED[DEFAULT_NAME].hash)).vocabulary.tokens_of(data)
    )
    archive, peer, jobs = offcoder.compress(data, model="lm"), [], {}
    for threads in 1, 2:
        jobs["batch", threads] = partial(offcoder.compress, data, model="lm", threads=threads)
        jobs["step", threads] = partial(offcoder.decompress, archive, threads=threads)
    ask = partial(
        subprocess.check_output, os.environ["LLAMA_CPP"], shell=True, stderr=subprocess.DEVNULL
    )
    times = benchmark.interleave({"peer": lambda: peer.append(json.loads(ask()))} | jobs)
    for kind, way, least in ("batch", "compressing", 3), ("step", "decompressing", 8):
        ours = [tokens / seconds for seconds in times[kind, 1]]
        ratios = [own / theirs[kind] for own, theirs in zip(ours, peer, strict=True)]
        benchmark.show(f"{way}: tokens a second", statistics.median(ours))
        benchmark.show(f"{way} / llama.cpp's {kind}", statistics.median(ratios), least)
        benchmark.show(f"{way}: gain of two threads", times.ratio((kind, 1), (kind, 2)), 1.7)


def memory(benchmark):
    """This reads Linux's /proc."""
    data = benchmark.read("canterbury/alice29.txt")
    benchmark.show(
        "peak MiB",
        float(subprocess.check_output([sys.executable, "-c", PEAK], input=data)),
        most=1024,
    )
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "offcoder", "-m", "lm"],
        input=data[:200],
        check=True,
        capture_output=True,
    )
    benchmark.show(
        "seconds for 200 bytes, from the start of the command", time.perf_counter() - began
    )


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (size, speed, memory)})
