"""Single machine operations that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from offcoder.kernels.jit import inline

GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
"""2^64 over the golden ratio, as a signed integer: an odd multiplier that spreads bits well."""
SPREADER = 0x3C6EF372FE94F82B
"""Another, from the fraction of √5."""


@intrinsic
def multiply_high(_: Any, a: Any, b: Any) -> Any:
    """The upper half of the 128-bit product of `a` and `b`, read as unsigned."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (builder.zext(value, ir.IntType(128)) for value in values)
        return builder.trunc(builder.lshr(builder.mul(a, b), a.type(64)), ir.IntType(64))

    return types.int64(types.int64, types.int64), generate


@intrinsic
def select(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, marked as unpredictable so that it does not become a branch."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def opaque(_: Any, value: Any) -> Any:
    """`value`, hidden from the optimizer, which would split a sum and redo it inside a loop."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.asm(
            ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False
        )

    return types.int64(types.int64), generate


@intrinsic
def wrapping_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` modulo 2^64. Numba's own operators leave a signed overflow undefined."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(builder.mul(values[0], values[1]), values[2])

    return types.int64(types.int64, types.int64, types.int64), generate


@inline
def hashed(state: int, value: int) -> int:
    """A 64-bit hash of `value` and of what `state` is the hash of."""
    mixed = wrapping_multiply_add(state, GOLDEN, value ^ GOLDEN)
    mixed = wrapping_multiply_add(mixed ^ (mixed >> 32 & 0xFFFFFFFF), SPREADER, 0)
    mixed = wrapping_multiply_add(mixed ^ (mixed >> 32 & 0xFFFFFFFF), SPREADER, 0)
    return mixed ^ (mixed >> 32 & 0xFFFFFFFF)


@intrinsic
def window(_: Any, array: Any, start: Any, length: Any) -> Any:
    """`array[start : start + length]` of a flat array, without the cost of clamping the ends."""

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
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), generate


@intrinsic
def call(_: Any, address: Any) -> Any:
    """Call the C function `void f(void)` at `address`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = ir.FunctionType(ir.VoidType(), []).as_pointer()
        builder.call(builder.inttoptr(values[0], pointer), [])

    return types.void(types.int64), generate
