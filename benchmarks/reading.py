"""How soon an archive gives its first line, its last lines and its matches, and what checks cost.

The text is 29 MB of the seven texts. LOG names a log of 20 MB or more.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from harness import COMMAND, SEVEN_TEXTS, Benchmark, verified

import offcoder
from offcoder.codecs.presets import method_at

FOLDER = tempfile.TemporaryDirectory()
FIRST_LINE = {
    "the command": f"'{COMMAND}' -dc '{{}}' | head -1",
    "readline": f"'{sys.executable}' -c 'import offcoder; offcoder.open(\"{{}}\").readline()'",
}


def shell(command):
    return partial(subprocess.run, command, shell=True, check=True, stdout=subprocess.DEVNULL)


@cache
def text(benchmark):
    return b"".join(map(benchmark.read, SEVEN_TEXTS))


def saved(name, data, level=6):
    (path := Path(FOLDER.name, name)).write_bytes(offcoder.compress(data, level))
    return path


def first_line(benchmark):
    for level in 1, 2, 3, 6, 7, 9:
        paths = saved("large", text(benchmark), level), saved("tiny", text(benchmark)[:300], level)
        jobs = {
            (way, path): shell(FIRST_LINE[way].format(path)) for way in FIRST_LINE for path in paths
        }
        times = benchmark.interleave(jobs)
        for way in FIRST_LINE:
            ratio = times.ratio(*((way, path) for path in paths))
            benchmark.show(
                f"level {level}, by {way} / a tiny archive", ratio, most=8 if level > 6 else 3
            )


def checks(benchmark):
    def round_trip(data, model):
        archive = offcoder.compress(data, model=model, threads=1)
        verified(offcoder.decompress(archive, threads=1), data)
        return len(archive)

    inputs = {"text": (text(benchmark), 1, 0.1)}
    if log := os.environ.get("LOG"):
        inputs |= {"log": (Path(log).read_bytes(), 6, 0.3)}
    for name, (data, level, most) in inputs.items():
        model = method_at(level).model
        jobs = {
            n: partial(round_trip, data, model.replace("checks=1", f"checks={n}")) for n in (0, 1)
        }
        label = f"{name} at level {level}: percent more"
        benchmark.show(f"{label} size", 100 * (jobs[1]() / jobs[0]() - 1), most=most)
        benchmark.show(f"{label} time", 100 * (benchmark.interleave(jobs).ratio(1, 0) - 1), most=2)


def tail(benchmark):
    block = saved("block", text(benchmark)[: 16 << 20], 3)
    (many := Path(FOLDER.name, "many")).write_bytes(block.read_bytes() * 64)
    jobs = {
        "tail": shell(f"'{COMMAND}' cat --tail 10 '{many}'"),
        "block": shell(f"'{COMMAND}' -dc '{block}'"),
    }
    ratio = benchmark.interleave(jobs).ratio("tail", "block")
    benchmark.show("the last lines of 1 GiB / decoding one block", ratio, most=1.1)


def grep(benchmark):
    """It counts, and into a pipe, since grep could otherwise stop at a file's first match."""
    size = len(data := text(benchmark)) // 10
    names = " ".join(f"'{saved(str(i), data[i * size : (i + 1) * size])}'" for i in range(10))
    jobs = {
        "grep": shell(f"'{COMMAND}' grep -c the {names} | cat"),
        "turn": shell(f"'{COMMAND}' -dc -T1 {names}"),
    }
    benchmark.show(
        "ten archives: speed / decoding them on one thread",
        benchmark.interleave(jobs).ratio("turn", "grep"),
        1.7,
    )


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (first_line, checks, tail, grep)})
