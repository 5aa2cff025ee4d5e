"""Other compressors, each at its strongest usual setting and on one thread."""

import bz2
import contextlib
import gzip
import lzma
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from offcoder.bench.compressors import Compressor, Timed, in_process
from offcoder.errors import OffcoderError

POLL_SECONDS = 0.005


class Library(Compressor):
    def __init__(
        self, name: str, pack: Callable[[bytes], bytes], unpack: Callable[[bytes], bytes]
    ) -> None:
        self.name, self._pack, self._unpack = name, pack, unpack

    def compress(self, data: bytes) -> Timed:
        return in_process(lambda: self._pack(data))

    def decompress(self, archive: bytes) -> Timed:
        return in_process(lambda: self._unpack(archive))


class Program(Compressor):
    """Its commands turn the file `data` into the file `data.<suffix>`, and back."""

    def __init__(self, name: str, suffix: str, pack: str, unpack: str) -> None:
        self.name, self._archive = name, f"data.{suffix}"
        self._pack, self._unpack = pack.split(), unpack.split()

    def is_installed(self) -> bool:
        return shutil.which(self._pack[0]) is not None

    def compress(self, data: bytes) -> Timed:
        return _run(self._pack, "data", data, self._archive)

    def decompress(self, archive: bytes) -> Timed:
        return _run(self._unpack, self._archive, archive, "data")


def _run(command: list[str], source: str, data: bytes, target: str) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source).write_bytes(data)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        sizes: list[int] = []
        began = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, **quiet)
        watcher = threading.Thread(target=_watch_memory, args=(process, sizes))
        watcher.start()
        status, seconds = process.wait(), time.perf_counter() - began
        watcher.join()
        if status or not Path(folder, target).exists():
            raise OffcoderError(f"{' '.join(command)} failed with status {status}")
        return Timed(Path(folder, target).read_bytes(), seconds, max(sizes, default=None))


def _watch_memory(process: psutil.Process, sizes: list[int]) -> None:
    """Sampled, because the peak that the system reports for a child includes its parent's."""
    with contextlib.suppress(psutil.Error):
        while True:
            time.sleep(POLL_SECONDS)
            if resident := process.memory_info().rss:
                sizes[:] = [max([*sizes, resident])]


LIBRARIES = [
    Library("gzip -9", partial(gzip.compress, mtime=0), gzip.decompress),
    Library("bzip2 -9", bz2.compress, bz2.decompress),
    Library("xz -9e", partial(lzma.compress, preset=9 | lzma.PRESET_EXTREME), lzma.decompress),
]
PROGRAMS = [
    Program("zstd -19", "zst", "zstd -19 --single-thread data", "zstd -d data.zst"),
    Program("brotli -11", "br", "brotli -q 11 -w 24 data", "brotli -d data.br"),
    Program("bzip3", "bz3", "bzip3 -e -b 64 data", "bzip3 -d data.bz3"),
    Program("ppmd (7z)", "7z", "7z a -m0=PPMd:o=6:mem=256m -mmt=1 data.7z data", "7z x data.7z"),
    Program("zpaq -m4", "zpaq", "zpaq a data.zpaq data -m4 -t1", "zpaq x data.zpaq -t1"),
    Program("zpaq -m5", "zpaq", "zpaq a data.zpaq data -m5 -t1", "zpaq x data.zpaq -t1"),
]


def find_peers() -> tuple[list[Compressor], list[str]]:
    """Those that can run here, and the names of the others."""
    installed = [program for program in PROGRAMS if program.is_installed()]
    return [*LIBRARIES, *installed], [p.name for p in PROGRAMS if p not in installed]
