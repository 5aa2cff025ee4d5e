"""Whatever offcoder writes opens under the default limits."""

import pytest
from support import run, text

import offcoder
from offcoder.alphabets.registry import ALPHABETS
from offcoder.archive import limits
from offcoder.archive.decoding import Decoding
from offcoder.archive.walking import Walker
from offcoder.errors import LimitError

LINE = b"the same line, again and again\n"
SMALL = ["bytes", "bits", "seen"]
KINDS = [
    (model, alphabet) for model in ("order:k=2", "ngram", "ngram:n=16") for alphabet in ALPHABETS
]
KINDS += [
    (model, alphabet) for model in ("backoff:k=8", "ctw:depth=48", "mixing") for alphabet in SMALL
]
KINDS += [("ngram", "tokens:split=space"), ("sorting", "bytes")]


def unpaid_seconds(archive):
    budget = Decoding().budget()
    list(Walker(archive).survey(budget.admit))
    return budget.spent.seconds


@pytest.mark.parametrize(("model", "alphabet"), KINDS)
@pytest.mark.parametrize("data", [LINE * 300, bytes(9000)], ids=["lines", "zeros"])
def test_each_block_earns_its_time(model, alphabet, data, monkeypatch):
    """With no allowance, a short input stands for one of any length."""
    monkeypatch.setattr(limits, "UNPADDED_SECONDS", 0)
    archive = offcoder.compress(data, model=model, alphabet=alphabet)
    assert offcoder.decompress(archive, work_limit=0) == data
    assert len(archive) < len(data) / (1 if alphabet == "bits" else 5)


def test_a_megabyte_of_one_line():
    data = LINE * 35_000
    archive = run("-m", "ngram", "-a", "tokens", input=data).stdout
    assert len(archive) < 300 and unpaid_seconds(archive) == 0
    assert run("-d", input=archive).stdout == data


SLOW_TO_SET_UP = {"estimator": "bayes:depth=2", "conversion": "mix:horizon=12,tail=uniform"}


def test_set_up_is_counted_over_blocks_appends_and_files(folder):
    data = b"ab" * 600
    assert 3 < unpaid_seconds(offcoder.compress(data, alphabet="seen", **SLOW_TO_SET_UP)) < 30
    archive = offcoder.compress(data * 20, alphabet="seen", block_size=1200, **SLOW_TO_SET_UP)
    for _ in range(20):
        with offcoder.open("a", "ab", alphabet="seen", **SLOW_TO_SET_UP) as file:
            file.write(data)
        (folder / "a").touch()
    (folder / "b").write_bytes(data)
    options = [f"--{key}={value}" for key, value in SLOW_TO_SET_UP.items()]
    joined = run("-c", "-a", "seen", *options, *"b" * 20).stdout
    for each in archive, (folder / "a").read_bytes(), joined:
        assert offcoder.decompress(each) == data * 20


def test_the_encoder_keeps_to_the_decoders_memory():
    with pytest.raises(LimitError):
        offcoder.compress(text(5000), alphabet="tokens", memory_limit=100_000)
