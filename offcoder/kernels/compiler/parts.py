"""Turning the parts of a program back into functions, classes and constants that Numba compiles."""

import builtins
import importlib
import marshal
from collections import namedtuple
from types import FunctionType, ModuleType
from typing import Any

from numba.extending import overload, register_jitable

from offcoder.kernels.compiler.frontend import INLINED, OPTIONS
from offcoder.kernels.program import Part, Role

_built: dict[bytes, Any] = {}
"""By digest, so that a step which several kernels share is compiled once."""


def build(part: Part) -> Any:
    if part.digest not in _built:
        _built[part.digest] = _build(part, {k: build(v) for k, v in part.members.items()})
    return _built[part.digest]


def _build(part: Part, members: dict[str, Any]) -> Any:
    match part.kind:
        case "constant":
            return part.body
        case "import":
            return importlib.import_module(part.body)
        case "module":
            vars(module := ModuleType(part.digest.hex())).update(members)
            return module
        case "class":
            kind: Any = namedtuple(*part.body)  # type: ignore[misc]
            for name, function in members.items():
                setattr(kind, name, function)
            return kind
        case "tuple":
            return members.pop("class", tuple), *members.values()
        case Role.PRIMITIVE.value:
            file, name = part.body
            return getattr(importlib.import_module(f"{__package__}.{file}"), name)
    return _function(Role(part.kind), members, *part.body)


def _function(role: Role, members: dict[str, Any], code: bytes, defaults: Any) -> Any:
    space = members | {"__builtins__": builtins, "__name__": __name__}
    function = FunctionType(marshal.loads(code), space, argdefs=defaults)
    if role is not Role.METHOD:
        return register_jitable(**INLINED if role is Role.INLINED else OPTIONS)(function)

    @overload(function, jit_options=INLINED, strict=False)
    def select(state: Any, *_: Any) -> Any:
        return getattr(state.instance_class, function.__name__, function)

    return function
