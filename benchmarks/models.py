"""The context models beside zpaq: speed and memory, on one thread."""

import subprocess
import sys
import tempfile
from functools import partial

from harness import Benchmark, verified

import offcoder
from offcoder.bench.peers import PROGRAMS

ZPAQ = {program.name: program for program in PROGRAMS}
# Options, the peer, the least speed over the peer's, and the most MiB.
TARGETS = {
    "level 3": ({"level": 3}, "zpaq -m4", 3, 128),
    "level 6": ({"level": 6}, "zpaq -m4", 1.5, 320),
    "level 8": ({"level": 8}, "zpaq -m5", 2, 1024),
    "backoff": ({"model": "backoff"}, "zpaq -m4", 0.5, None),
    "ctw": ({"model": "ctw"}, "zpaq -m4", 0.5, None),
}
MOST_MIB = {
    f"level {n}": ({"level": n}, most) for n, most in [(1, 128), (2, 128), (7, None), (9, 1024)]
}
MOST_MIB |= {label: (options, most) for label, (options, _, _, most) in TARGETS.items()}
PEAK_ABOVE_IDLE = """
import re, offcoder
def mib(field): return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
offcoder.decompress(offcoder.compress(b"ab" * 50, **{options}))
idle = mib("VmRSS")
offcoder.decompress(offcoder.compress(open({path!r}, "rb").read(), threads=1, **{options}), threads=1)
print(mib("VmHWM") - idle)
"""  # noqa: E501


def python(code):
    return subprocess.check_output([sys.executable, "-c", code])


def speed(benchmark):
    for name in "silesia/dickens", "large/bible.txt":
        data, jobs = benchmark.read(name), {}
        for peer in "zpaq -m4", "zpaq -m5":
            archive = ZPAQ[peer].compress(data).output
            jobs["compressing", peer] = partial(ZPAQ[peer].compress, data)
            jobs["decompressing", peer] = partial(ZPAQ[peer].decompress, archive)
            for label, (options, its_peer, _, _) in TARGETS.items():
                if its_peer == peer:
                    jobs["compressing", label] = partial(
                        offcoder.compress, data, threads=1, **options
                    )
                    archive = jobs["compressing", label]()
                    jobs["decompressing", label] = partial(offcoder.decompress, archive, threads=1)
                    verified(jobs["decompressing", label](), data)
        times = benchmark.interleave(dict(sorted(jobs.items(), key=lambda job: job[0][0])))
        for label, (_, peer, least, _) in TARGETS.items():
            for way in "compressing", "decompressing":
                ratio = times.ratio((way, peer), (way, label))
                benchmark.show(f"{name}: {label} / {peer}, {way}", ratio, least)


def memory(benchmark):
    """On a whole block of text. This reads Linux's /proc."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(
            (benchmark.read("silesia/dickens") + benchmark.read("silesia/reymont"))[: 16 << 20]
        )
        file.flush()
        for label, (options, most) in sorted(MOST_MIB.items()):
            code = PEAK_ABOVE_IDLE.format(options=options, path=file.name)
            offcoder.compress(b"ab" * 50_000, **options)
            benchmark.show(f"{label}: peak MiB above idle", float(python(code)), most=most)


if __name__ == "__main__":
    Benchmark(__doc__, {part.__name__: part for part in (speed, memory)})
