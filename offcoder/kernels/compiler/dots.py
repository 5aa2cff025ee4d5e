"""The instructions for what `kernels/dots.py` declares. They are chosen here and nowhere else."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from offcoder.kernels.compiler.features import architecture, has_feature
from offcoder.kernels.compiler.internals import cgutils
from offcoder.kernels.compiler.vectors import chosen_lanes, element_address, joined
from offcoder.kernels.target import Target

BYTE, HALF, WORD = ir.IntType(8), ir.IntType(16), ir.IntType(32)


def _as(builder: Any, vector: Any, element: ir.IntType) -> Any:
    count = vector.type.count * vector.type.element.width // element.width
    return builder.bitcast(vector, ir.VectorType(element, count))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _vnni(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    unsigned = builder.xor(a, a.type([0x80808080 - (1 << 32)] * a.type.count))
    name = f"llvm.x86.avx512.vpdpbusd.{32 * a.type.count}"
    return _call(builder, name, sums.type, sums, unsigned, b)


def _avx2(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """With the signs of `a` moved to `b`, no pair of products can saturate."""
    a, b, halves = _as(builder, a, BYTE), _as(builder, b, BYTE), ir.VectorType(HALF, 16)
    size, signed = (_call(builder, "llvm.x86.avx2.psign.b", a.type, x, a) for x in (a, b))
    pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", halves, size, signed)
    fours = _call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, halves([1] * 16))
    return builder.add(sums, fours)


def _arm(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return _call(builder, name, sums.type, sums, _as(builder, a, BYTE), _as(builder, b, BYTE))


def _plain(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """Each half of a word takes two products, which fit in it."""
    a, b = _as(builder, a, HALF), _as(builder, b, HALF)
    eight, sixteen = a.type([8] * a.type.count), sums.type([16] * sums.type.count)
    low = builder.mul(*(builder.ashr(builder.shl(x, eight), eight) for x in (a, b)))
    high = builder.mul(*(builder.ashr(x, eight) for x in (a, b)))
    pairs = _as(builder, builder.add(low, high), WORD)
    first = builder.ashr(builder.shl(pairs, sixteen), sixteen)
    return builder.add(sums, builder.add(first, builder.ashr(pairs, sixteen)))


class Instruction(NamedTuple):
    generate: Callable[..., Any]
    lanes: int
    excess: int = 0


BY_FEATURE = {
    "x86_64": {
        "avx512vnni": Instruction(_vnni, 16, 128),
        "avxvnni": Instruction(_vnni, 8, 128),
        "avx2": Instruction(_avx2, 8),
    },
    "aarch64": {"dotprod": Instruction(_arm, 4)},
}
"""The best first."""
_targets: list[Target] = []


def choose(target: Target) -> None:
    _targets[:] = [target]


@functools.cache
def best_feature(target: Target) -> str | None:
    known = BY_FEATURE.get(architecture(target), {})
    return next((feature for feature in known if has_feature(target, feature)), None)


def _best() -> Instruction:
    (target,) = _targets
    feature = best_feature(target)
    return BY_FEATURE[architecture(target)][feature] if feature else Instruction(_plain, 4)


@intrinsic
def excess(_: Any) -> Any:
    return types.int64(), lambda *_: ir.IntType(64)(_best().excess)


@intrinsic
def add_dots(_: Any, sums: Any, words: Any, others: Any, start: Any, stride: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dot, lanes, _ = _best()
        parts, index = [], values[3]
        for row in range(0, sums.count, words.count):
            other = builder.load(element_address(context, builder, others, values[2], index, 1))
            other = chosen_lanes(
                builder, builder.bitcast(other, ir.VectorType(WORD, 1)), [0] * lanes
            )
            for first in range(0, words.count, lanes):
                so_far = chosen_lanes(builder, values[0], range(row + first, row + first + lanes))
                own = chosen_lanes(builder, values[1], range(first, first + lanes))
                parts.append(dot(builder, so_far, own, other))
            index = builder.add(index, values[4])
        return joined(builder, parts)

    return sums(sums, words, others, types.int64, types.int64), generate
