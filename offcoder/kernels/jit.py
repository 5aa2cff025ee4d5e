"""How kernels are compiled. Numba's options are set here and nowhere else."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from offcoder.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any
"""A NumPy record: named scalars that a kernel changes in place."""

# Casts for kernels. An unsigned index skips Numba's test for a negative one.
int64: Callable[[Any], int] = cast(Any, np.int64)
uint64: Callable[[Any], int] = cast(Any, np.uint64)

# No kernel allocates, so none counts references. Without fastmath, LLVM neither reorders nor
# fuses floating-point operations, and every machine gets the same bits.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": False, "_nrt": False}
INLINED = OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call from Python, and keep the result on disk."""
    dispatcher = numba.njit(no_cfunc_wrapper=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Make `function` a step that kernels inline. From Python it stays plain Python."""
    return cast(Function, register_jitable(**INLINED)(function))


def outlined(function: Function) -> Function:
    """As `inline`, for a large or rare step whose copies would only slow compiling."""
    return cast(Function, register_jitable(**INLINED | {"forceinline": False})(function))


def method(function: Function) -> Function:
    """In kernels, `function(state, ...)` runs the method of that name on a NamedTuple `state`.

    Where there is none, `function` itself runs.
    Kernels that are generic in this way compile once for each type of state, and can be cached.
    """

    @overload(function, jit_options=INLINED, strict=False)
    def select(state: Any, *_: Any) -> Any:
        return getattr(state.instance_class, function.__name__, function)

    return function


def record(**fields: type) -> Record:
    """A record of zeros with the given fields."""
    return np.zeros(1, np.dtype(list(fields.items()), align=True)).view(np.recarray)[0]


def aligned_zeros(count: int, dtype: type) -> np.ndarray:
    """Zeros that start on a cache line."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + len(raw) - 64].view(dtype)


def grown(array: np.ndarray, length: int) -> np.ndarray:
    """`array` followed by zeros, with `length` rows."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
