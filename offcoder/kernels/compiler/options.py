"""Numba's options for every step of every kernel."""

from typing import Any

from offcoder.kernels.compiler.internals import PRIVATE_OPTIONS

# Without fastmath, LLVM neither reorders nor fuses floating-point operations, and every machine
# gets the same bits.
OPTIONS: dict[str, Any] = PRIVATE_OPTIONS | {
    "error_model": "numpy",
    "fastmath": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
INLINED = OPTIONS | {"forceinline": True}
