from math import log, prod

import pytest
from support import strings

import offcoder


def test_the_estimates_of_the_slides():
    found = offcoder.bernoulli_estimates("dyadic:depth=5", [0, 1, 0, 0, 0, 0, 0, 0, 1, 1])
    after = [0, 1, 2, 3, 10]
    assert found["bayes"][after] == pytest.approx([0.5, 0.212, 0.5, 0.453, 0.400], abs=5e-4)
    assert found["ml"][after].tolist() == [0, 0, 1 / 2, 11 / 32, 5 / 16]
    assert found["mdl"][after].tolist() == [0, 0, 1 / 2, 1 / 2, 1 / 2]


@pytest.mark.parametrize(
    ("size", "bayes", "mdl"), [(2, 0.3253, 0.4538), (4, 0.6824, 0.8172), (6, 0.8724, 1.1287)]
)
def test_the_bad_case_of_the_slides(size, bayes, mdl):
    found = offcoder.bernoulli_losses(f"crowded:size={size}", 0.5, 20_000)
    assert [loss.cumulative_loss for loss in found[:2]] == pytest.approx([bayes, mdl], abs=5e-5)
    assert found[0].bound == pytest.approx(log(size))


@pytest.mark.parametrize("theta", [0, 0.3, 5 / 8, 1])
def test_against_every_string(theta):
    for loss in offcoder.bernoulli_losses("dyadic:depth=3", theta, 7):
        expected = sum(
            prod(theta if bit else 1 - theta for bit in x)
            * (offcoder.bernoulli_estimates("dyadic:depth=3", x)[loss.method][-1] - theta) ** 2
            for x in strings(2, 6)
        )
        assert loss.final_loss == pytest.approx(expected, abs=1e-14)
        assert (loss.bound is None) == (loss.method != "bayes" or theta == 0.3)


def test_too_many_steps():
    with pytest.raises(offcoder.OffcoderError, match=r"most that work is \d+"):
        offcoder.bernoulli_losses("dyadic", 0.5, 10**9)


@pytest.mark.parametrize(
    ("class_", "theta", "expected"),
    [
        ("dyadic:depth=5", 5 / 16, 3.7071),
        ("dyadic:depth=5", 1 / 4, 2.5168),
        *((f"crowded:size={n}", 1 / 2, n - 1) for n in (1, 2, 6, 50)),
        ("dyadic:depth=5", 0.3, None),
    ],
)
def test_the_interval_sum(class_, theta, expected):
    sums = [loss.interval_sum for loss in offcoder.bernoulli_losses(class_, theta, 1)]
    assert sums == [None, pytest.approx(expected, abs=1e-4), None]
