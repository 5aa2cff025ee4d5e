"""The sizes that the models must reach. Each is decoded again."""

import csv
from functools import cache
from statistics import fmean, geometric_mean

import pytest
from support import CORPORA, needs_corpora

import offcoder

pytestmark = [needs_corpora, pytest.mark.long]
TEXTS = ["canterbury/alice29.txt", "calgary/book1", "silesia/dickens", "silesia/reymont"]
TEXTS += ["silesia/xml", "large/bible.txt", "large/world192.txt"]


@cache
def peers():
    with (CORPORA / "peers.csv").open() as file:
        return {
            row.pop("file"): {k: int(v) for k, v in row.items()} for row in csv.DictReader(file)
        }


@cache
def size(name, **options):
    data = (CORPORA / name).read_bytes()
    archive = offcoder.compress(data, **options)
    assert offcoder.decompress(archive) == data
    return len(archive)


def ratios(level, peer):
    return [size(name, level=level) / peers()[name][peer] for name in TEXTS]


def test_levels_on_the_seven_texts():
    assert geometric_mean(ratios(1, "bzip3")) < 1.08 and geometric_mean(ratios(2, "bzip3")) < 0.985
    assert all(max(ratios(1, peer)) < 1 for peer in ("xz-9e", "bzip2-9", "brotli-11"))
    assert geometric_mean(ratios(1, "ppmd-o6")) < 1
    assert geometric_mean(ratios(6, "lpaq1-6")) < 0.98 and max(ratios(6, "lpaq1-6")) < 1.01
    assert geometric_mean(ratios(8, "zpaq-m5")) < 0.94 and max(ratios(8, "zpaq-m5")) < 1
    assert geometric_mean(ratios(9, "zpaq-m5")) < 0.91
    for name in TEXTS:
        sizes = [size(name, level=level) for level in range(1, 10)]
        assert sizes == sorted(sizes, reverse=True), name


def test_level_9_beats_zpaq_on_every_file_of_calgary_and_canterbury():
    for name, sizes in peers().items():
        if name.startswith(("calgary", "canterbury")):
            assert size(name, level=9) <= sizes["zpaq-m5"], name


@pytest.mark.parametrize(
    ("corpus", "level", "most"),
    [
        ("calgary", 6, 1.985),
        ("canterbury", 6, 1.838),
        ("calgary", 9, 1.88),
        ("canterbury", 9, 1.74),
    ],
)
def test_mean_bits_per_byte(corpus, level, most):
    names = [name for name in peers() if name.startswith(corpus)]
    assert fmean(8 * size(n, level=level) / peers()[n]["bytes"] for n in names) < most


@pytest.mark.parametrize("model", ["backoff", "ctw"])
def test_backoff_and_ctw_beat_bzip2(model):
    assert all(size(name, model=model) < peers()[name]["bzip2-9"] for name in TEXTS[:3])


@pytest.mark.parametrize(("level", "recipe"), [(6, "2"), (9, "6,far=1")])
def test_no_file_loses_by_the_model_for_logs_and_tables(level, recipe):
    names = [str(path.relative_to(CORPORA)) for path in sorted(CORPORA.glob("*/*"))]
    ratios = {n: size(n, level=level) / size(n, model=f"mixing:recipe={recipe}") for n in names}
    assert max(ratios.values()) <= 1.02, max(ratios, key=ratios.get)
    for folder, most in {6: {"logs": 0.8, "tables": 0.9}, 9: {"logs": 0.9, "tables": 1}}[
        level
    ].items():
        assert geometric_mean(r for n, r in ratios.items() if n.startswith(f"{folder}/")) <= most
