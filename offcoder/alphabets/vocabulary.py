"""Byte strings and their numbers, as a hash table that kernels can read and add to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import LimitError
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, wrapping_multiply_add
from offcoder.kernels.memory import Record, grown, record, record_type

USAGE = record_type(words=np.int64)
ABSENT = -1


class Vocabulary(NamedTuple):
    usage: Record
    letters: np.ndarray
    edges: np.ndarray
    """Word `i` is `letters[edges[i] : edges[i + 1]]`."""
    slots: np.ndarray
    """A word's number plus 1. At least half are 0."""


@inline
def _slot_of(vocabulary: Vocabulary, data: np.ndarray, start: int, stop: int) -> int:
    """That of `data[start:stop]`, or the empty one where it would go."""
    digest, mask = 0, len(vocabulary.slots) - 1
    for i in range(start, stop):
        digest = wrapping_multiply_add(digest ^ (digest >> 47), GOLDEN, data[uint64(i)] + 1)
    slot = (wrapping_multiply_add(digest ^ (digest >> 32), SPREADER, 0) >> 36) & mask
    while vocabulary.slots[uint64(slot)]:
        after = uint64(vocabulary.slots[uint64(slot)])
        first = vocabulary.edges[uint64(after - 1)]
        if vocabulary.edges[after] - first == stop - start:
            same = 0
            while start + same < stop and (
                data[uint64(start + same)] == vocabulary.letters[uint64(first + same)]
            ):
                same += 1
            if start + same == stop:
                break
        slot = (slot + 1) & mask
    return slot


@inline
def number_of(vocabulary: Vocabulary, data: np.ndarray, start: int, stop: int) -> int:
    """Or ABSENT."""
    return int64(vocabulary.slots[uint64(_slot_of(vocabulary, data, start, stop))]) - 1


@inline
def add(vocabulary: Vocabulary, data: np.ndarray, start: int, stop: int) -> int:
    """The number of a word, which may be new. ABSENT if there is no room for a new one."""
    slot, words = _slot_of(vocabulary, data, start, stop), vocabulary.usage.words
    if not vocabulary.slots[uint64(slot)]:
        first = vocabulary.edges[words]
        if words + 1 == len(vocabulary.edges) or first + stop - start > len(vocabulary.letters):
            return ABSENT
        for i in range(stop - start):
            vocabulary.letters[first + i] = data[start + i]
        vocabulary.edges[words + 1] = first + stop - start
        vocabulary.slots[slot] = vocabulary.usage.words = words + 1
    return int64(vocabulary.slots[uint64(slot)]) - 1


@kernel
def _index(vocabulary: Vocabulary) -> None:
    for i in range(vocabulary.usage.words):
        start, stop = vocabulary.edges[i], vocabulary.edges[i + 1]
        vocabulary.slots[_slot_of(vocabulary, vocabulary.letters, start, stop)] = i + 1


def indexed(letters: np.ndarray, edges: np.ndarray, words: int) -> Vocabulary:
    """Of the first `words`. The rest of both arrays is room for more."""
    (usage := record(USAGE))["words"] = words
    slots = np.zeros(2 << len(edges).bit_length(), np.int32)
    vocabulary = Vocabulary(usage, letters, edges, slots)
    _index(vocabulary)
    return vocabulary


def vocabulary_of(words: Sequence[bytes]) -> Vocabulary:
    edges = np.cumsum([0, *map(len, words)], dtype=np.int64)
    return indexed(np.frombuffer(b"".join(words), np.uint8).copy(), edges, len(words))


def enlarged(vocabulary: Vocabulary, longest: int) -> Vocabulary:
    """With room for more words, and for one of `longest` bytes."""
    words = int(vocabulary.usage["words"])
    if words >= MAX_ALPHABET:
        raise LimitError(f"there are more than {MAX_ALPHABET:,} different words")
    used = int(vocabulary.edges[words])
    letters = grown(vocabulary.letters[:used], 2 * used + longest)
    room = min(max(3 * words, 255), MAX_ALPHABET)
    return indexed(letters, grown(vocabulary.edges[: words + 1], room + 1), words)


def words_of(vocabulary: Vocabulary, numbers: Any = None) -> list[bytes]:
    """All, or those with these numbers."""
    edges = vocabulary.edges[: vocabulary.usage["words"] + 1]
    letters, chosen = vocabulary.letters.data, slice(None) if numbers is None else numbers
    spans = zip(edges[:-1][chosen].tolist(), edges[1:][chosen].tolist(), strict=True)
    return [bytes(letters[start:stop]) for start, stop in spans]
