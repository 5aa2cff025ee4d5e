import csv
import io
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import needs_posix, refused, rows, run, text

import offcoder

FIELDS = [
    "file",
    "model",
    "estimator",
    "conversion",
    "symbols",
    "offline_bits",
    "online_bits",
    "coded_bits",
    "regret_bits",
    "ideal_regret_bits",
    "bound_bits",
    "bits_per_symbol",
    "bits_per_byte",
]


def texts_in(svg):
    return [element.text for element in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_plain_compare_fits_100_columns_best_first(source):
    title, _, *lines = run("compare", source).stdout.decode().splitlines()
    assert title.endswith("notes.txt, order:k=0") and max(map(len, lines)) <= 100
    coded = [int(line.split()[3].replace(",", "")) for line in lines]
    assert coded == sorted(coded)
    assert {line.split()[1] for line in lines if line.startswith("nml")} == {
        "n1", "lim", "hedge", "mix:horizon=48", "plugin",
    }  # fmt: skip


def test_json_and_csv_have_every_field_at_full_precision(source):
    options = "compare", source, "-e", "nml", "-x", "n1", "-x", "plugin", "-x", "rat"
    n1, plugin, rat = found = rows(*options)
    assert list(n1)[: len(FIELDS)] == FIELDS
    assert n1["online_bits"] == offcoder.measure(source.read_bytes(), "nml").online_bits
    assert plugin["online_bits"] is None and rat["coded_bits"] is None
    table = list(csv.DictReader(io.StringIO(run(*options, "--format", "CSV").stdout.decode())))
    assert [float(row["offline_bits"]) for row in table] == [row["offline_bits"] for row in found]


def test_every_model_and_the_vocabulary(source):
    found = rows("compare", source, "-m", "mixing", "-m", "ctw", "-m", "backoff")
    assert {row["model"]: row["offline_bits"] for row in found} == dict.fromkeys(
        ["mixing:level=6", "ctw:depth=5", "backoff:k=4"]
    )
    (row,) = rows("compare", source, "-e", "ristad", "-x", "n1", "-a", "words")
    assert row["side_bits"] > 0
    assert row["bits_per_byte"] == (row["coded_bits"] + row["side_bits"]) / 20_000


@needs_posix
def test_names_stay_text(folder):
    names = ["[bold]a", "$x$", "=1+1", "_b", os.fsdecode(b"caf\xe9\x1b")]
    for name in names:
        Path(name).write_bytes(text(300))
    options = "compare", *names, "-e", "kt"
    table = run(*options, "--plot", "plot.SVG").stdout.decode()
    for shown in [*names[:4], "caf\\xe9\\x1b"]:
        assert shown in table and shown in texts_in("plot.SVG")
    assert "\n'=1+1," in run(*options, "--format", "csv").stdout.decode()


def test_a_plot_never_replaces_an_input(source):
    source.rename("a.svg")
    assert "output is the input" in refused("compare", "a.svg", "--plot", "a.svg")
    assert "pdf, png" in refused("compare", "a.svg", "--plot", "a.txt", status=2)


def test_regret(folder):
    found = rows("regret", "-e", "ristad", "--alphabet-size", "3", "-n", "6", "--plot", "a.svg")
    expected = offcoder.worst_case("ristad", "n1", 3, 6)
    assert [row["n"] for row in found] == [1, 2, 3, 4, 5, 6]
    assert (found[-1]["regret_bits"], found[-1]["witness"]) == (
        expected.regret_bits,
        expected.witness,
    )
    assert {"ristad, n1", "proven bound", "regret (bits)"} <= set(texts_in("a.svg"))
    assert "largest" in refused("regret", "-e", "ristad", "--alphabet-size", "9", "-n", "9999")


def test_bernoulli(folder):
    found = rows(
        "bernoulli",
        "--class",
        "dyadic:depth=5",
        "--theta",
        "5/16",
        "--steps",
        "99",
        "--plot",
        "a.png",
    )
    assert [row["method"] for row in found] == ["bayes", "mdl", "ml"]
    assert found[0]["cumulative_loss"] < found[0]["bound"]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    last = rows("bernoulli", "--class", "dyadic:depth=5", "--sequence", "010", "--plot", "a.svg")[
        -1
    ]
    assert last == {
        "t": 3,
        "symbol": 0,
        "bayes": pytest.approx(0.453, abs=1e-3),
        "mdl": 0.5,
        "ml": 11 / 32,
    }
    assert "not '2'" in refused("bernoulli", "--class", "dyadic", "--sequence", "0120", status=2)


def test_info(folder):
    first, second = (
        offcoder.compress(text(900), 9, block_size=400),
        offcoder.compress(b"x", estimator="nml"),
    )
    Path("a.ofc").write_bytes(first + second)
    found = [
        (r["model"], r["blocks"], r["original_bytes"], r["archive_bytes"])
        for r in rows("info", "a.ofc")
    ]
    assert found == [("mixing:level=9", 3, 900, len(first)), ("order:k=0", 1, 1, len(second))]
    assert "cut short" in refused("info", input=first[:-40])


def test_list_version_and_completion():
    found = {row["name"]: row["goes_with"] for row in rows("list")}
    assert found["ristad"] == "rat n1 lim hedge mix" and found["words"] == "order ngram"
    assert run("--version").stdout.decode().split() == ["offcoder", offcoder.__version__]
    for words, expected in ("offcoder dec", b"decompress"), ("offcoder compress -e ris", b"ristad"):
        env = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert expected in run(env=env | {"_OFFCODER_COMPLETE": "bash_complete"}).stdout


def test_a_pair_that_cannot_work_leaves_the_other_rows(source):
    result = run("compare", source, "-e", "nml", "-e", "ristad", "-x", "plugin", status=1)
    assert b"nml" in result.stdout and b"ristad has no parameter" in result.stderr


def test_a_plot_as_pdf(source, folder):
    run("compare", source, "-e", "kt", "--plot", "out.PDF")
    assert (folder / "out.PDF").read_bytes().startswith(b"%PDF")
