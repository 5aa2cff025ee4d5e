import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offcoder.kernels import exact
from offcoder.kernels.jit import kernel
from offcoder.kernels.memory import address_of


@kernel
def compiled(x, y, out):
    out[0], out[1], out[2] = exact.log(x), exact.exp(y), exact.log_gamma(min(x, 1e300))


@given(st.floats(5e-324, 1e300), st.floats(-708, 709))
def test_agrees_with_the_c_library_and_with_itself_compiled(x, y):
    assert exact.log(x) == pytest.approx(math.log(x), rel=1e-15)
    assert exact.exp(y) == pytest.approx(math.exp(y), rel=1e-15, abs=0)
    assert exact.log_gamma(x) == pytest.approx(math.lgamma(x), rel=1e-14, abs=3e-14)
    compiled(x, y, out := np.empty(3))
    assert out.tolist() == [exact.log(x), exact.exp(y), exact.log_gamma(x)]
    assert exact.exp_of_array(np.array([y])) == exact.exp(y)


def test_ends_of_the_range():
    assert exact.log(0.0) == exact.log_add(-np.inf, -np.inf) == -np.inf
    assert (exact.exp(-np.inf), exact.exp(0.0), exact.exp(1000.0)) == (0, 1, np.inf)


def test_an_arrays_address_is_numpys_own():
    whole = np.arange(24).reshape(4, 6)
    for array in (
        whole,
        whole[1:],
        whole[:0],
        np.frombuffer(b"abc", np.uint8),
        whole.view(np.recarray),
    ):
        assert address_of(array) == array.ctypes.data
