"""Machine code for a kernel: from the cache or the compiler, loaded into this process."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import xxhash

from offcoder.errors import OffcoderError
from offcoder.kernels import cache, program
from offcoder.kernels.arguments import Layout
from offcoder.kernels.target import Target, current_target
from offcoder.spec import choice
from offcoder.system import forks, resources

DUMP = "OFFCODER_DUMP"
"""`ir` or `asm`, and after a colon a part of a name: such kernels are printed when first called."""

_rehearsals: ContextVar[Sequence[Callable[[], object]]] = ContextVar("rehearsals", default=())
_rehearsed: set[Callable[[], object]] = set()
_addresses: dict[str, int] = {}


@contextlib.contextmanager
def precompiling(*calls: Callable[[], object]) -> Iterator[None]:
    """`calls` are tiny uses of the kernels that this job will need later. If one kernel has to be
    compiled, they run in threads of their own, so that all compile side by side.
    """
    token = _rehearsals.set(calls)
    try:
        yield
    finally:
        _rehearsals.reset(token)


def machine_code(function: Callable[..., Any], layouts: tuple[Layout, ...]) -> tuple[int, str]:
    """The address of the entry point, and the `struct` format of its result."""
    with forks.postponed:
        _linker()  # before any compiling, since it may refuse
        kernel, target = program.describe(function, layouts), current_target()
    key = f"{function.__name__}_{xxhash.xxh3_128_hexdigest(kernel.digest + repr(target).encode())}"
    with forks.lock_for(key):
        if (dump := os.environ.get(DUMP)) and key not in _addresses:
            _dump(dump, kernel, target, key)
        stored = cache.load(key)
        if stored is None:
            with forks.postponed:
                from offcoder.kernels import workers
            _start_rehearsals()
            stored, compiler = workers.compiled(kernel, target, key)
            if compiler == target.compiler:  # else the package was replaced while this runs
                cache.save(key, stored)
        return _loaded(key, stored[1:]), chr(stored[0])


def _dump(wish: str, kernel: program.Node, target: Target, key: str) -> None:
    from offcoder.kernels import workers

    form, _, name = wish.partition(":")
    if name in key.rpartition("_")[0]:
        text, _ = workers.compiled(kernel, target, key, choice(DUMP, form, ("ir", "asm")))
        print(f"; {key}\n{text.decode()}", file=sys.stderr)


def _start_rehearsals() -> None:
    def rehearse(call: Callable[[], object]) -> None:
        with contextlib.suppress(Exception):  # the real call will meet the same fault
            call()

    for call in _rehearsals.get():
        if call not in _rehearsed and resources.usable_cores() > 1:
            _rehearsed.add(call)
            with contextlib.suppress(RuntimeError):  # no new threads, as at exit
                threading.Thread(target=rehearse, args=[call], daemon=True).start()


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
