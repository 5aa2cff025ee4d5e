"""A kernel with all that it refers to, as data: steps, constants, classes and layouts.

The compiler is given exactly this, and the cache is keyed by its digest. Both come from the code in
memory, so stored machine code is that of its key, whatever happens to the source files meanwhile.
"""

import marshal
import sys
from collections.abc import Callable
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import xxhash

from offcoder.kernels.arguments import Layout, TupleLayout


class Role(Enum):
    INLINED = "inlined"
    OUTLINED = "outlined"
    METHOD = "method"
    """A function that stands for the method of its first argument."""
    PRIMITIVE = "primitive"


ROLES: dict[Callable[..., Any], Role] = {}
"""The functions that kernels can call."""


class Part(NamedTuple):
    kind: str
    digest: bytes
    body: Any
    members: dict[str, "Part"]


def _part(kind: str, body: Any, identity: Any, members: dict[str, Part] | None = None) -> Part:
    """`identity` has a `repr` that tells this `body` from every other."""
    digests = [(name, member.digest) for name, member in (members or {}).items()]
    digest = xxhash.xxh3_128_digest(repr((kind, identity, digests)).encode())
    return Part(kind, digest, body, members or {})


def describe(function: Callable[..., Any], layouts: tuple[Layout, ...]) -> Part:
    """The kernel `function`, for arguments of these layouts."""
    members = {"function": _function(function, Role.INLINED, ())} | _numbered(layouts)
    return _part("kernel", None, sys.implementation.cache_tag, members)


def _numbered(layouts: Any) -> dict[str, Part]:
    return {str(i): _layout(layout) for i, layout in enumerate(layouts)}


def _layout(layout: Layout) -> Part:
    if isinstance(layout, TupleLayout):
        return _layout(layout.layout)
    if isinstance(layout, tuple) and issubclass(layout[0], tuple):
        named = {} if layout[0] is tuple else {"class": _class(layout[0], ())}
        return _part("tuple", None, None, named | _numbered(layout[1:]))
    return _part("constant", layout, layout)


_described: dict[Any, Part] = {}
Callers = tuple[Any, ...]
"""What is being described already. A function that names it does so as an attribute."""


def _function(function: Any, role: Role, callers: Callers) -> Part:
    if function not in _described:
        if role is Role.PRIMITIVE:
            place = function.__module__.rpartition(".")[2], function.__name__
            _described[function] = _part(role.value, place, place)
        else:
            code, defaults = function.__code__, function.__defaults__
            identity = code.co_name, code.co_argcount, code.co_code, code.co_names, code.co_consts
            members = _members(function.__globals__, code.co_names, (*callers, function))
            body = marshal.dumps(code), defaults
            _described[function] = _part(role.value, body, (identity, defaults), members)
    return _described[function]


def _class(kind: Any, callers: Callers) -> Part:
    if kind not in _described:
        generic = {
            function.__name__ for function, role in list(ROLES.items()) if role is Role.METHOD
        }
        methods = {
            name: _function(member, Role.OUTLINED, (*callers, kind))
            for name, member in vars(kind).items()
            if name in generic and isinstance(member, FunctionType)
        }
        shape = kind.__name__, kind._fields
        _described[kind] = _part("class", shape, shape, methods)
    return _described[kind]


def _members(space: dict[str, Any], names: tuple[str, ...], callers: Callers) -> dict[str, Part]:
    """The `names` of a code object are its globals and attributes, so not all are in `space`."""
    found = {name: _value(space[name], names, callers) for name in names if name in space}
    return {name: part for name, part in found.items() if part}


def _value(value: Any, names: tuple[str, ...], callers: Callers) -> Part | None:
    if any(value is caller for caller in callers):
        return None
    if isinstance(value, FunctionType):
        return _function(value, ROLES[value], callers) if value in ROLES else None
    if isinstance(value, ModuleType):
        if not value.__name__.startswith("offcoder."):
            return _part("import", value.__name__, value.__name__)
        return _part("module", None, None, _members(vars(value), names, (*callers, value)))
    if isinstance(value, type) and issubclass(value, tuple):
        return _class(value, callers)
    if isinstance(value, np.ndarray):
        contents = xxhash.xxh3_128_digest(value.tobytes())
        return _part("constant", value, (value.dtype, value.shape, contents))
    is_foreign = getattr(value, "__module__", None) in ("math", "numpy")
    if is_foreign or isinstance(value, (int, float, tuple, np.generic)):
        return _part("constant", value, value)
    return None
