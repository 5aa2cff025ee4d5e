"""Turning the nodes of a program back into functions, classes and constants that Numba compiles."""

import builtins
import importlib
import inspect
import marshal
from collections import namedtuple
from types import FunctionType, ModuleType
from typing import Any

from numba.extending import overload_method, register_jitable

from offcoder.kernels.compiler.options import INLINED, OPTIONS
from offcoder.kernels.compiler.states import State
from offcoder.kernels.program import Node, Role

_built: dict[bytes, Any] = {}
"""By digest, so that a step which several kernels share is compiled once."""
_methods: set[str] = set()


def build(node: Node) -> Any:
    if node.digest not in _built:
        _built[node.digest] = _build(node, {k: build(v) for k, v in node.members.items()})
    return _built[node.digest]


def _build(node: Node, members: dict[str, Any]) -> Any:
    match node.kind:
        case "constant":
            return node.body
        case "import":
            return importlib.import_module(node.body)
        case "module":
            vars(module := ModuleType(node.digest.hex())).update(members)
            return module
        case "class":
            kind: Any = namedtuple(*node.body)  # type: ignore[misc]
            for name, function in members.items():
                setattr(kind, name, function)
                _declare_method(name, function)
            return kind
        case "tuple":
            return members.pop("class", tuple), *members.values()
        case Role.PRIMITIVE.value:
            file, name = node.body
            return getattr(importlib.import_module(f"{__package__}.{file}"), name)
    return _function(Role(node.kind), members, *node.body)


def _function(role: Role, members: dict[str, Any], code: bytes, defaults: Any) -> Any:
    space = members | {"__builtins__": builtins, "__name__": __name__}
    function = FunctionType(marshal.loads(code), space, argdefs=defaults)
    return register_jitable(**INLINED if role is Role.INLINED else OPTIONS)(function)


def _declare_method(name: str, like: Any) -> None:
    """All methods of one name take the same arguments."""

    def select(state: Any, *_: Any) -> Any:
        if not hasattr(state.instance_class, name):
            raise TypeError(f"{state.instance_class.__name__} has no method {name}")
        return getattr(state.instance_class, name)

    if name not in _methods:
        _methods.add(name)
        select.__signature__ = inspect.signature(like)  # type: ignore[attr-defined]
        overload_method(State, name, jit_options=INLINED, strict=False)(select)
