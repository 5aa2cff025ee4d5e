"""A kernel's entry point, which reads its arguments from the words that `arguments.py` wrote."""

from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

from offcoder.kernels.arguments import Layout
from offcoder.kernels.compiler.options import INLINED
from offcoder.kernels.compiler.states import WORD, State, load_word, numba_type, read, word_count


def entry_point(function: Any, layouts: list[Layout]) -> Any:
    """`function`, compiled to take the address of its words."""
    kinds = types.Tuple.from_types([numba_type(layout) for layout in layouts])

    @intrinsic
    def arguments_at(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words, position, arguments = builder.inttoptr(values[0], WORD.as_pointer()), 1, []
            for kind in kinds:
                if isinstance(kind, State | types.BaseTuple):
                    own = builder.inttoptr(load_word(builder, words, position), words.type)
                    position += 1
                else:
                    own = builder.gep(words, [WORD(position)])
                    position += word_count(kind)
                arguments.append(read(context, builder, kind, own))
            return context.make_tuple(builder, kinds, arguments)

        return kinds(address), generate

    @numba.njit((types.int64,), **INLINED)
    def kernel_entry(address: int) -> Any:
        return function(*arguments_at(address))

    return kernel_entry
