"""`ctw:depth=D`: context-tree weighting (Willems, Shtarkov and Tjalkens 1995) over D symbols.

Each decision of the symbol tree has a context tree of its own. A node's weighted probability is
half its estimator's and half the product of its children's. The node keeps β, the ratio of the
two, so that its prediction is (β p_own + p_deeper) / (β + 1).
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder import interval, tolerance
from offcoder.coder.interval import Coder
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import hashed, prefetch
from offcoder.models.base import Model
from offcoder.models.common.binary import BinaryRule, binary_rule, chance_of_one, learn_bit
from offcoder.models.common.decisions import DEEPEST, Constant, Tree, code_tree, only_symbol
from offcoder.models.common.tally import remember
from offcoder.spec import whole_number
from offcoder.system.resources import check_memory

NODE = np.dtype([("key", np.int64), ("beta", np.float64), ("counts", np.int32, 2)])
TABLE_LIMIT = 512 << 20
NODE_BYTES = 24
"""What a node counts for against the limit, apart from its memory. Part of the format."""
PROBES = 24
BETA_LIMIT = 1e250
"""β stays within this factor of 1, where the lighter side no longer shows in a double."""
NO_NODE = -1


class Forest(NamedTuple):
    nodes: np.ndarray
    """A hash table. A context's nodes lie close together, to share cache lines."""
    memories: np.ndarray
    first_memory: np.ndarray
    recent: np.ndarray
    hashes: np.ndarray
    path: np.ndarray
    own: np.ndarray
    deeper: np.ndarray


@inline
def _find_node(forest: Forest, context: int, decision: int, depth: int) -> int:
    """The node, made if it is new; NO_NODE where the table is full."""
    key, mask = (context ^ (decision << 1)) | 1, len(forest.nodes) - 1
    slot = (context >> 16) + depth
    for probe in range(PROBES):
        slot &= mask
        node = forest.nodes[uint64(slot)]
        if node.key == key:
            return slot
        if not node.key:
            node.key, node.beta = key, 1.0
            for i in range(len(forest.first_memory)):
                forest.memories[uint64(slot), i] = forest.first_memory[i]
            return slot
        slot += 1 + (hashed(key, probe) & mask if probe & 1 else 0)
    return NO_NODE


@inline
def _predict(forest: Forest, binary: BinaryRule, decision: int, depth: int) -> tuple[float, int]:
    """The probability of 1, and the number of nodes on the path."""
    reached = 0
    for context in forest.hashes:
        slot = _find_node(forest, context, decision, depth)
        if slot == NO_NODE:
            break
        counts = forest.nodes[uint64(slot)].counts
        forest.path[reached] = slot
        forest.own[reached] = chance_of_one(
            binary, forest.memories[uint64(slot)], counts[0], counts[1]
        )
        reached += 1
    one = forest.own[reached - 1] if reached else 0.5
    for order in range(reached - 2, -1, -1):
        beta = forest.nodes[uint64(forest.path[order])].beta
        forest.deeper[order] = one
        one = (beta * forest.own[order] + one) / (beta + 1.0)
    return min(one, 1.0), reached


@inline
def _update(forest: Forest, binary: BinaryRule, reached: int, bit: int) -> None:
    for order in range(reached):
        slot = forest.path[order]
        node = forest.nodes[uint64(slot)]
        if order < reached - 1:
            own, deeper = forest.own[order], forest.deeper[order]
            own, deeper = (own, deeper) if bit else (1.0 - own, 1.0 - deeper)
            if own > 0.0 or deeper > 0.0:
                node.beta = min(max(node.beta * (own / deeper), 1 / BETA_LIMIT), BETA_LIMIT)
        learn_bit(binary, forest.memories[uint64(slot)], node.counts[0], node.counts[1], bit)
        node.counts[uint64(bit)] += 1


@kernel
def _run(
    coder: Coder, symbols: np.ndarray, tree: Tree, forest: Forest, binary: BinaryRule, frozen: bool
) -> None:
    for step in range(len(symbols)):
        for order in range(len(forest.recent)):
            context = forest.hashes[order + 1] = hashed(forest.hashes[order], forest.recent[order])
            for ahead in range(0, 8, 2):
                prefetch(forest.nodes, ((context >> 16) + ahead) & (len(forest.nodes) - 1))
        decision = depth = 0
        while decision >= 0:
            one, reached = _predict(forest, binary, decision, depth)
            bit = tolerance.code_bit(coder, (tree.paths[symbols[step]] >> depth) & 1, one)
            _update(forest, binary, 0 if frozen else reached, bit)
            decision, depth = tree.children[2 * decision + bit], depth + 1
        symbols[step] = ~decision
        interval.end_symbol(coder)
        remember(forest.recent, ~decision)


class _CtwSource(Source):
    most_bytes_per_symbol = 9 * DEEPEST
    _frozen = False

    def __init__(
        self, conversion: Conversion, d: int, tree: Tree, depth: int, length: int, memory_limit: int
    ) -> None:
        self.alphabet_size, self.python_code = d, conversion.estimator.python_code
        self._tree, self._ready = tree, conversion.start()
        self._binary = binary_rule(self._ready.rule, conversion.estimator.structure.labelled)
        memory = self._ready.memory
        slots = _slots(depth, length, NODE_BYTES + 8 * len(memory))
        needed = _slots(depth, length, NODE_BYTES) * NODE.itemsize + slots * 8 * len(memory)
        check_memory(needed, memory_limit, "the context tree needs")
        self._forest = Forest(
            np.zeros(slots, NODE),
            np.zeros((slots, len(memory))),
            np.array(memory, np.float64),
            np.zeros(depth, np.int64),
            np.zeros(depth + 1, np.int64),
            np.zeros(depth + 1, np.int64),
            np.zeros(depth + 1),
            np.zeros(depth + 1),
        )

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        _run(stream.coder, symbols, self._tree, self._forest, self._binary, self._frozen)
        self._ready.raise_errors()

    def freeze(self) -> None:
        self._frozen = True


def _slots(depth: int, length: int, node_bytes: int) -> int:
    """Twice the nodes that the symbols can make, within the limit. Part of the format."""
    wanted = 16 * min(length * (depth + 1), 256 ** (depth + 1)) + 4096
    return 1 << min(wanted.bit_length(), (TABLE_LIMIT // node_bytes).bit_length() - 1)


class Ctw(Model):
    """Context-tree weighting, with the binary estimator at each node"""

    binary = True

    def __init__(self, depth: int = 5) -> None:
        self.depth = whole_number("depth", depth, 0, 48)
        self.spec = f"ctw:depth={self.depth}"

    def memory(self, length: int) -> int:
        return _slots(self.depth, length, NODE_BYTES) * NODE.itemsize

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return max((d - 1).bit_length(), 1) * (self.depth + 1) * (5e-8 + step_seconds)

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        tree = code_tree(stream, symbols, d)
        if (symbol := only_symbol(tree)) is not None:
            return Constant(d, symbol)
        return _CtwSource(conversion, d, tree, self.depth, len(symbols), memory_limit)
