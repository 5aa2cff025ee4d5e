"""The options that people bring from xz and zstd."""

import pytest
from support import refused, run

import offcoder


@pytest.mark.parametrize(
    ("options", "level"),
    [("-0", 1), ("--fast", 1), ("--best", 9), ("-v -9e", 9), ("-e9", 9), ("-d -z", 6)],
)
def test_levels(source, options, level):
    archive = run("--to-stdout", *options.split(), source).stdout
    assert archive == offcoder.compress(source.read_bytes(), level)


def test_a_suffix_and_a_list(source, folder):
    data = source.read_bytes()
    run("-S", ".x", "--rm", source)
    assert b"20,000" in run("-l", "notes.txt.x").stdout
    run("--uncompress", "-S", ".x", "notes.txt.x")
    assert source.read_bytes() == data


def test_plain_text_passes_through_dcf(source):
    data = source.read_bytes()
    assert run("-dcf", source).stdout == run("-dcf", input=data).stdout == data
    assert run("-dcf", input=offcoder.compress(data)).stdout == data
    assert run("-dcf", input=b"a").stdout == b"a"
    assert "not an offcoder archive" in refused("-dc", source)


def test_folders(folder):
    (folder / "tree/below").mkdir(parents=True)
    for name in "tree/a", "tree/below/b":
        (folder / name).write_text(name)
    (folder / "tree/link").symlink_to("a")  # under Wine this does nothing
    links = {path.name for path in folder.rglob("link")}
    run("-r", "--rm", "tree")
    names = {path.name for path in folder.rglob("*")}
    assert names == {"tree", "below", "a.ofc", "b.ofc", *links}
    run("-dr", "tree")
    assert (folder / "tree/below/b").read_text() == "tree/below/b"


def test_zeros_after_an_archive():
    archive = offcoder.compress(b"abc")
    assert run("-d", input=archive + bytes(10_000) + archive + bytes(3)).stdout == b"abcabc"
    assert b"after the end" in run("-d", input=archive + bytes(9) + b"x", status=1).stderr


@pytest.mark.parametrize("options", [["-k", "--rm"], ["--rm", "-k"]])
def test_keeping_and_removing_is_a_usage_error(source, folder, options):
    assert "-k and --rm" in refused(*options, source, status=2)
    assert list(folder.iterdir()) == [source]


def test_a_level_without_effect_is_named():
    assert b"no effect" in run("-9", "-e", "ristad", input=b"abc").stderr
    for options in ["-e", "ristad"], ["-9"], ["-9", "-e", "ristad", "-m", "mixing"]:
        assert b"no effect" not in run(*options, input=b"abc").stderr
