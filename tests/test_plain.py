"""The format pages are complete: `plain`, written from them alone, decodes what offcoder writes."""

import subprocess
import sys
from pathlib import Path

import plain
import pytest
from golden import cases, record_cases
from golden.inputs import FOLDER, contents, drawn

import offcoder

METHODS = {1, 2, 3, 4, 6, 7, 8, 9, 10}
SORTING_METHODS = {6, 7}
METHOD_BYTE, HEADER_SIZE = 5, 8
QUICK_SIZE = 20_000
"""Plain mixing decodes a few thousand bytes a second."""


def is_quick(method, data):
    # Of "far", repeats leave little to mix.
    return method in SORTING_METHODS or data == "far" or len(contents(data)) <= QUICK_SIZE


def quick_archives():
    """By name. Of identical files, the first stands for all."""
    names = {}
    for name, (data, _) in cases.ARCHIVES.items():
        archive = cases.path(name).read_bytes()
        if archive[METHOD_BYTE] in METHODS and is_quick(archive[METHOD_BYTE], data):
            names.setdefault(archive, name)
    return {name: archive for archive, name in names.items()}


QUICK = quick_archives()
FLUSHED = record_cases.flushed_path(1).read_bytes()


def test_the_quick_archives_have_every_method():
    assert {archive[METHOD_BYTE] for archive in QUICK.values()} == METHODS


@pytest.mark.parametrize("name", QUICK)
def test_golden_archive(name):
    assert plain.decode(QUICK[name]) == contents(cases.ARCHIVES[name][0])


@pytest.mark.long
@pytest.mark.parametrize("name", ["stripes", "recipe-6-repeated", "records-65536"])
def test_long_golden_archive(name):
    assert plain.decode(cases.path(name).read_bytes()) == contents(cases.ARCHIVES[name][0])


@pytest.mark.parametrize("level", record_cases.FLUSHED_LEVELS)
def test_golden_run(level):
    archive = record_cases.flushed_path(level).read_bytes()
    assert plain.decode(archive) == b"".join(record_cases.PIECES)


def unended_run(mark):
    """`FLUSHED` without the run's last byte and the archive's end, whose total has two bytes."""
    return FLUSHED[:HEADER_SIZE] + mark + FLUSHED[HEADER_SIZE + 2 : -4]


def test_only_an_open_run_may_end_with_the_file():
    assert plain.decode(unended_run(b"\1\2")) == b"".join(record_cases.PIECES)
    with pytest.raises(plain.Damaged):
        plain.decode(unended_run(b"\1\1"))


def test_a_closed_run():
    assert plain.decode(unended_run(b"\1\1") + FLUSHED[-4:]) == b"".join(record_cases.PIECES)


def test_archives_end_to_end_with_padding():
    archives = QUICK["short"] + QUICK["empty"] + bytes(5) + QUICK["sorting-2048"] + bytes(3)
    assert plain.decode(archives) == contents("short") + contents("2048")


def two_parts():
    """Sixteen long words in any order: few symbols, and no long repeat."""
    words = [drawn(15, b"abcdefghijklmnopqrstuvwxyz", seed=i) for i in range(16)]
    return b"".join(words[pick % 16] + b" " for pick in drawn(2**18 + 1))[:-1]


NOT_GOLDEN = {
    "one-symbol-quick": (1, lambda: b"a" * 3000),
    "one-symbol-thorough": (2, lambda: b"a" * 3000),
    "two-sorted-parts": (1, two_parts),
    "a-stored-part": (1, lambda: contents("noise-repeated")),
    "two-stored-parts": (8, lambda: contents("far-parts")),
    "the-longest-without-parts": (8, lambda: bytes(2**24)),
    "the-shortest-with-parts": (9, lambda: bytes(2**24 + 1)),
}


@pytest.mark.parametrize("name", NOT_GOLDEN)
def test_new_archive(name):
    level, make = NOT_GOLDEN[name]
    original = make()
    assert plain.decode(offcoder.compress(original, level=level)) == original


@pytest.mark.parametrize(
    ("place", "complaint"), [(6, "crc"), (HEADER_SIZE + 4, "check"), (-1, "total")]
)
def test_damage_is_found(place, complaint):
    archive = bytearray(QUICK["short"])
    archive[place] ^= 1
    with pytest.raises(plain.Damaged, match=complaint):
        plain.decode(bytes(archive))


@pytest.mark.parametrize("name", ["ctw", "lm-real", "tolerant-model"])
def test_other_methods_are_refused(name):
    with pytest.raises(NotImplementedError):
        plain.decode((FOLDER / f"good-{name}.ofc").read_bytes())


def test_the_command_needs_neither_offcoder_nor_numba():
    forbid = "import sys; sys.modules.update(offcoder=None, numba=None)"
    script = f"{forbid}; import plain.__main__"
    command = [sys.executable, "-c", script, "short"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    assert printed.startswith("short: 700 bytes")
