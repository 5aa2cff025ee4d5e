"""The `words` alphabet: runs of letters and digits, and the runs between them."""

import numpy as np

from offcoder import varint
from offcoder.alphabets.base import Alphabet, Joiner, Split, TextCoder
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import DamagedError, LimitError
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import GOLDEN, hashed, wrapping_multiply_add
from offcoder.kernels.memory import Record, grown, record, record_type
from offcoder.varint import Read

IS_LETTER = np.array([byte > 127 or bytes([byte]).isalnum() for byte in range(256)])
TOKEN = np.dtype([("start", np.int64), ("length", np.int64), ("digest", np.int64)])
DONE = record_type(position=np.int64, symbols=np.int64, tokens=np.int64)
# Each list is joined by a byte that its tokens cannot hold.
AFTER_WORD, AFTER_GAP, BETWEEN_LISTS = b"\n", b"a", b"\0"


@inline
def _same(data: np.ndarray, first: int, second: int, length: int) -> bool:
    differs = 0
    for i in range(length):
        differs |= data[uint64(first + i)] ^ data[uint64(second + i)]
    return not differs


@kernel
def _scan(
    data: np.ndarray, done: Record, symbols: np.ndarray, tokens: np.ndarray, slots: np.ndarray
) -> None:
    """Number the tokens in order of first occurrence, until `tokens` is full."""
    mask = len(slots) - 1
    for i in range(done.tokens):
        slot = tokens[i].digest & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = i + 1
    while done.position < len(data) and done.tokens < len(tokens):
        start = stop = done.position
        digest, kind = 0, IS_LETTER[data[start]]
        while stop < len(data) and IS_LETTER[data[uint64(stop)]] == kind:
            digest = wrapping_multiply_add(digest ^ (digest >> 47), GOLDEN, data[uint64(stop)] + 1)
            stop += 1
        digest = hashed(0, digest)
        slot = digest & mask
        while slots[slot]:
            known = tokens[slots[slot] - 1]
            alike = known.digest == digest and known.length == stop - start
            if alike and _same(data, known.start, start, stop - start):
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            new = tokens[done.tokens]
            new.start, new.length, new.digest = start, stop - start, digest
            done.tokens += 1
            slots[slot] = done.tokens
        symbols[done.symbols] = slots[slot] - 1
        done.symbols += 1
        done.position = stop


def tokenize(data: bytes) -> tuple[np.ndarray, list[bytes]]:
    """The symbols, and the vocabulary: the words in sorted order, then the gaps."""
    done = record(DONE)
    symbols, tokens = np.empty(len(data), np.int32), np.zeros(1 << 8, TOKEN)
    while done.position < len(data):
        if len(tokens) >= MAX_ALPHABET:
            raise LimitError(f"there are more than {MAX_ALPHABET:,} different words")
        tokens = grown(tokens, 4 * len(tokens))
        _scan(
            np.frombuffer(data, np.uint8),
            done,
            symbols,
            tokens,
            np.zeros(2 * len(tokens), np.int32),
        )
    found = [data[start : start + length] for start, length, _ in tokens[: done.tokens].tolist()]
    order = np.array(sorted(range(len(found)), key=found.__getitem__), np.int64)
    order = order[np.argsort([not IS_LETTER[found[i][0]] for i in order], kind="stable")]
    return np.argsort(order).astype(np.int32)[symbols[: done.symbols]], [found[i] for i in order]


@kernel
def _expand(symbols: np.ndarray, letters: np.ndarray, ends: np.ndarray, out: np.ndarray) -> int:
    """Return the bytes written, or -1 if they do not fit."""
    position = 0
    for symbol in symbols:
        if position + ends[symbol + 1] - ends[symbol] > len(out):
            return -1
        for i in range(ends[symbol], ends[symbol + 1]):
            out[position] = letters[i]
            position += 1
    return position


def join(symbols: np.ndarray, vocabulary: list[bytes], longest: int) -> bytes:
    letters = np.frombuffer(b"".join(vocabulary), np.uint8)
    ends, out = np.cumsum([0, *map(len, vocabulary)]), np.empty(longest, np.uint8)
    length = _expand(symbols.astype(np.int32, copy=False), letters, ends, out)
    if length < 0:
        raise DamagedError("the words are longer than their block")
    return out[:length].tobytes()


class Words(Alphabet):
    """Runs of letters and digits, and the runs between them"""

    name, largest, memory_per_byte = "words", MAX_ALPHABET, 12

    def split(self, data: bytes) -> Split:
        if not data:
            return Split(np.zeros(0, np.uint8), 1)
        symbols, vocabulary = tokenize(data)

        def side(coder: TextCoder) -> bytes:
            words = AFTER_WORD.join(token for token in vocabulary if IS_LETTER[token[0]])
            gaps = AFTER_GAP.join(token for token in vocabulary if not IS_LETTER[token[0]])
            return varint.encode(len(symbols)) + coder.write(words + BETWEEN_LISTS + gaps)

        return Split(symbols, len(vocabulary), side)

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        count = varint.decode(read)
        words, _, gaps = coder.read(read, 2 * length).partition(BETWEEN_LISTS)
        tokens = words.split(AFTER_WORD, MAX_ALPHABET) + gaps.split(AFTER_GAP, MAX_ALPHABET)
        vocabulary = [token for token in tokens if token]
        if not 1 <= len(vocabulary) <= min(count, MAX_ALPHABET) or count > length:
            raise DamagedError("the vocabulary is damaged")
        return Joiner(count, len(vocabulary), lambda symbols: join(symbols, vocabulary, length))
