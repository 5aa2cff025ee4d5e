"""Tuples that come from Python, as kernels see them: a pointer to their words.

Passed by value, a state of twenty arrays would be 140 arguments of every step, and compile slowly.
"""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_getattr_generic, models, register_model

from offcoder.kernels.arguments import Layout
from offcoder.kernels.compiler.internals import AttributeTemplate, cgutils, infer_getattr

WORD = ir.IntType(64)
NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}


class State(types.Type):
    """A NamedTuple. Its fields are read where they are used."""

    def __init__(self, instance_class: Any, members: tuple[Any, ...]) -> None:
        self.instance_class, self.members = instance_class, members
        super().__init__(f"{instance_class.__name__}_{id(self):x}")

    @property
    def key(self) -> Any:
        return self.instance_class, self.members


@register_model(State)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, state: State) -> None:
        super().__init__(manager, state, WORD.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = State

    def generic_resolve(self, state: State, name: str) -> Any:
        return dict(zip(state.instance_class._fields, state.members, strict=True)).get(name)


@lower_getattr_generic(State)
def _field(context: Any, builder: Any, state: State, pointer: Any, name: str) -> Any:
    index = state.instance_class._fields.index(name)
    offset = sum(map(word_count, state.members[:index]))
    return read(context, builder, state.members[index], builder.gep(pointer, [WORD(offset)]))


def numba_type(layout: Layout) -> Any:
    if not isinstance(layout, tuple):
        return NUMBERS[layout]
    kind, *details = layout
    if kind is np.ndarray:
        return types.Array(numba.from_dtype(details[0]), details[1], "C")
    if kind is np.void:
        return numba.from_dtype(details[0])
    members = tuple(map(numba_type, details))
    return types.Tuple.from_types(members) if kind is tuple else State(kind, members)


def word_count(kind: Any) -> int:
    if isinstance(kind, State):
        return sum(map(word_count, kind.members))
    if isinstance(kind, types.BaseTuple):
        return sum(map(word_count, kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


def load_word(builder: Any, pointer: Any, index: int = 0) -> Any:
    """No word changes while a kernel runs, so LLVM may keep it in a register."""
    word = builder.load(builder.gep(pointer, [WORD(index)]))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def read(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    """The value whose words are at `pointer`."""
    if isinstance(kind, State):
        return pointer
    if isinstance(kind, types.BaseTuple):
        items = []
        for item in kind:
            items.append(read(context, builder, item, pointer))
            pointer = builder.gep(pointer, [WORD(word_count(item))])
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, pointer)
    word = load_word(builder, pointer)
    if isinstance(kind, types.Record):
        return builder.inttoptr(word, context.get_value_type(kind))
    if kind == types.float64:
        return builder.bitcast(word, ir.DoubleType())
    return context.cast(builder, word, types.int64, kind)


def _read_array(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    address, *shape = (load_word(builder, pointer, i) for i in range(word_count(kind)))
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    fields = {
        "nitems": functools.reduce(builder.mul, shape),
        "itemsize": strides[-1],
        "data": builder.inttoptr(address, context.get_data_type(kind.dtype).as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model = context.data_model_manager[kind]
    array = ir.Constant(model.get_value_type(), None)
    for name, value in fields.items():
        array = model.set(builder, array, value, name)
    return array
