import os
import random
import re
from html.parser import HTMLParser

import pytest
from support import is_private, noise, refused, rows, run, text

import offcoder
from offcoder.analysis.shading import shown

HOSTILE = "<script>alert(1)</script> &amp; [bold]x[/] \x1b[2J\x9b \u202e </div>\r\n狐 end"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.rows, self._is_in_row = "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._is_in_row = "data-margin" in dict(attributes)

    def handle_endtag(self, tag):
        self._is_in_row = False

    def handle_data(self, data):
        self.text += data
        self.rows += data if self._is_in_row else ""


@pytest.mark.parametrize("alphabet", ["bytes", "bits", "words", "chars", "tokens:split=space"])
def test_the_users_text_stays_text(folder, alphabet):
    (path := folder / ("<i>.txt" if os.name == "posix" else "&amp;.txt")).write_bytes(
        HOSTILE.encode()
    )
    path.chmod(0o600)
    report = run("explain", path, "-a", alphabet, env={"PYTHONUTF8": "1"}).stdout.decode()
    run("explain", path, "-a", alphabet, "--html", "out.html")
    page = Page((folder / "out.html").read_text("utf-8"))
    assert page.tags.count("script") == 1 and "i" not in page.tags
    assert is_private(folder / "out.html")
    for output in report, page.text:
        assert r"<script>alert(1)</script> &amp; [bold]x[/] \x1b[2J\x9b \u202e </div>" in output
        assert "狐 end" in output and "\x1b" not in output


def listed(*args, **options):
    """The terminal's list: for each line its number, its surprise and its text."""
    output = run("explain", *args, **options).stdout.decode()
    lines = output.partition("The most surprising lines\n")[2].partition("\n\n")[0].splitlines()
    return [(int(line[:6]), float(line[13:22]), line[24:]) for line in lines[1:]]


def log_with(odd_lines):
    """Its routine lines cost more bits than the odd ones, for their random numbers."""
    draw = random.Random(0).getrandbits
    lines = [
        f"10:{i // 60 % 60:02}:{i % 60:02} INFO request {draw(128):032x} from user {draw(32)} "
        f"was served from the cache in {draw(9)} ms, with status 200"
        for i in range(5000)
    ]
    return "".join(f"{odd_lines.get(number, line)}\n" for number, line in enumerate(lines, 1))


@pytest.mark.parametrize("options", [(), ("-m", "ngram", "-a", "tokens"), ("-m", "order:k=2")])
def test_short_odd_lines_lead_the_list(source, options):
    odd = {40: "ERROR disk on fire", 2500: "kernel panic", 5000: "who put this here?"}
    source.write_text(log_with(odd), newline="")
    found = listed(source, "--top", "3", *options)
    assert {number: line for number, _, line in found} == odd
    assert found == sorted(found, key=lambda row: -row[1])


def test_a_log_costs_what_its_archive_does(source):
    source.write_bytes(data := log_with({}).encode()[:100_000])
    bits = sum(row["bits"] for row in rows("explain", source))
    as_prose = offcoder.compress(data, model="mixing:recipe=2")
    assert bits / 8 == pytest.approx(len(offcoder.compress(data)), abs=150)
    assert bits / 8 != pytest.approx(len(as_prose), abs=150)


def test_an_opening_that_comes_again_is_no_surprise(source):
    first, body = b"Quixotic zephyrs vex JUMBO clerks.\n", b"the same old line\n" * 50
    source.write_bytes(first + body + b"Zq#7 Wx!\n" + body + first)
    assert listed(source)[0][0] == 52
    source.write_bytes(first + body + b"Zq#7 Wx!\n" + body)
    assert {row[0] for row in listed(source)[:2]} == {1, 52}


def test_a_long_line_is_ranked_in_parts(source):
    prose = text(60_000).replace(b"\n", b" ")
    source.write_bytes(prose[:40_000] + b" QUIXOTIC ZEPHYRS VEX JUMBO CLERKS " + prose[40_000:])
    number, _, part = listed(source)[0]
    assert number == 1 and "ZEPHYRS" in part and len(part) < 250
    assert part.startswith("...") and part.endswith(" ...")


def test_a_line_without_symbols_comes_last(source):
    source.write_bytes(b"a a a a a\n\nb c\n")
    assert listed(source, "-a", "tokens")[-1] == (2, 0, "")


def test_top(source):
    assert len(listed(source)) == 10 and len(listed(source, "--top", "25")) == 25
    assert len(listed(source, "--top", "9" * 30)) == len(source.read_bytes().splitlines())
    assert b"surprising" not in run("explain", source, "--top", "0").stdout
    assert "--top" in refused("explain", source, "--top", "-1", status=2)


def test_only_a_surprise_is_shaded(source, folder):
    (folder / "known").write_bytes(known := b"the same old line\n" * 50)
    source.write_bytes(known + b"the same Qwxzjv line\n")
    options = "explain", source, "--train", "known", "--top", "0"
    body = run(*options, env={"FORCE_COLOR": "1"}).stdout.partition(b"\n\n")[0]
    shaded = re.findall(rb"\x1b\[48;5;\d+m([^\x1b]*)", body)
    assert b"Qwxzjv" in shaded[0] and b"\x1b" not in b"".join(body.splitlines()[:51])


def test_direction_marks_stay_but_overrides_are_spelt_out(source):
    source.write_text("שלום C++\u200e \u2067עולם\u2069 \u202dx", "utf-8")
    ((_, _, line),) = listed(source, env={"PYTHONUTF8": "1"})
    assert line == "שלום C++\u200e \u2067עולם\u2069 \\u202dx"


@pytest.mark.parametrize(
    "data", [b"a", b"\n\r\r\n", b" " * 9000, b"x" * 20_000, noise(3000)], ids=len
)
@pytest.mark.parametrize("options", [(), ("-a", "words"), ("-a", "tokens:split=space")])
def test_the_page_has_all_of_an_odd_text(source, folder, data, options):
    source.write_bytes(data)
    run("explain", source, "--html", "a.html", "--encoding", "latin-1", "--top", "0", *options)
    page = Page((folder / "a.html").read_text("utf-8"))
    assert page.rows == shown(data.decode("latin-1"))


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
