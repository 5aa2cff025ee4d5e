"""A checkpoint's matrices, with their rows and columns as the forward pass has them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from offcoder.kernels.memory import grown
from offcoder.networks.architecture import Architecture
from offcoder.networks.families import ATTENDED, ATTENDING, DOWN, UP, Family
from offcoder.networks.products import GROUP
from offcoder.networks.tensors import Tensors, as_floats


class Matrix(NamedTuple):
    weights: np.ndarray  # (rows, columns), of the checkpoint's type
    biases: np.ndarray  # (rows,) of float32


def in_a_head(sizes: Architecture) -> np.ndarray:
    """Where each number of a head goes. Those that are rotated together are half a width apart."""
    rotated, half = sizes.rotary_size // 2, sizes.head_size // 2
    first = [*range(rotated), *range(2 * rotated, half + rotated)]
    places = np.empty(sizes.head_size, np.int64)
    places[first] = range(half)
    places[np.delete(np.arange(sizes.head_size), first)] = sizes.head_width // 2 + np.arange(half)
    return places


def _by_heads(sizes: Architecture, rows: np.ndarray) -> np.ndarray:
    heads = rows.reshape(-1, sizes.head_size, *rows.shape[1:])
    placed = np.zeros((len(heads), sizes.head_width, *rows.shape[1:]), rows.dtype)
    placed[:, in_a_head(sizes)] = heads
    return placed.reshape(-1, *rows.shape[1:])


class _Layer(NamedTuple):
    sizes: Architecture
    family: Family
    tensors: Tensors
    number: int

    def _take(self, role: str, name: str, rows: int, columns: int) -> Matrix:
        name = name.format(self.number)
        if self.family.is_transposed:
            weights = self.tensors.take(f"{name}.weight", columns, rows).T
        else:
            weights = self.tensors.take(f"{name}.weight", rows, columns)
        if role in self.family.biased:
            return Matrix(weights, as_floats(self.tensors.take(f"{name}.bias", rows)))
        return Matrix(weights, np.zeros(rows, np.float32))

    def attending(self) -> Matrix:
        sizes, names = self.sizes, self.family.attending
        heads = [sizes.heads, sizes.key_heads, sizes.key_heads]
        parts = [
            self._take(ATTENDING, name, count * sizes.head_size, sizes.size)
            for name, count in zip(names, heads if names[1:] else [sum(heads)], strict=True)
        ]
        joined = [np.concatenate(each, casting="no") for each in zip(*parts, strict=True)]
        if self.family.is_interleaved:
            order = np.arange(len(joined[0])).reshape(-1, 3, sizes.head_size).swapaxes(0, 1)
            joined = [each[order.reshape(-1)] for each in joined]
        return Matrix(*(_by_heads(sizes, each) for each in joined))

    def attended(self) -> Matrix:
        sizes = self.sizes
        found = self._take(
            ATTENDED, self.family.attended, sizes.size, sizes.heads * sizes.head_size
        )
        return found._replace(weights=_by_heads(sizes, found.weights.T).T)

    def up(self) -> Matrix:
        """A group of the gate's rows stands before that of the rows which it gates."""
        sizes = self.sizes
        parts = [self._take(UP, name, sizes.inner_size, sizes.size) for name in self.family.up]

        def by_groups(each: tuple[np.ndarray, ...]) -> np.ndarray:
            rest = each[0].shape[1:]
            groups = [grown(part, sizes.inner_width).reshape(-1, GROUP, *rest) for part in each]
            return np.concatenate(groups, axis=1, casting="no").reshape(-1, *rest)

        return Matrix(*map(by_groups, zip(*parts, strict=True)))

    def down(self) -> Matrix:
        return self._take(DOWN, self.family.down, self.sizes.size, self.sizes.inner_size)


def matrices_of(sizes: Architecture, family: Family, tensors: Tensors) -> Iterator[Matrix]:
    """In the order of `Weights.matrices`, which is also that of the network's hash."""
    for number in range(sizes.layers):
        layer = _Layer(sizes, family, tensors, number)
        yield from (part() for part in (layer.attending, layer.attended, layer.up, layer.down))
    names = [family.embedding] if sizes.is_tied else [family.head, family.embedding]
    for name in names:
        weights = tensors.take(f"{name}.weight", sizes.tokens, sizes.size)
        for _ in range(2 if sizes.is_tied and not sizes.has_one_table else 1):
            yield Matrix(weights, np.zeros(sizes.tokens, np.float32))
