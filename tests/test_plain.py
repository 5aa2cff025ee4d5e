"""The format pages are complete: `plain`, written from them alone, decodes what offcoder writes."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import plain
import pytest
from golden import cases, record_cases
from golden.inputs import FOLDER, contents, drawn

import offcoder

METHODS = {1, 2, 3, 4, *range(6, 20)}
SORTING_METHODS = {6, 7, 11, 12}
METHOD_BYTE, HEADER_SIZE = 5, 8
QUICK_SIZE = 20_000
"""Plain mixing decodes a few thousand bytes a second."""
QUICK_FIELDS = ["fields-3-log", "fields-6-sheet", "fields-7-log"]
"""Logs and tables are all larger. These have the three lists of contexts."""
LONG = [
    *["stripes", "recipe-6-repeated", "records-65536"],
    *["fields-4-log", "fields-5-log", "fields-8-log", "fields-3-sheet", "fields-9-sheet"],
    *["fields-32767", "fields-32768", "fields-prose"],
]


def is_quick(method, data):
    # Of "far", repeats leave little to mix.
    return method in SORTING_METHODS or data == "far" or len(contents(data)) <= QUICK_SIZE


def quick_archives():
    """By name. Of identical files, the first stands for all."""
    names = {}
    for name, (data, _) in cases.ARCHIVES.items():
        archive = cases.path(name).read_bytes()
        method = archive[METHOD_BYTE]
        if method in METHODS and (name in QUICK_FIELDS or is_quick(method, data)):
            names.setdefault(archive, name)
    return {name: archive for archive, name in names.items()}


QUICK = quick_archives()
FLUSHED = record_cases.flushed_path(1).read_bytes()


def test_the_quick_archives_have_every_method():
    # Level 8 has no small golden archive, so `test_new_archive` has a new one.
    archives = [*QUICK.values(), new_archive("the-longest-without-parts")]
    assert {archive[METHOD_BYTE] for archive in archives} == METHODS


@pytest.mark.parametrize("name", QUICK)
def test_golden_archive(name):
    assert plain.decode(QUICK[name]) == contents(cases.ARCHIVES[name][0])


@pytest.mark.long
@pytest.mark.parametrize("name", LONG)
def test_long_golden_archive(name):
    assert plain.decode(cases.path(name).read_bytes()) == contents(cases.ARCHIVES[name][0])


@pytest.mark.parametrize("level", record_cases.FLUSHED_LEVELS)
def test_golden_run(level):
    archive = record_cases.flushed_path(level).read_bytes()
    assert plain.decode(archive) == b"".join(record_cases.PIECES)


@pytest.mark.parametrize("level", [4, 5])
def test_new_run(level):
    """No golden run has recipe 8 or 9."""
    archive = record_cases.flushed(record_cases.PIECES, level=level)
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
    "the-longest-without-stretches": (3, lambda: bytes(2**18)),
    "the-shortest-with-stretches": (3, lambda: bytes(2**18 + 1)),
}


@cache
def new_archive(name):
    level, make = NOT_GOLDEN[name]
    return offcoder.compress(make(), level=level)


@pytest.mark.parametrize("name", NOT_GOLDEN)
def test_new_archive(name):
    _, make = NOT_GOLDEN[name]
    assert plain.decode(new_archive(name)) == make()


@pytest.mark.parametrize(
    ("place", "complaint"), [(6, "crc"), (HEADER_SIZE + 4, "check"), (-1, "total")]
)
def test_damage_is_found(place, complaint):
    archive = bytearray(QUICK["short"])
    archive[place] ^= 1
    with pytest.raises(plain.Damaged, match=complaint):
        plain.decode(bytes(archive))


@pytest.mark.parametrize(("i", "end"), list(enumerate([2**16, 2**18, 2**20, 2**21])))
def test_each_stretch_is_checked(i, end):
    archive = bytearray(QUICK["stretches-1"])
    payload = HEADER_SIZE + 4 + 2 + 6  # After the length, the size and the block's check
    archive[payload + 4 * i + 3] ^= 1
    with pytest.raises(plain.Damaged, match=f"stretch that ends at byte {end} "):
        plain.decode(bytes(archive))


def test_stretches_of_a_later_block():
    original = contents("stretches")
    assert plain.decode(offcoder.compress(original, level=1, block_size=2**20)) == original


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
