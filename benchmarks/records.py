"""Small records beside zstd -19 with a dictionary, and flushed logs beside gzip."""

import gzip
import io
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import zstandard
from harness import Benchmark, verified
from record_kinds import kinds, split

import offcoder


def each(function, records):
    return list(map(function, records))


def records(benchmark):
    ratios = {"size": [], "pack": [], "unpack": []}
    for name, found in kinds(benchmark.read).items():
        samples, tested = split(found)
        peer = zstandard.ZstdCompressor(19, zstandard.train_dictionary(112_640, samples)).compress
        ours = offcoder.train(samples)
        packed, theirs = each(ours.pack, tested), each(peer, tested)
        assert each(ours.unpack, packed) == tested
        jobs = {
            "peer": (peer, tested),
            "pack": (ours.pack, tested),
            "unpack": (ours.unpack, packed),
        }
        times = benchmark.interleave({job: partial(each, *how) for job, how in jobs.items()})
        ratios["size"].append(sum(map(len, packed)) / sum(map(len, theirs)))
        mean = statistics.mean(map(len, tested))
        benchmark.show(f"{name}, of {mean:.0f} bytes: size / zstd", ratios["size"][-1], most=0.75)
        for way in "pack", "unpack":
            ratios[way].append(times.ratio("peer", way))
            benchmark.show(f"    speed of {way} / zstd's compressing", ratios[way][-1])
    benchmark.show("geometric mean: size", statistics.geometric_mean(ratios["size"]), most=0.58)
    for way in "pack", "unpack":
        benchmark.show(f"geometric mean: {way}", statistics.geometric_mean(ratios[way]), 0.3)


def flushed(opener, lines):
    with opener(target := io.BytesIO(), "wb") as file:
        for line in lines:
            file.write(line)
            file.flush()
    return target.getvalue()


def logs(benchmark):
    for name, found in kinds(benchmark.read).items():
        lines = [record + b"\n" for record in found[:20_000]]
        verified(offcoder.decompress(archive := flushed(offcoder.open, lines)), b"".join(lines))
        ratio = len(archive) / len(flushed(gzip.open, lines))
        benchmark.show(f"{name}, flushed after each: size / gzip", ratio, most=0.8)


def loading(benchmark):
    samples, tested = split(kinds(benchmark.read)["sentences of Dickens"])
    with tempfile.TemporaryDirectory() as folder:
        offcoder.train(samples).save(path := Path(folder, "a.ofd"))
        run = partial(subprocess.run, input=tested[0], check=True, capture_output=True)
        jobs = {
            name: partial(run, [sys.executable, "-m", "offcoder", "-c", *options])
            for name, options in {"with": ["-D", path], "without": []}.items()
        }
        for job in jobs.values():
            job()
        benchmark.show(
            "a warm start with a dictionary / without",
            benchmark.interleave(jobs).ratio(*jobs),
            most=1.5,
        )


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (records, logs, loading)})
