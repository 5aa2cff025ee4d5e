"""The `words` alphabet: runs of letters and digits, and the runs between them."""

import numpy as np

from offcoder import progress, varint
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import MAX_ALPHABET, drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError, LimitError
from offcoder.kernels.jit import Record, grown, inline, kernel, record, uint64
from offcoder.kernels.machine import GOLDEN, hashed, wrapping_multiply_add
from offcoder.models.mixing.model import Mixing
from offcoder.varint import Read

IS_LETTER = np.array([byte > 127 or bytes([byte]).isalnum() for byte in range(256)])
TOKEN = np.dtype([("start", np.int64), ("length", np.int64), ("digest", np.int64)])
VOCABULARY_RECIPE = 1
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
    data: np.ndarray, at: Record, symbols: np.ndarray, tokens: np.ndarray, slots: np.ndarray
) -> None:
    """Number the tokens in order of first occurrence, until `tokens` is full."""
    mask = len(slots) - 1
    for i in range(at.tokens):
        slot = tokens[i].digest & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = i + 1
    while at.position < len(data) and at.tokens < len(tokens):
        start = stop = at.position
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
            new = tokens[at.tokens]
            new.start, new.length, new.digest = start, stop - start, digest
            at.tokens += 1
            slots[slot] = at.tokens
        symbols[at.symbols] = slots[slot] - 1
        at.symbols += 1
        at.position = stop


def tokenize(data: bytes) -> tuple[np.ndarray, list[bytes]]:
    """The symbols, and the vocabulary: the words in sorted order, then the gaps."""
    at = record(position=np.int64, symbols=np.int64, tokens=np.int64)
    symbols, tokens = np.empty(len(data), np.int32), np.zeros(1 << 8, TOKEN)
    while at.position < len(data):
        if len(tokens) >= MAX_ALPHABET:
            raise LimitError(f"there are more than {MAX_ALPHABET:,} different words")
        tokens = grown(tokens, 4 * len(tokens))
        _scan(
            np.frombuffer(data, np.uint8), at, symbols, tokens, np.zeros(2 * len(tokens), np.int32)
        )
    found = [data[start : start + length] for start, length, _ in tokens[: at.tokens].tolist()]
    order = np.array(sorted(range(len(found)), key=found.__getitem__), np.int64)
    order = order[np.argsort([not IS_LETTER[found[i][0]] for i in order], kind="stable")]
    return np.argsort(order).astype(np.int32)[symbols[: at.symbols]], [found[i] for i in order]


@kernel
def _expand(symbols: np.ndarray, letters: np.ndarray, ends: np.ndarray, out: np.ndarray) -> bool:
    position = 0
    for symbol in symbols:
        if position + ends[symbol + 1] - ends[symbol] > len(out):
            return False
        for i in range(ends[symbol], ends[symbol + 1]):
            out[position] = letters[i]
            position += 1
    return position == len(out)


def join(symbols: np.ndarray, vocabulary: list[bytes], length: int) -> bytes:
    letters = np.frombuffer(b"".join(vocabulary), np.uint8)
    ends, out = np.cumsum([0, *map(len, vocabulary)]), np.empty(length, np.uint8)
    if not _expand(symbols.astype(np.int32, copy=False), letters, ends, out):
        raise DamagedError("the words do not add up to the block's length")
    return out.tobytes()


def _code_text(stream: Stream, text: np.ndarray) -> None:
    with progress.quietly():
        drive(Mixing(recipe=VOCABULARY_RECIPE).seeded(None, 256, stream, text), stream, text)


def write_vocabulary(vocabulary: list[bytes]) -> bytes:
    words = AFTER_WORD.join(token for token in vocabulary if IS_LETTER[token[0]])
    gaps = AFTER_GAP.join(token for token in vocabulary if not IS_LETTER[token[0]])
    text, stream = words + BETWEEN_LISTS + gaps, Stream(ENCODE)
    _code_text(stream, np.frombuffer(text, np.uint8))
    coded = stream.bits().tobytes()
    return varint.encode(len(text)) + varint.encode(len(coded)) + coded


def read_vocabulary(read: Read, block_length: int) -> list[bytes]:
    length = varint.decode(read)
    if length > 2 * block_length:
        raise DamagedError("the vocabulary is damaged")
    text = np.zeros(length, np.uint8)
    _code_text(Stream(DECODE, read(varint.decode(read))), text)
    words, _, gaps = text.tobytes().partition(BETWEEN_LISTS)
    tokens = words.split(AFTER_WORD, MAX_ALPHABET) + gaps.split(AFTER_GAP, MAX_ALPHABET)
    return [token for token in tokens if token]
