"""Machine code for a kernel: from the cache or the compiler, loaded into this process."""

import functools
from collections.abc import Callable
from typing import Any

import xxhash

from offcoder.errors import OffcoderError
from offcoder.kernels import cache, program
from offcoder.kernels.arguments import Layout
from offcoder.kernels.target import current_target
from offcoder.system import forks

_addresses: dict[str, int] = {}


def machine_code(function: Callable[..., Any], layouts: tuple[Layout, ...]) -> tuple[int, str]:
    """The address of the entry point, and the `struct` format of its result."""
    with forks.postponed:
        _linker()  # before any compiling, since it may refuse
        kernel, target = program.describe(function, layouts), current_target()
    key = f"{function.__name__}_{xxhash.xxh3_128_hexdigest(kernel.digest + repr(target).encode())}"
    with forks.lock_for(key):
        stored = cache.load(key)
        if stored is None:
            with forks.postponed:
                from offcoder.kernels import workers
            stored, compiler = workers.compiled(kernel, target, key)
            if compiler == target.compiler:  # else the package was replaced while this runs
                cache.save(key, stored)
    return _loaded(key, stored[1:]), chr(stored[0])


def _loaded(symbol: str, object_file: bytes) -> int:
    with forks.postponed:
        import llvmlite.binding as llvm

        if symbol not in _addresses:
            _linker().add_object_file(llvm.ObjectFileRef.from_data(object_file))
            _linker().finalize_object()
            _addresses[symbol] = _linker().get_function_address(symbol)
        return _addresses[symbol]


@functools.cache
def _linker() -> Any:
    import llvmlite.binding as llvm

    try:
        llvm.check_jit_execution()
    except OSError:
        raise OffcoderError(
            "this process may not make memory executable, as compiled kernels need: "
            "lift that rule, such as systemd's MemoryDenyWriteExecute or SELinux's deny_execmem"
        ) from None
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(current_target().triple).create_target_machine()
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
