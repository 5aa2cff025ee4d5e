import os
from html.parser import HTMLParser

import pytest
from support import is_private, refused, rows, run, text

import offcoder

HOSTILE = "<script>alert(1)</script> &amp; [bold]x[/] \x1b[2J\x9b \u202e </div>\r\n狐 end"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("alphabet", ["bytes", "bits", "words", "chars", "tokens:split=space"])
def test_the_users_text_stays_text(folder, alphabet):
    (path := folder / ("<i>.txt" if os.name == "posix" else "&amp;.txt")).write_bytes(
        HOSTILE.encode()
    )
    path.chmod(0o600)
    shown = run("explain", path, "-a", alphabet, env={"PYTHONUTF8": "1"}).stdout.decode()
    run("explain", path, "-a", alphabet, "--html", "out.html")
    page = Page((folder / "out.html").read_text("utf-8"))
    assert not {"script", "i"} & page.tags and is_private(folder / "out.html")
    for output in shown, page.text:
        assert r"<script>alert(1)</script> &amp; [bold]x[/] \x1b[2J\x9b \u202e </div>" in output
        assert "狐 end" in output and "\x1b" not in output


def test_the_dearest_line_and_its_shade(source):
    source.write_bytes(b"the same old line\n" * 50 + b"Zq#7 Wx!\n" + b"the same old line\n")
    options = "explain", source, "--train", source, "-m", "order:k=0"
    assert b"\x1b[48;5;" in run(*options, env={"FORCE_COLOR": "1"}).stdout
    source.write_bytes(source.read_bytes().replace(b"Zq#7 Wx!", b"Zq#7 Wx! %^&*(){}"))
    dearest = run("explain", source).stdout.partition(b"dearest")[2].splitlines()[2]
    assert dearest.split()[0] == b"51"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-8-sig", "gb18030"])
def test_json_says_where_each_symbol_lies(folder, encoding):
    (folder / "a").write_bytes(data := "é b,\r\n狐".encode(encoding))
    found = rows("explain", "a", "-a", "tokens", "-m", "ngram", "--encoding", encoding)
    pieces = [data[row["start"] :][: row["length"]].decode(encoding) for row in found]
    assert pieces == ["é", "b", ",", "狐"]
    costs = offcoder.costs("é b,狐", model="ngram", alphabet="tokens")
    assert [row["bits"] for row in found] == pytest.approx(costs.tolist())


def test_bad_input(source, folder):
    (folder / "wide").write_text("some words", "utf-16")
    assert "wide: the text is UTF-16" in refused("explain", "wide", "-a", "chars")
    assert "wide: the text is UTF-16" in refused(
        "compare", source, "-a", "tokens", "--train", "wide"
    )
    assert "is the input" in refused("explain", source, "--html", source)
    assert "--train" in refused("explain", source, "--frozen", status=2)
    assert "unknown encoding" in refused("explain", source, "--encoding", "nope", status=2)
    (folder / "empty").touch()
    assert b"0 symbols" in run("explain", "empty", "--html", "a.html").stdout


def test_compare_after_training(source, folder):
    (folder / "test").write_bytes(text(21_000)[20_000:])
    options = "compare", "test", "-a", "tokens", "-m", "ngram:n=2", "--train", source, "--frozen"
    (row,) = rows(*options, "--plot", "a.svg")
    assert row["unseen_symbols"] > 0 and row["perplexity_seen"] < row["perplexity"]
    assert "bits per symbol" in (folder / "a.svg").read_text("utf-8")
    assert b"perplexity" in run(*options).stdout
