import fuzz
import golden
import pytest

import offcoder
from offcoder.conversions.lattice import default_horizon
from offcoder.estimators.registry import find_estimator
from offcoder.models import backoff, ctw, tally
from offcoder.models.mixing.recipes import RECIPES


@pytest.mark.parametrize("name", golden.CASES)
def test_format_1_decodes(name):
    contents, _ = golden.CASES[name]
    archive = golden.path(name).read_bytes()
    assert offcoder.decompress(archive) == golden.CONTENTS[contents]
    _, *blocks = fuzz.parts(archive)
    assert contents == "empty" or any(frame.coded_size for frame, _ in blocks)


def test_sizes_that_decide_coded_bits_beyond_the_reach_of_a_small_archive():
    assert (backoff.TABLE_LIMIT, backoff.CHECK_EVERY) == (384 << 20, 4096)
    assert (ctw.TABLE_LIMIT, ctw.NODE.itemsize) == (512 << 20, 24)
    predictor = offcoder.convert("ristad", "hedge", model="order:k=1")
    offcoder.encode(golden.TEXT, predictor)
    assert tally.bytes_used(predictor._tally) == 45_592
    assert [(r.table_mib, r.match_bits) for r in RECIPES.values()][:4] == [
        (32, 20),
        (192, 22),
        (512, 23),
        (768, 23),
    ]
    cases = [("ristad", 2), ("tuned-dirichlet", 5), ("nml", 70_000), ("map", 2), ("map:depth=9", 2)]
    assert [default_horizon(find_estimator(*case)) for case in cases] == [4240, 113, 48, 2998, 998]
