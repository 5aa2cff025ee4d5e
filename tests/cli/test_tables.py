"""Tables for a paper: folders, pooling, nats, Markdown and LaTeX."""

import re
import shutil
import subprocess
from html import unescape
from math import log
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import refused, rows, run, text

import offcoder

NAMES = [
    "[a](b)",
    "*x* _y_ ~~z~~",
    "a|b\\|c\\",
    "`$x^2$` 100% #1 &amp; {}",
    "<b>--''</b>",
    "\\input{x} ^^M",
    " café 日本 ą ",
]


@pytest.fixture
def corpus(folder):
    (folder / "corpus" / "deep").mkdir(parents=True)
    for seed in range(10):
        Path("corpus", "deep" * (seed % 2), f"{seed}.txt").write_bytes(text(500, seed))
    return "corpus"


def test_a_folder_is_pooled_as_in_python(corpus):
    options = "-e", "kt", "-e", "ristad", "-x", "n1", "-a", "bytes", "-a", "words", "--pool"
    found = rows("compare", corpus, *options, "--unit", "nats", "--plot", "a.svg")
    expected = offcoder.compare(
        Path(corpus), ["kt", "ristad"], "n1", alphabet=["bytes", "words"], pool=True, unit="nats"
    )
    assert found == expected.table().rows and len(found) == 4
    assert {"nats_per_byte", "behind_best", "behind_low", "behind_high"} < set(found[0])
    assert "behind the best (nats per byte)" in Path("a.svg").read_text("utf-8")


def test_each_training_file_has_its_rows_and_a_bad_input_spoils_no_other(corpus, folder):
    (folder / "empty").mkdir()
    trains = "--train", "corpus/0.txt", "--train", "corpus/deep"
    result = run("compare", "empty", "corpus/0.txt", "-e", "kt", *trains, status=1)
    _, header, *lines = result.stdout.decode().splitlines()
    assert header.split()[2] == "train"
    assert sorted(line.split()[2] for line in lines) == ["corpus/0.txt", "corpus/deep"]
    assert result.stderr.decode().splitlines() == ["offcoder: empty: The folder has no file"]


def test_an_alphabet_that_cannot_read_a_file_leaves_the_other_rows(folder):
    Path("latin").write_bytes("café crème ".encode("latin-1") * 20)
    result = run("compare", "latin", "-e", "kt", "-a", "tokens", "-a", "bytes", status=1)
    assert b"kt" in result.stdout and b"on tokens is left out" in result.stderr


def test_a_plot_never_replaces_a_file_of_a_folder(corpus):
    Path("corpus/a.svg").write_bytes(b"a")
    assert "output is the input" in refused("compare", corpus, "--plot", "corpus/a.svg")


def test_regret_in_nats(folder):
    options = "-e", "ristad", "--alphabet-size", "3", "-n", "6", "--unit", "nats"
    last = rows("regret", *options, "--plot", "a.svg", "--scale", "symlog")[-1]
    expected = offcoder.worst_case("ristad", "n1", 3, 6).regret_bits * log(2)
    assert last["regret_nats"] == pytest.approx(expected) and "regret_bits" not in last
    assert "regret (nats); logarithmic" in Path("a.svg").read_text("utf-8")


def test_the_command_writes_what_python_does(source):
    result = offcoder.compare(Path(source.name), "kt", unit="nats")
    for form, expected in ("markdown", result.to_markdown()), ("latex", result.to_latex()):
        options = "-e", "kt", "--unit", "nats", "--format", form
        assert run("compare", source.name, *options).stdout.decode() == expected
        assert f"{result[0].coded_bits * log(2):,.2f}" in expected and "bits" not in expected


def test_scores_in_markdown(source):
    offcoder.train([b"ab"], model="ngram").save("a.ofd")
    output = run("score", "a.ofd", "--lines", "--format", "markdown", input=b"a\nb\n").stdout
    assert [line[:6] for line in output.splitlines()] == [
        b"| line",
        b"|--:|-",
        b"| 1 | ",
        b"| 2 | ",
    ]


def test_names_stay_text_in_markdown():
    render = MarkdownIt().enable(["table", "strikethrough"]).render
    result = offcoder.compare(dict.fromkeys(NAMES, b"ab"), "kt")
    cells = re.findall(r"<tr>\n<td[^>]*>([^<]*)</td>", render(result.to_markdown()))
    assert list(map(unescape, cells)) == NAMES
    for name, measurement in zip(NAMES, result, strict=True):
        title = re.match("<p><strong>([^<]*)</strong>", render(measurement.to_markdown()))
        assert unescape(title[1]) == f"{name}, order:k=0"


def test_names_stay_text_in_latex():
    lines = offcoder.compare(dict.fromkeys(NAMES, b"ab"), "kt").to_latex().splitlines()
    assert [line.split(" & ")[0] for line in lines[5:-2]] == [
        "{[}a](b)",
        r"{*}x{*} \_y\_ \textasciitilde{}\textasciitilde{}z\textasciitilde{}\textasciitilde{}",
        r"a\textbar{}b\textbackslash{}\textbar{}c\textbackslash{}",
        r"\textasciigrave{}\$x\textasciicircum{}2\$\textasciigrave{} 100\% \#1 \&amp; \{\}",
        r"\textless{}b\textgreater{}-{}-\textquotesingle{}\textquotesingle{}"
        r"\textless{}/b\textgreater{}",
        r"\textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}M",
        r" café \textbackslash{}u65e5\textbackslash{}u672c \textbackslash{}u0105 ",
    ]


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(folder):
    every = ["".join(map(chr, range(start, start + 16))) for start in range(0, 0x400, 16)]
    table = offcoder.compare(dict.fromkeys(NAMES + every, b"abc"), "nml", ["n1", "rat"]).to_latex()
    page = f"\\documentclass{{article}}\\begin{{document}}\n{table}\\end{{document}}\n"
    Path("a.tex").write_text(page, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"], check=True)
