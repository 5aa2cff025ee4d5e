"""Optimizing Numba's output for the target, and writing it as an object file with one symbol."""

from typing import Any

import llvmlite.binding as llvm
from numba import types

from offcoder.kernels.compiler import dots, internals, rebuilding
from offcoder.kernels.compiler.entry import entry_point
from offcoder.kernels.program import Node
from offcoder.kernels.target import Target

RESULT_FORMATS = {
    types.none: b"x",
    types.boolean: b"?",
    types.int32: b"i",
    types.int64: b"q",
    types.float64: b"d",
}
# Numba's functions take the places for their result and their exception, and return a status, of
# which 0 and -2 mean success. Only a bounds check can fail.
WRAPPER = """
declare i32 @"{entry}"(ptr, ptr, i64)
define i32 @{symbol}(ptr %words) {{
  %exception = alloca ptr
  %address = ptrtoint ptr %words to i64
  %status = call i32 @"{entry}"(ptr %words, ptr %exception, i64 %address)
  %none = icmp eq i32 %status, -2
  %failed = select i1 %none, i32 0, i32 %status
  ret i32 %failed
}}
"""

internals.collect_only()


def compile_kernel(kernel: Node, target: Target, symbol: str, form: str) -> bytes:
    """The `struct` format of the result, in one byte, and the object file; or `ir` or `asm`."""
    dots.choose(target)  # a process serves one target
    function, *layouts = map(rebuilding.build, kernel.members.values())
    entry = entry_point(function, layouts)
    (result,) = entry.overloads.values()
    module = internals.linked(result.library)
    module.link_in(
        llvm.parse_assembly(WRAPPER.format(symbol=symbol, entry=result.fndesc.mangled_name))
    )
    for value in *module.functions, *module.global_variables:
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    machine = _machine(target)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    _optimize(module, machine)
    _check_stands_alone(module)
    if form != "object":
        return str(machine.emit_assembly(module) if form == "asm" else module).encode()
    return RESULT_FORMATS[types.unliteral(result.signature.return_type)] + machine.emit_object(
        module
    )


def _machine(target: Target) -> Any:
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu,
        target.features,
        opt=3,
        reloc="static" if target.triple.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


def _optimize(module: Any, machine: Any) -> None:
    """Twice, since a loop over lanes is small enough to unroll only once it has been simplified."""
    for is_first in True, False:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.slp_vectorization = is_first, False
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)


def _check_stands_alone(module: Any) -> None:
    """A symbol of Numba's runtime, or of Python's, would end the process that loads the code."""
    for function in module.functions:
        if function.is_declaration and function.name.startswith(("numba", "NRT", "Py", "_Py")):
            raise TypeError(f"a kernel may not call {function.name}")
