"""`train -m ngram` and `score`"""

import csv
import gzip
import json
from pathlib import Path

import pytest
from support import is_private, refused, rows, run, text

import offcoder

SPACE = "tokens:split=space"
TRAIN = "train", "-m", "ngram:n=3", "-a", SPACE
LINES = [*text(22_000).decode().splitlines()[-4:], "", "café"]


@pytest.fixture
def model(source):
    model = offcoder.train([source.read_bytes()], model="ngram:n=3", alphabet=SPACE)
    model.save("m.ofd")
    Path("test").write_bytes("".join(f"{line}\n" for line in LINES).encode())
    return model


def expected(model, name):
    return [
        {"file": name, "line": i, **each._asdict()} for i, each in enumerate(model.scores(LINES), 1)
    ]


def test_the_command_trains_what_python_does(model, source):
    Path("n.gz").write_bytes(gzip.compress(source.read_bytes()))
    Path("n.gz").chmod(0o600)
    assert b"3-grams" in run(*TRAIN, "n.gz", "-o", "c.ofd").stdout
    assert Path("c.ofd").read_bytes() == bytes(model) and is_private(Path("c.ofd"))
    run(*TRAIN, "-", "--lines", "-o", "c.arpa.gz", input=source.read_bytes())
    (row,) = rows("score", "c.arpa.gz", "test")
    assert row["bits"] == pytest.approx(model.score(Path("test").read_bytes()).bits)
    assert row["line"] is row["bits_per_byte"] is None


def test_compare_agrees(model):
    (scored,) = rows("score", "m.ofd", "test")
    (compared,) = rows(
        "compare", "test", *TRAIN[1:], "--train", "notes.txt", "--frozen", "-e", "fitted-discounts"
    )
    for key in offcoder.Score._fields[1:]:
        assert scored[key] == pytest.approx(compared[key], rel=1e-6)


def test_lines_as_people_save_them(model):
    clean = Path("test").read_bytes()
    saved = {"crlf": b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"), "cut": clean[:-1]}
    saved |= {"=gz": gzip.compress(clean), "ofc": offcoder.compress(clean)}
    for name, data in saved.items():
        Path(name).write_bytes(data)
    found = rows("score", "m.ofd", "--lines", *saved)
    assert found == [row for name in saved for row in expected(model, name)]
    table = run("score", "m.ofd", "--lines", "=gz", "--format", "CSV").stdout.decode().splitlines()
    assert [row["file"] for row in csv.DictReader(table)] == ["'=gz"] * len(LINES)
    assert len(run("score", "m.ofd", "--lines", input=clean).stdout.splitlines()) == len(LINES) + 1


@pytest.mark.parametrize(("encoding", "hint"), [("utf-16", "UTF-16"), ("latin-1", "not UTF-8")])
def test_another_encoding_must_be_named(model, encoding, hint):
    Path("other").write_bytes("\n".join(LINES).encode(encoding))
    assert hint in refused("score", "m.ofd", "other")
    assert "other: " in refused(*TRAIN, "other", "-o", "o.ofd") and not Path("o.ofd").exists()
    found = rows("score", "m.ofd", "--lines", "other", "--encoding", encoding)
    assert found == expected(model, "other")


def test_json_lines(model):
    Path("j").write_text("".join(json.dumps({"text": line}) + "\n" for line in LINES) + "\n")
    assert rows("score", "m.ofd", "j", "--field", "text") == expected(model, "j")
    assert "j: line 1 has no text" in refused("score", "m.ofd", "j", "--field", "body")
    both = run("score", "m.ofd", "test", "j", "--field", "text", "--format", "json", status=1)
    assert b"test: line 1 is not JSON" in both.stderr
    assert json.loads(both.stdout) == expected(model, "j")


def test_refusals(model):
    assert "test: neither a model" in refused("score", "test", "m.ofd")
    assert "-a tokens" in refused("train", "test", "-o", "x.arpa", status=2)
    assert "--memory-limit" in refused(*TRAIN, "notes.txt", "-o", "x.ofd", "-M", "1k")
    assert "only a dictionary compresses" in refused("compress", "-D", "m.ofd", "test")
