"""Every interface on tiny, usual and tenfold inputs, from the 10 MB of ASCII in the file TEXT.

Level 1 is used, since the cost of an interface shows most beside the fastest coding. Its peer is
bzip2, which is the closest in size of those that have all the same interfaces.
"""

import bz2
import io
import logging
import os
import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import fsspec
import numpy as np
import zarr
from distributed import LocalCluster
from harness import COMMAND, Benchmark, verified
from zarr.codecs.numcodecs import BZ2

import offcoder
import offcoder.adapters.fsspec
import offcoder.adapters.shutil
from offcoder.adapters.dask import DaskExecutor
from offcoder.adapters.logging import ArchiveHandler
from offcoder.adapters.zarr import OffcoderCodec

SIZES = 300, 1_000_000, 10_000_000
CHUNKS = 100
LEVEL = {"level": 1}


def text(benchmark):
    path = os.environ.get("TEXT")
    data = Path(path).read_bytes() if path else benchmark.read("silesia/dickens")
    return data.decode("ascii", "ignore").encode()


# Each takes the data there and back, with offcoder or else with the peer.
def functions(data, is_ours):
    if is_ours:
        return offcoder.decompress(offcoder.compress(data, **LEVEL))
    return bz2.decompress(bz2.compress(data))


def command(data, is_ours):
    for options in ["-1" if is_ours else "-9"], ["-d"]:
        data = subprocess.check_output([COMMAND if is_ours else "bzip2", *options], input=data)
    return data


def files_by_the_line(data, is_ours):
    module, options = (offcoder, LEVEL) if is_ours else (bz2, {})
    with module.open(target := io.BytesIO(), "wb", **options) as file:
        file.writelines(data.splitlines(True))
    with module.open(io.BytesIO(target.getvalue())) as file:
        return b"".join(file)


def classes_by_the_line(data, is_ours):
    compressor = offcoder.Compressor(**LEVEL) if is_ours else bz2.BZ2Compressor()
    decompressor = offcoder.Decompressor() if is_ours else bz2.BZ2Decompressor()
    source = io.BytesIO(b"".join([*map(compressor.compress, io.BytesIO(data)), compressor.flush()]))
    return b"".join(map(decompressor.decompress, iter(partial(source.read, 4096), b"")))


def through_fsspec(data, is_ours):
    """It has no way to choose a level, so it only reads."""
    name = "offcoder" if is_ours else "bz2"
    with fsspec.open(f"memory://{name}-{len(data)}", compression=name) as file:
        return file.read()


def through_zarr(data, is_ours):
    codec, chunk = (
        OffcoderCodec(**LEVEL) if is_ours else BZ2(level=9),
        max(len(data) // CHUNKS, 300),
    )
    values = np.frombuffer(data, np.uint8)
    return zarr.create_array({}, data=values, chunks=(chunk,), compressors=codec)[:]


def beside_the_peer(benchmark, way, data):
    jobs = {is_ours: partial(way, data, is_ours) for is_ours in (True, False)}
    for job in jobs.values():
        verified(job(), data)
    times = benchmark.interleave(jobs)
    label = f"{way.__name__}, {len(data):,} bytes ({1000 * min(times[True]):,.1f} ms) / its peer"
    benchmark.show(label, times.ratio(False, True))


def coding(benchmark):
    warnings.simplefilter("ignore")  # Zarr's, about codecs that its other implementations lack
    whole = text(benchmark)
    for size in SIZES:
        data = whole[:size]
        for name, archive in ("offcoder", offcoder.compress(data, 1)), ("bz2", bz2.compress(data)):
            fsspec.filesystem("memory").pipe(f"{name}-{len(data)}", archive)
        for way in (
            functions,
            command,
            files_by_the_line,
            classes_by_the_line,
            through_fsspec,
            through_zarr,
        ):
            beside_the_peer(benchmark, way, data)


def searching(benchmark):
    """Whole commands on an archive that is there, beside those for bzip2."""
    whole = text(benchmark)
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.check_output, shell=True, cwd=folder)
        for size in SIZES:
            Path(folder, "a.ofc").write_bytes(offcoder.compress(whole[:size], **LEVEL))
            Path(folder, "a.bz2").write_bytes(bz2.compress(whole[:size]))
            for ours, theirs in [
                ("cat", "bzcat a.bz2"),
                ("cat --tail 10", "bzcat a.bz2 | tail -10"),
                ("grep -c e", "bzgrep -c e a.bz2"),
            ]:
                jobs = {
                    True: partial(run, f"'{COMMAND}' {ours} a.ofc"),
                    False: partial(run, theirs),
                }
                verified(jobs[True](), jobs[False]())
                ratio = benchmark.interleave(jobs).ratio(False, True)
                benchmark.show(f"{ours}, {size:,} bytes / bzip2", ratio)


def through_shutil(data, is_ours):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_bytes(data)
        name = shutil.make_archive(f"{folder}/a", "ofctar" if is_ours else "bztar", folder, "text")
        shutil.unpack_archive(name, f"{folder}/out", filter="data")
        return Path(folder, "out", "text").read_bytes()


def through_logging(data, is_ours):
    """The peer writes plain text, since bzip2 cannot flush."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        handler = ArchiveHandler(path, **LEVEL) if is_ours else logging.FileHandler(path)
        for line in data.decode().split("\n"):
            handler.handle(logging.makeLogRecord({"msg": line}))
        handler.close()
        return (offcoder.decompress if is_ours else bytes)(path.read_bytes())[:-1]


def standard_library(benchmark):
    """`shutil` has no way to choose a level, so it is at level 6."""
    whole = text(benchmark)
    for size in SIZES:
        beside_the_peer(benchmark, through_shutil, whole[:size])
        beside_the_peer(benchmark, through_logging, whole[: max(size // 10, SIZES[0])])


def dask(benchmark):
    """At the default level, in blocks of 1 MiB, on two worker processes."""
    whole = text(benchmark)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        DaskExecutor(cluster.scheduler_address) as executor,
    ):
        for size in SIZES:
            here = partial(offcoder.compress, whole[:size], block_size=1 << 20, threads=2)
            there = partial(here, executor=executor)
            verified(offcoder.decompress(there()), whole[:size])
            times = benchmark.interleave({"here": here, "there": there})
            label = f"{size:,} bytes ({1000 * min(times['there']):,.1f} ms) / two threads"
            benchmark.show(label, times.ratio("here", "there"))


def studies(benchmark):
    """Whole commands, and the time of ten times the input."""
    whole, run = text(benchmark), partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            Path(folder, str(size)).write_bytes(whole[:size])

        def of(line):
            return lambda size: run([COMMAND, *line.split(), str(size)], cwd=folder)

        for name, job, sizes in [
            ("compare", of("compare"), SIZES),
            ("compare --pool", of("compare --pool -e kt -e ristad -x n1 -m ngram"), SIZES),
            ("explain", of("explain"), SIZES),
            ("explain --html", of("explain --html page.html"), SIZES),
            ("train", of("train -f --lines -o lines.ofd"), SIZES),
            ("score with it", of("score --lines lines.ofd"), SIZES),
            ("train -m ngram", of("train -f -m ngram -a tokens -o model.ofd"), SIZES),
            ("score with it", of("score --lines model.ofd"), SIZES),
            (
                "train to ARPA",
                lambda size: of(f"train -f -m ngram -a tokens -o {size}.arpa")(size),
                SIZES,
            ),
            ("score with it", lambda size: of(f"score {size}.arpa")(size), SIZES),
            ("regret", of("regret -e ristad -x n1 --alphabet-size 2 -n"), (6, 500, 5000)),
            ("bernoulli", of("bernoulli --class dyadic --theta 5/16 --steps"), (10, 5000, 50_000)),
            (
                "regret_curve",
                lambda size: offcoder.regret_curve(whole[:size], "ristad", model="order:k=2"),
                SIZES,
            ),
        ]:
            job(sizes[1])
            times = benchmark.interleave({size: partial(job, size) for size in sizes})
            seconds = ", ".join(f"{min(times[size]):.3f}" for size in sizes)
            benchmark.show(f"{name} ({seconds} s): tenfold", times.ratio(sizes[2], sizes[1]))


if __name__ == "__main__":
    Benchmark(
        __doc__,
        {part.__name__: part for part in (coding, searching, standard_library, dask, studies)},
    )
