"""What the benchmarks share: corpus files, interleaved timing, and a line for each target."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from offcoder.bench import corpora

COMMAND = Path(sys.executable).with_name("offcoder")
SEVEN_TEXTS = ["canterbury/alice29.txt", "calgary/book1", "large/bible.txt", "large/world192.txt"]
SEVEN_TEXTS += ["silesia/dickens", "silesia/reymont", "silesia/xml"]


class Benchmark:
    def __init__(self, description: str | None, parts: dict[str, Callable]) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; default: all")
        parser.add_argument("--corpus-dir", type=Path, help="use this copy; default: download")
        parser.add_argument("--rounds", type=int, default=5)
        self.options, self.missed = parser.parse_args(), 0
        for name in self.options.parts or parts:
            print(f"\n{name}")
            parts[name](self)
        sys.exit(bool(self.missed))

    def path(self, name: str) -> Path:
        corpus, member = name.split("/")
        (file,) = (file for file in corpora.manifests()[corpus] if file.name == member)
        if self.options.corpus_dir:
            return corpora.local_copy(corpus, file, self.options.corpus_dir)
        return corpora.download(corpus, file)

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def interleave(self, jobs: dict[object, Callable[[], object]]) -> "Times":
        """Run every job once in each round, so that noise falls on all alike."""
        times = Times({name: [] for name in jobs})
        for _ in range(self.options.rounds):
            for name, job in jobs.items():
                began = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - began)
        return times

    def show(
        self, label: str, value: float, least: float | None = None, most: float | None = None
    ) -> None:
        target = (
            f"at least {least}" if least is not None else f"at most {most}" * (most is not None)
        )
        met = (least is None or value >= least) and (most is None or value <= most)
        self.missed += not met
        print(f"  {label:66} {value:9.3f}  {target}{'' if met else '  MISSED'}", flush=True)


class Times(dict[object, list[float]]):
    def ratio(self, first: object, second: object) -> float:
        """The median over the rounds of the first's time divided by the second's."""
        return statistics.median(a / b for a, b in zip(self[first], self[second], strict=True))


def verified(result: object, expected: object) -> None:
    if bytes(result) != bytes(expected):
        raise AssertionError("decoding gave something else")
