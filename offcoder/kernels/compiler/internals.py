"""All that the compiler takes from Numba beyond its documented interface.

Check these against each new release.

- A code generator that only collects LLVM modules. Numba's own would optimize and emit each step,
  and do so again in each of its callers, which was most of the time of a first run.
- The option `_nrt`. Counting references would call Numba's runtime, which a warm start leaves out.
- The list of passes. Those for closures, exceptions and array expressions would only take time.
- A memory of the types that operators and attributes give. For each `+`, Numba would try all of
  NumPy's loops again.
- Leaving out other packages' extensions, which only take time to find.
- A template for attributes, so that a state's fields are read where they are used.
- `cgutils`, which Numba's own guide to intrinsics uses.
"""

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils, codegen, compiler, entrypoints, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr

__all__ = [
    "PRIVATE_OPTIONS",
    "AttributeTemplate",
    "cgutils",
    "collect_only",
    "infer_getattr",
    "linked",
]

PASSES = [
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
]


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("kernel")
        for step in PASSES:
            manager.add_pass(step, step.name())
        manager.finalize()
        return [manager]


PRIVATE_OPTIONS = {"_nrt": False, "pipeline_class": Pipeline}


class _Collected(codegen.JITCodeLibrary):
    def __init__(self, owner: Any, name: str) -> None:
        super().__init__(owner, name)
        self.modules: list[Any] = []
        self.callees: list[_Collected] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(module)

    def add_linking_library(self, library: "_Collected") -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        """Nothing is emitted before the whole kernel is known."""

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Collecting(codegen.JITCPUCodegen):
    _library_class = _Collected

    def set_env(self, name: str, environment: Any) -> None:
        """No kernel refers to a Python object."""


def collect_only() -> None:
    """From now on Numba runs nothing in this process. This also loads all that it knows."""
    cpu_target.target_context._internal_codegen = _Collecting("kernels")
    entrypoints.init_all = lambda: None
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()
    _remember_operators(cpu_target.typing_context)


def _remember_operators(context: Any) -> None:
    resolve = context.resolve_function_type
    remembered = functools.cache(lambda function, arguments: resolve(function, arguments, {}))

    def resolve_function_type(function: Any, arguments: Any, keywords: Any) -> Any:
        is_operator = (
            getattr(getattr(function, "typing_key", None), "__module__", "") == "_operator"
        )
        if is_operator and not keywords:
            return remembered(function, tuple(arguments))
        return resolve(function, arguments, keywords)

    context.resolve_function_type = resolve_function_type
    context.resolve_getattr = functools.cache(context.resolve_getattr)


def linked(library: _Collected) -> Any:
    """One LLVM module with the function of `library` and all that it calls."""
    whole, libraries = llvm.parse_assembly(""), list[Any]([library])
    for each in libraries:
        if not isinstance(each, _Collected):  # the program compiled this before it forked
            whole.link_in(each._get_module_for_linking(), preserve=True)
            continue
        libraries += [callee for callee in dict.fromkeys(each.callees) if callee not in libraries]
        for module in each.modules:
            whole.link_in(llvm.parse_assembly(str(module)))
    return whole
