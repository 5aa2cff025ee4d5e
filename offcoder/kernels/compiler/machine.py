"""The instructions for what `kernels/machine.py` declares."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from offcoder.kernels.compiler.internals import cgutils
from offcoder.kernels.compiler.states import WORD
from offcoder.kernels.compiler.vectors import element_address


@intrinsic
def multiply_high(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (builder.zext(value, ir.IntType(128)) for value in values)
        return builder.trunc(builder.lshr(builder.mul(a, b), a.type(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), generate


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda c, builder, s, values: builder.ctpop(values[0])


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(WORD(64), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def select(_: Any, condition: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def opaque(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.asm(
            ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False
        )

    return types.int64(types.int64), generate


@intrinsic
def wrapping_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(builder.mul(values[0], values[1]), values[2])

    return types.int64(types.int64, types.int64, types.int64), generate


@intrinsic
def window(_: Any, array: Any, start: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        if context.enable_boundscheck:
            for end in values[1], builder.add(values[1], values[2]):
                cgutils.do_boundscheck(context, builder, end, builder.add(view.nitems, end.type(1)))
        view.data, view.nitems = builder.gep(view.data, [values[1]]), values[2]
        view.shape = cgutils.pack_array(builder, [values[2]])
        return view._getvalue()

    return array(array, types.int64, types.int64), generate


@intrinsic
def eight_bytes(_: Any, data: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = element_address(context, builder, data, values[0], values[1], 8)
        return builder.load(builder.bitcast(address, WORD.as_pointer()), align=1)

    assert data.dtype == types.uint8
    return types.int64(data, types.int64), generate


def _prefetch(writes: bool, locality: int) -> Any:
    def define(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(array)(context, builder, values[0]).data
            address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
            word = ir.IntType(32)
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
            builder.call(function, [address, word(int(writes)), word(locality), word(1)])

        return types.void(array, types.int64), generate

    return intrinsic(define)


prefetch = _prefetch(writes=False, locality=3)
prefetch_far = _prefetch(writes=False, locality=1)
prefetch_to_write = _prefetch(writes=True, locality=3)


def _atomic(operation: str) -> Any:
    def define(_: Any, array: Any, index: Any, operand: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = element_address(context, builder, array, values[0], values[1], 1)
            return builder.atomic_rmw(operation, address, values[2], "acq_rel")

        return array.dtype(array, types.int64, array.dtype), generate

    return intrinsic(define)


fetch_add, fetch_max = _atomic("add"), _atomic("max")


@intrinsic
def fetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = element_address(context, builder, array, values[0], values[1], 1)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, types.int64), generate


@intrinsic
def call(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = ir.FunctionType(ir.VoidType(), []).as_pointer()
        builder.call(builder.inttoptr(values[0], pointer), [])

    return types.void(types.int64), generate


@intrinsic
def call_kernel(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = [WORD(0)]  # for the result
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                words += [builder.ptrtoint(array.data, WORD), array.nitems]
            else:
                words.append(context.cast(builder, value, kind, types.int64))
        place = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words))
        entry = ir.FunctionType(ir.IntType(32), [place.type]).as_pointer()
        status = builder.call(builder.inttoptr(values[0], entry), [place])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, builder.zext(status, WORD), WORD(1))
        return builder.load(builder.bitcast(place, ir.DoubleType().as_pointer()))

    return types.float64(types.int64, arguments), generate
