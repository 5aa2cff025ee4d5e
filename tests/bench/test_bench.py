import csv
import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import CORPORA, needs_corpora, refused, rows, run, text

import offcoder
from offcoder.bench import corpora, runner, synthetic
from offcoder.bench.inputs import Sample
from offcoder.bench.peers import Library

DATA = text(5000)


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("book", data)
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch):
    pages = {"/book": DATA, "/book.zip": zipped(DATA), "/cut": DATA, "/wrong": DATA[::-1]}
    pages |= {"/wrong.zip": zipped(DATA[::-1]), "/broken.zip": DATA}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            body = pages.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:99] if self.path == "/cut" else body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def entry(server, path):
    url = f"http://127.0.0.1:{server.server_port}{path}"
    return corpora.CorpusFile("book", url, len(DATA), f"sha256:{hashlib.sha256(DATA).hexdigest()}")


@pytest.mark.parametrize("path", ["/book", "/book.zip"])
def test_downloaded_once_and_checked_at_each_use(server, tmp_path, path):
    for _ in range(2):
        copy = corpora.download("mine", entry(server, path), tmp_path)
    assert copy.read_bytes() == DATA and server.requests == 1
    copy.write_bytes(b"rotten")
    assert corpora.download("mine", entry(server, path), tmp_path).read_bytes() == DATA


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/wrong", "wrong hash"),
        ("/wrong.zip", "wrong hash"),
        ("/broken.zip", "not a zip"),
        ("/cut", "could not download .*IncompleteRead"),
        ("/absent", "404"),
        ("/offline", "could not download .*refused.*--corpus-dir"),
    ],
)
def test_a_failed_download_is_clear_and_leaves_nothing(server, tmp_path, path, message):
    if path == "/offline":
        server.shutdown()
        server.server_close()
    with pytest.raises(offcoder.OffcoderError, match=message):
        corpora.download("mine", entry(server, path), tmp_path)
    assert not list((tmp_path / "mine").iterdir())


def test_a_copy_on_disk_is_checked(folder):
    Path("a.txt").write_text("b")
    assert "hash is wrong" in refused("bench", "artificial", "--corpus-dir", ".", "--no-peers")
    assert "valid: artificial, calgary" in refused("bench", "calgray", "--no-peers")


@pytest.mark.parametrize(
    ("name", "model"), [("bernoulli", "order:k=0"), ("zipf", "order:k=0"), ("markov", "order:k=1")]
)
def test_a_source_compresses_to_its_entropy(name, model):
    data, entropy = synthetic.SOURCES[name]()
    assert data == synthetic.SOURCES[name]()[0] != synthetic.SOURCES[name](seed=1)[0]
    assert offcoder.measure(data, "ristad", model=model).bits_per_byte == pytest.approx(
        entropy, abs=0.03
    )


def test_a_size_that_does_not_decode_is_not_reported():
    lossy = Library("lossy", lambda data: data[:9], lambda data: data)
    failure = runner.run_one(Sample("a", DATA, len(DATA)), lossy)
    assert failure == ("a: lossy: decoding gave other bytes", True)


def test_a_folder_a_source_totals_and_missing_peers(source, folder):
    options = "bench", ".", "zipf:size=9000", "-1", "-e", "ristad", "-x", "n1", "--plot", "a.png"
    assert b"left out: zstd -19" in run(*options[:4], env={"PATH": ""}).stderr
    found = {(row["file"], row["method"]): row for row in rows(*options)}
    level, ristad = (
        found["notes.txt", "offcoder -1"],
        found["zipf:size=9000", "order:k=0 ristad n1"],
    )
    assert level["compressed_bytes"] == len(offcoder.compress(source.read_bytes(), 1))
    assert level["regret_bits"] is None and level["peak_memory_mib"] > 1
    assert abs(ristad["regret_bits"]) < 11 and ristad["entropy_bits_per_byte"] > 5
    assert found["total", "xz -9e"]["bytes"] == 29_000 and Path("a.png").exists()


@needs_corpora
@pytest.mark.long
def test_peers_agree_with_the_published_sizes():
    with (CORPORA / "peers.csv").open() as file:
        published = {row["file"]: row for row in csv.DictReader(file)}
    found = rows("bench", "calgary", "canterbury", "-1", "--corpus-dir", CORPORA, env={"PATH": ""})
    checked = [r for r in found if r["method"] in ("xz -9e", "bzip2 -9") and r["file"] != "total"]
    assert len(checked) == 50
    for row in checked:
        expected = int(published[row["file"]][row["method"].replace(" ", "")])
        assert row["compressed_bytes"] == pytest.approx(expected, rel=0.01)


@needs_corpora
def test_loghub_comes_with_its_terms():
    result = run("bench", "loghub", "-1", "--no-peers", "--corpus-dir", CORPORA / "loghub-2k")
    assert result.stdout.count(b"_2k.log") == 16 and b"cite Zhu, He" in result.stderr
