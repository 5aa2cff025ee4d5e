"""Kernels, and the steps that they are made of.

The decorators only record their functions. A kernel is looked up by the layout of its arguments,
and its machine code comes from the disk cache, or else from the compiler.
"""

import ctypes
import functools
import struct
from array import array
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from offcoder.kernels import arguments, program, supply
from offcoder.kernels.program import Role

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. An unsigned index skips Numba's test for a negative one.
int64: Callable[[Any], int] = cast(Any, np.int64)
uint64: Callable[[Any], int] = cast(Any, np.uint64)

_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_machine_code = functools.cache(supply.machine_code)


def kernel(function: Function) -> Function:
    """Run `function` as machine code, without the GIL. It may not allocate or raise.

    It takes numbers, contiguous arrays, records, tuples of those, and tuples that are `Packed`.
    It returns a number or nothing. It can call other kernels, and the methods of a NamedTuple that
    it is given: it is compiled once for each such type.
    """

    @functools.cache
    def entry_for(layouts: tuple[Any, ...]) -> tuple[Any, struct.Struct]:
        address, result = _machine_code(function, layouts)
        return _Entry(address), struct.Struct(result)

    @functools.wraps(function)
    def run(*given: Any) -> Any:
        # The first word takes the result. `alive` holds what the others point to.
        words = array("q", [0])
        alive: list[Any] = []
        layouts = tuple([arguments.pass_argument(value, words, alive) for value in given])
        entry, result_format = entry_for(layouts)
        if entry(words.buffer_info()[0]):
            raise IndexError(f"the kernel {function.__qualname__} went out of bounds")
        result = result_format.unpack_from(words)
        return result[0] if result else None

    program.ROLES[function] = program.ROLES[run] = Role.INLINED
    return cast(Function, run)


def entry_address(function: Callable[..., Any], *like: Any) -> int:
    """For `machine.call_kernel`: the kernel `function`, for arguments that are `like` these."""
    layouts = tuple(arguments.pass_argument(value, array("q"), []) for value in like)
    return _machine_code(function.__wrapped__, layouts)[0]  # type: ignore[attr-defined]


def _recorded(role: Role, function: Function) -> Function:
    program.ROLES[function] = role
    return function


def inline(function: Function) -> Function:
    """Make `function` a step that kernels inline. From Python it stays plain Python."""
    return _recorded(Role.INLINED, function)


def outlined(function: Function) -> Function:
    """As `inline`, for a large or rare step whose copies would only slow compiling."""
    return _recorded(Role.OUTLINED, function)


def primitive(function: Function) -> Function:
    """Declare an operation that `compiler/` generates, in a file and function of the same name."""
    return _recorded(Role.PRIMITIVE, function)
