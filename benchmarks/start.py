"""The command on a 3 KB file, warm and with no kernel compiled, beside importing NumPy."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import COMMAND, Benchmark

PEER = partial(subprocess.run, [sys.executable, "-c", "import numpy"], check=True)


def command(*arguments, cold=False):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
        subprocess.run([COMMAND, *arguments], env=environment, check=True, capture_output=True)


def timed(benchmark, cold, most):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "small")).write_bytes(benchmark.read("calgary/book1")[:3000])
        arguments = {"compress": ["-f", path], "decompress": ["-f", f"{path}.ofc"]}
        jobs = {
            name: partial(command, name, *arguments.get(name, [path]), cold=cold) for name in most
        }
        for job in jobs.values():
            job(cold=False)
        times = benchmark.interleave(jobs | {"peer": PEER})
    for name in most:
        benchmark.show(f"{name} / import numpy", times.ratio(name, "peer"), most=most[name])


def warm(benchmark):
    timed(benchmark, False, {"compress": 2.2, "decompress": 2, "compare": 9})


def first(benchmark):
    timed(benchmark, True, {"compress": 24, "compare": 130})


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (warm, first)})
