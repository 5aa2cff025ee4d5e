"""The type and the instructions for what `kernels/vectors.py` declares."""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from offcoder.kernels.compiler.internals import cgutils

INDEX = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        # At any other width than a power of two, LLVM fills the lanes one at a time.
        self.room = 1 << (count - 1).bit_length()
        super().__init__(f"Vector({dtype}, {count})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.room))


def chosen_lanes(builder: Any, value: Any, chosen: Any) -> Any:
    indices = [INDEX(lane) for lane in chosen]
    return builder.shuffle_vector(
        value, value, ir.Constant(ir.VectorType(INDEX, len(indices)), indices)
    )


def _used(builder: Any, value: Any, vector: VectorType) -> Any:
    return (
        value if vector.room == vector.count else chosen_lanes(builder, value, range(vector.count))
    )


def joined(builder: Any, parts: list[Any]) -> Any:
    """Vectors of one width, as many as a power of two, end to end."""
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        all_lanes = ir.VectorType(INDEX, count)(list(range(count)))
        parts = [
            builder.shuffle_vector(*parts[i : i + 2], all_lanes) for i in range(0, len(parts), 2)
        ]
    return parts[0]


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    scalar = context.cast(builder, value, given, vector.dtype)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    return chosen_lanes(builder, builder.insert_element(empty, scalar, INDEX(0)), [0] * vector.room)


def _compared(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    integers = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_signed if integers else builder.fcmp_ordered)(comparison, a, b)


def _pick(comparison: str) -> Any:
    return lambda builder, a, b: builder.select(_compared(builder, comparison, a, b), a, b)


def minimum(a: Any, b: Any) -> None:
    """Defined below, like an operator."""


def maximum(a: Any, b: Any) -> None:
    """Defined below, like an operator."""


def _define(function: Any, on_floats: Any, on_integers: Any) -> None:
    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, VectorType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        operands = zip(values, signature.args, strict=True)
        operation = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return operation(builder, *(_broadcast(context, builder, *x, vector) for x in operands))

    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *pair)(generate)


_define(operator.add, ir.IRBuilder.fadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define(operator.truediv, ir.IRBuilder.fdiv, None)
_define(operator.and_, None, ir.IRBuilder.and_)
_define(operator.or_, None, ir.IRBuilder.or_)
_define(operator.xor, None, ir.IRBuilder.xor)
_define(operator.lshift, None, ir.IRBuilder.shl)
_define(operator.rshift, None, ir.IRBuilder.lshr)
_define(minimum, _pick("<"), _pick("<"))
_define(maximum, _pick(">"), _pick(">"))


def element_address(
    context: Any, builder: Any, array: Any, value: Any, first: Any, count: int
) -> Any:
    """The address of `count` elements of a contiguous array, checked under NUMBA_BOUNDSCHECK."""
    fields = context.make_array(array)(context, builder, value)
    if context.enable_boundscheck:
        for index in first, builder.add(first, first.type(count - 1)):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    pointer = builder.gep(fields.data, [first])
    if count == 1:
        return pointer
    element = context.get_data_type(array.dtype)
    return builder.bitcast(pointer, ir.VectorType(element, count).as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = element_address(context, builder, array, values[0], values[1], len(lanes))
        loaded, spare = builder.load(address, align=1), signature.return_type.room - len(lanes)
        order = ir.VectorType(INDEX, len(lanes) + spare)(
            [*range(len(lanes)), *[len(lanes)] * spare]
        )
        return builder.shuffle_vector(loaded, loaded.type(None), order) if spare else loaded

    return VectorType(array.dtype, len(lanes))(array, types.int64, lanes), generate


@intrinsic
def load_spread(_: Any, array: Any, start: Any, rows: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row, parts = VectorType(array.dtype, len(lanes)), []
        for i in range(len(rows)):
            index = builder.add(values[1], values[1].type(i))
            value = builder.load(element_address(context, builder, array, values[0], index, 1))
            parts.append(_broadcast(context, builder, value, array.dtype, row))
        return joined(builder, parts)

    result = VectorType(array.dtype, len(rows) * len(lanes))
    return result(array, types.int64, rows, lanes), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = element_address(context, builder, array, values[0], values[1], vector.count)
        builder.store(_used(builder, values[2], vector), address, align=1)

    assert array.dtype == vector.dtype
    return types.void(array, types.int64, vector), generate


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, types.int64), generate


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.int64, vector.dtype), generate


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    source, target = vector.dtype, dtype.dtype
    result = VectorType(target, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if source == target:
            return values[0]
        wider = target.bitwidth > source.bitwidth
        operation = {
            (True, True): builder.fpext if wider else builder.fptrunc,
            (True, False): builder.fptosi,
            (False, True): builder.sitofp,
            (False, False): builder.zext if wider else builder.trunc,
        }[isinstance(source, types.Float), isinstance(target, types.Float)]
        return operation(values[0], context.get_value_type(result))

    return result(vector, dtype), generate


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    result = VectorType(dtype.dtype, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), generate


def _fold(builder: Any, vector: Any, count: int, operation: Any) -> Any:
    while count > 1:
        ways = 3 if count % 3 == 0 else 2
        assert count % ways == 0, "a width must be a product of twos and threes"
        count //= ways
        parts = [
            chosen_lanes(builder, vector, range(i * count, (i + 1) * count)) for i in range(ways)
        ]
        vector = functools.reduce(functools.partial(operation, builder), parts)
    return builder.extract_element(vector, INDEX(0))


def _folding(vector: VectorType, operation: Any) -> Any:
    return lambda c, builder, s, values: _fold(builder, values[0], vector.count, operation)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    add = ir.IRBuilder.fadd if isinstance(vector.dtype, types.Float) else ir.IRBuilder.add
    return vector.dtype(vector), _folding(vector, add)


@intrinsic
def least(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), _folding(vector, _pick("<"))


@intrinsic
def at_most(_: Any, vector: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limits = _broadcast(context, builder, values[1], limit, vector)
        flags = _compared(builder, "<=", values[0], limits)
        mask = builder.bitcast(_used(builder, flags, vector), ir.IntType(vector.count))
        return builder.zext(mask, ir.IntType(64))

    return types.int64(vector, limit), generate
