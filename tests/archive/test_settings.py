"""No default, cost hint or level decides a coded bit of an archive."""

import pytest
from golden import cases
from golden.inputs import contents
from support import text

import offcoder
from offcoder.archive.format import read_header
from offcoder.conversions import horizons
from offcoder.conversions.mix import Mix
from offcoder.estimators import dirichlet, registry
from offcoder.estimators.machinery import source_classes
from offcoder.estimators.ristad import Ristad
from offcoder.models import backoff, ctw
from offcoder.varint import Cursor

STORED = [
    ({"model": "backoff"}, ("backoff:k=4", "ristad", "n1")),
    ({"model": "ctw"}, ("ctw:depth=5", "kt", "n1")),
    (
        {"model": "mixing", "estimator": "dirichlet"},
        ("mixing:recipe=2,fields=4,checks=1", "dirichlet:alpha=0.5", "n1"),
    ),
    ({"estimator": "map", "alphabet": "bits"}, ("order:k=0", "map:class=dyadic,depth=5", "n1")),
    (
        {"estimator": "ristad", "conversion": "mix:horizon=5"},
        ("order:k=0", "ristad", "mix:horizon=5,tail=hedge,prior=dense"),
    ),
    (
        {"estimator": "kt", "conversion": "mix", "alphabet": "seen"},
        ("order:k=0", "kt", "mix:edges=9000000,tail=hedge,prior=dense"),
    ),
]


@pytest.mark.parametrize(("options", "stored"), STORED, ids=str)
def test_a_header_spells_everything(options, stored):
    archive = offcoder.compress(text(99), **options)
    assert read_header(Cursor(archive))[:3] == stored


@pytest.fixture
def other_defaults(monkeypatch):
    monkeypatch.setattr(horizons, "DEFAULT_WORK", 1000)
    monkeypatch.setattr(Ristad, "effort", 3)
    monkeypatch.setattr(Mix.__init__, "__defaults__", (None, "", "sparse", None))
    monkeypatch.setattr(dirichlet.Dirichlet.__init__, "__defaults__", (0.9,))
    monkeypatch.setattr(source_classes.CLASSES["dyadic"], "__defaults__", (2,))
    monkeypatch.setattr(source_classes.CLASSES["crowded"], "__defaults__", (2,))
    monkeypatch.setattr(backoff.Backoff.__init__, "__defaults__", (1,))
    monkeypatch.setattr(ctw.Ctw.__init__, "__defaults__", (1,))
    registry._build_once.cache_clear()
    yield
    registry._build_once.cache_clear()


@pytest.mark.parametrize(
    "name",
    [
        *("dirichlet", "bayes-n1", "map:class=crowded-n1", "backoff", "ctw"),
        *("ristad-mix:horizon=9", "ristad-plain-mix-binary"),
    ],
)
def test_released_archives_need_no_default_of_today(other_defaults, name):
    assert offcoder.decompress(cases.path(name).read_bytes()) == contents(cases.ARCHIVES[name][0])


def test_no_key_is_dropped():
    assert b"recipe=6,fields=6,checks=1\0" in offcoder.compress(b"", model="mixing:level=9,far=0")
    with pytest.raises(ValueError, match="tolerance"):
        offcoder.compress(b"", model="sorting:tolerance=0.001")


@pytest.mark.parametrize("spec", ["order:k=1,k=2", "order:k=1,K=2"])
def test_a_key_that_is_given_twice_is_refused(spec):
    with pytest.raises(ValueError, match="given twice"):
        offcoder.compress(b"", model=spec)
