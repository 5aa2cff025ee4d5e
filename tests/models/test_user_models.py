import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, log_ristad, refused, rows, run, text

import offcoder

DATA = text(1500)
PLUGIN = """
import numpy as np, offcoder

@offcoder.model("counts")
class Counts:
    "Counts in the context of one symbol."
    def __init__(self, alphabet_size, alpha=0.05):
        self.counts, self.last = np.full((alphabet_size, alphabet_size), alpha), 0
    def probabilities(self):
        return self.counts[self.last]
    def update(self, symbol):
        self.counts[self.last, symbol] += 1
        self.last = symbol
"""


def define(drift=0.0, **options):
    draw = np.random.default_rng(0)

    @offcoder.model("mine", **options)
    class Counts:
        def __init__(self, alphabet_size, alpha=0.05):
            self.counts = np.full(alphabet_size, alpha)

        def probabilities(self):
            return self.counts * (1 + drift * draw.choice([-1, 1], len(self.counts)))

        def update(self, symbol):
            self.counts[symbol] += 1

    return Counts


def test_everywhere_that_a_built_in_model_works(source, folder):
    (folder / "plugin.py").write_text(PLUGIN)
    source.write_bytes(DATA)
    options = "--plugin", "plugin.py", "-m", "counts:alpha=0.1", source
    archive = run("-c", *options).stdout
    assert run("-d", *options[:2], input=archive).stdout == DATA
    assert "needs the user's model 'counts'" in refused("-d", input=archive)
    assert "--rm is refused" in refused("--rm", *options)
    found = rows("compare", *options, "-m", "order:k=1", "-e", "dirichlet:alpha=0.1")
    assert found[0]["online_bits"] == pytest.approx(found[1]["online_bits"], rel=1e-12)
    assert sum(row["bits"] for row in rows("explain", *options)) == pytest.approx(
        found[0]["online_bits"]
    )
    assert rows("bench", "--no-peers", *options)[0]["compressed_bytes"] == len(archive)
    assert b"counts:alpha" in run("list", *options[:2]).stdout


@pytest.mark.parametrize("alphabet", ["bits", "seen", "tokens"])
def test_other_alphabets(alphabet):
    define()
    data = bytes(50) * 9 + DATA[:200] * 4
    archive = offcoder.compress(data, model="mine", alphabet=alphabet)
    assert offcoder.decompress(archive) == data and len(archive) < len(data)


def test_drift_within_the_tolerance_and_past_it():
    define()
    archives = [offcoder.compress(DATA, model=spec) for spec in ("mine", "mine:tolerance=1e-3")]
    define(drift=1e-5)
    assert offcoder.decompress(archives[0]) == DATA
    define(drift=1e-3)
    assert offcoder.decompress(archives[1]) == DATA
    with pytest.raises(offcoder.OffcoderError, match="drifted past its tolerance"):
        offcoder.decompress(archives[0])


@pytest.mark.parametrize("model", ["order:k=1", "backoff:k=1", "ngram:n=2", "ctw:depth=1"])
def test_a_users_estimator_may_drift_too(model):
    offcoder.estimator("mine", label_invariant=True)(log_ristad)
    archive = offcoder.compress(data := DATA[:400], model=model, estimator="mine", alphabet="seen")
    offcoder.estimator("mine", label_invariant=True)(
        lambda counts: log_ristad(counts) * (1 + 1e-11)
    )
    assert offcoder.decompress(archive) == data and len(archive) < len(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probabilities": lambda _: [1, 2]}, "2 probabilities for 256"),
        ({"probabilities": lambda _: [np.nan] * 256}, "step 0 hold nan"),
        ({"update": lambda *_: 1 / 0}, "ZeroDivisionError.*test_user_models.py, line"),
        ({"batch": lambda *_: np.ones((2, 2))}, "batch is not"),
        ({"batch": lambda _, symbols: np.ones((len(symbols), 256))}, "other rows than its steps"),
    ],
)
def test_what_goes_wrong_names_the_model(change, message):
    offcoder.model("broken")(type("Broken", (define(),), change))
    with pytest.raises(offcoder.OffcoderError, match=f"the model 'broken'.*{message}"):
        offcoder.compress(DATA, model="broken")


def test_freezing():
    counts = define()
    with pytest.raises(ValueError, match="no method freeze"):
        offcoder.costs(b"aa", model="mine", train=b"ab", frozen=True)
    counts.freeze = lambda self: setattr(self, "update", lambda symbol: None)
    first, second = offcoder.costs(b"aa", model="mine", train=b"ab", frozen=True)
    assert first == second < 4


def test_wrong_settings():
    define()
    with pytest.raises(ValueError, match="another name"):
        offcoder.model("clash")(lambda size, tolerance=1: None)
    for options in (
        {"model": "mine:alfa=1"},
        {"model": "mine", "estimator": "kt"},
        {"model": "ctw:tolerance=1e-4"},
    ):
        with pytest.raises(ValueError):
            offcoder.compress(DATA, **options)
    with pytest.raises(ValueError, match="built-in"):
        offcoder.model("ngram")(lambda size: None)


def test_the_pytorch_example(source):
    pytest.importorskip("torch")
    example = ROOT / "examples/torch_gru.py"
    subprocess.run([sys.executable, example, source, "gru.pt"], check=True)
    archive = run("--plugin", example, "-m", "gru:weights=gru.pt", input=DATA).stdout
    assert run("-d", "--plugin", example, input=archive).stdout == DATA
    assert len(archive) < 0.6 * len(DATA)
