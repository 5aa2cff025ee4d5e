"""Threads, long streams and incompressible data, through the real command."""

import hashlib
import lzma
import random
import subprocess
import sys
import tempfile
import threading
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path

from harness import Benchmark, verified

import offcoder

COMMAND = [sys.executable, "-m", "offcoder"]
TEXTS = [
    "silesia/dickens",
    "silesia/reymont",
    "silesia/xml",
    "large/bible.txt",
    "large/world192.txt",
]
MEGABYTE = 1_000_000
# The peak of the command alone: what the system reports for a child includes its parent's.
WITH_PEAK = """
import atexit, re, sys
from offcoder.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
main()
"""  # noqa: E501


def text(benchmark):
    return b"".join(map(benchmark.read, TEXTS))


def together(*commands):
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    if any([process.wait() for process in processes]):  # noqa: C419  (wait for them all)
        raise AssertionError("a command failed")


def threads(benchmark):
    """Two processes each take half of the blocks, so both ways do the same work."""
    data = (text(benchmark) * 3)[: 64 << 20]
    with tempfile.TemporaryDirectory() as folder:
        parts = {"whole": data, "first": data[: 32 << 20], "second": data[32 << 20 :]}
        for name, part in parts.items():
            Path(folder, name).write_bytes(part)
            Path(folder, f"{name}.ofc").write_bytes(offcoder.compress(part))
        verified(offcoder.decompress(Path(folder, "whole.ofc").read_bytes()), data)
        for way, suffix in ("compress", ""), ("decompress", ".ofc"):
            whole, *halves = ([*COMMAND, way, "-c", f"{folder}/{name}{suffix}"] for name in parts)
            times = benchmark.interleave(
                {
                    "one": partial(together, [*whole, "-T1"]),
                    "threads": partial(together, [*whole, "-T2"]),
                    "processes": partial(together, *([*half, "-T1"] for half in halves)),
                }
            )
            benchmark.show(f"{way}: gain of two threads", times.ratio("one", "threads"))
            share = times.ratio("processes", "threads")
            benchmark.show(f"{way}: that over the gain of two processes", share, least=0.9)


def round_trip(pieces, *options):
    """Pipe `pieces` through both commands, and return the length and each one's peak memory."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", WITH_PEAK]
    packer = subprocess.Popen([*command, "-c", *options], stdin=subprocess.PIPE, **pipes)
    unpacker = subprocess.Popen([*command, "-dc"], stdin=packer.stdout, **pipes)
    sent, received, length = hashlib.sha256(), hashlib.sha256(), 0

    def feed():
        with packer.stdin:
            for piece in pieces:
                sent.update(piece)
                packer.stdin.write(piece)

    threading.Thread(target=feed).start()
    while piece := unpacker.stdout.read(MEGABYTE):
        received.update(piece)
        length += len(piece)
    assert packer.wait() == unpacker.wait() == 0
    verified(received.digest(), sent.digest())
    return length, int(packer.stderr.read()), int(unpacker.stderr.read())


def memory(benchmark):
    """Text in two letters takes the same tables as any, and a third of the time."""
    data = text(benchmark).translate(b"ab" * 128)
    pieces = [data[i : i + MEGABYTE] for i in range(0, len(data) - MEGABYTE, MEGABYTE)]
    offcoder.compress(data[:100_000], 1)
    (_, *short), (_, *long) = (round_trip(islice(cycle(pieces), n), "-1") for n in (100, 1000))
    for way, small, large in zip(["compress", "decompress"], short, long, strict=True):
        benchmark.show(f"{way}: peak on 1 GB / on 100 MB", large / small, most=1.1)


def above_4_gib(benchmark):
    noise = (random.Random(seed).randbytes(MEGABYTE) for seed in range(300))
    runs = (bytes(MEGABYTE) for _ in range(4100))
    length, _, _ = round_trip(chain(noise, runs, [benchmark.read("calgary/book1")]))
    benchmark.show("GiB through a pipe and back", length / (1 << 30), least=4)


def already_compressed(benchmark):
    plain = benchmark.read("silesia/dickens")
    packed = lzma.compress(text(benchmark), preset=1)
    archives = {name: offcoder.compress(data) for name, data in [("text", plain), ("xz", packed)]}
    verified(offcoder.decompress(archives["xz"]), packed)
    jobs = {"text": partial(offcoder.compress, plain), "xz": partial(offcoder.compress, packed)}
    speed = benchmark.interleave(jobs).ratio("text", "xz") * len(packed) / len(plain)
    benchmark.show("speed on xz's output / on text", speed, least=10)


if __name__ == "__main__":
    parts = [threads, memory, above_4_gib, already_compressed]
    Benchmark(__doc__, {part.__name__: part for part in parts})
