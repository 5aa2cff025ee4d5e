"""A kernel with all that it refers to, as data: steps, constants, classes and layouts.

The compiler is given exactly this, and the cache is keyed by its digest. Both come from the code in
memory, so stored machine code is that of its key, whatever happens to the source files meanwhile.
"""

import marshal
import opcode
import sys
from collections.abc import Callable
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import xxhash

from offcoder.kernels.arguments import Layout, TupleLayout

LOAD_GLOBAL = opcode.opmap["LOAD_GLOBAL"]


class Role(Enum):
    INLINED = "inlined"
    OUTLINED = "outlined"
    PRIMITIVE = "primitive"


ROLES: dict[Callable[..., Any], Role] = {}
"""The functions that kernels can call."""


class Node(NamedTuple):
    kind: str
    digest: bytes
    body: Any
    members: dict[str, "Node"]


def _node(kind: str, body: Any, identity: Any, members: dict[str, Node] | None = None) -> Node:
    """`identity` has a `repr` that tells this `body` from every other."""
    digests = [(name, member.digest) for name, member in (members or {}).items()]
    digest = xxhash.xxh3_128_digest(repr((kind, identity, digests)).encode())
    return Node(kind, digest, body, members or {})


def describe(function: Callable[..., Any], layouts: tuple[Layout, ...]) -> Node:
    """The kernel `function`, for arguments of these layouts."""
    members = {"function": _function(function, Role.INLINED)} | _numbered(layouts)
    return _node("kernel", None, sys.implementation.cache_tag, members)


def _numbered(layouts: Any) -> dict[str, Node]:
    return {str(i): _layout(layout) for i, layout in enumerate(layouts)}


def _layout(layout: Layout) -> Node:
    if isinstance(layout, TupleLayout):
        return _layout(layout.layout)
    if isinstance(layout, tuple) and issubclass(layout[0], tuple):
        named = {} if layout[0] is tuple else {"class": _class(layout[0])}
        return _node("tuple", None, None, named | _numbered(layout[1:]))
    return _node("constant", layout, layout)


_described: dict[Any, Node] = {}


def _function(function: Any, role: Role) -> Node:
    if function not in _described:
        if role is Role.PRIMITIVE:
            place = function.__module__.rpartition(".")[2], function.__name__
            _described[function] = _node(role.value, place, place)
        else:
            code, defaults = function.__code__, function.__defaults__
            identity = code.co_name, code.co_argcount, code.co_code, code.co_names, code.co_consts
            members = _members(function.__globals__, _global_names(code), code.co_names)
            body = marshal.dumps(code), defaults
            _described[function] = _node(role.value, body, (identity, defaults), members)
    return _described[function]


def _class(kind: Any) -> Node:
    if kind not in _described:
        methods = {
            name: _function(member, Role.OUTLINED)
            for name, member in vars(kind).items()
            if not name.startswith("_") and isinstance(member, FunctionType)
        }
        shape = kind.__name__, kind._fields
        _described[kind] = _node("class", shape, shape, methods)
    return _described[kind]


def _global_names(code: CodeType) -> tuple[str, ...]:
    """Read from the bytes, since `dis` would take longer than all the rest."""
    assert len(code.co_names) < 128, "an argument would take two bytes"
    pairs = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    return tuple(code.co_names[arg >> 1] for operation, arg in pairs if operation == LOAD_GLOBAL)


def _members(
    space: dict[str, Any], wanted: tuple[str, ...], names: tuple[str, ...]
) -> dict[str, Node]:
    """`names` are all that the code uses, and so may be attributes of a module."""
    found = {name: _value(space[name], names) for name in dict.fromkeys(wanted) if name in space}
    return {name: node for name, node in found.items() if node}


def _value(value: Any, names: tuple[str, ...]) -> Node | None:
    if isinstance(value, FunctionType):
        return (
            _function(getattr(value, "__wrapped__", value), ROLES[value])
            if value in ROLES
            else None
        )
    if isinstance(value, ModuleType):
        if not value.__name__.startswith("offcoder."):
            return _node("import", value.__name__, value.__name__)
        return _node("module", None, None, _members(vars(value), names, names))
    if isinstance(value, type) and issubclass(value, tuple):
        return _class(value)
    if isinstance(value, np.ndarray):
        contents = xxhash.xxh3_128_digest(value.tobytes())
        return _node("constant", value, (value.dtype, value.shape, contents))
    is_foreign = getattr(value, "__module__", None) in ("math", "numpy")
    if is_foreign or isinstance(value, (int, float, tuple, np.generic)):
        return _node("constant", value, value)
    return None
