"""The `words` alphabet: runs of letters and digits, and the runs between them."""

import numpy as np

from offcoder import varint
from offcoder.alphabets.base import Joiner, Side, Split, TextCoder, WithVocabulary, unknown
from offcoder.alphabets.pieces import (
    AFTER_GAP,
    AFTER_WORD,
    BETWEEN_LISTS,
    GAP,
    LETTER,
    cut,
    join,
    spans_of,
)
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import DamagedError
from offcoder.varint import Read

IS_LETTER = np.array([byte > 127 or bytes([byte]).isalnum() for byte in range(256)])
KINDS = np.where(IS_LETTER, LETTER, GAP).astype(np.uint8)


class Words(WithVocabulary):
    """Runs of letters and digits, and the runs between them"""

    name, largest, memory_per_byte = "words", MAX_ALPHABET, 12

    def kinds(self, data: bytes) -> np.ndarray:
        return KINDS

    def split(self, data: bytes) -> Split:
        symbols, vocabulary, _ = cut(data, KINDS)

        def side(known: Split | None) -> Side:
            new = unknown(vocabulary, known)
            words = AFTER_WORD.join(token for token in new if IS_LETTER[token[0]])
            gaps = AFTER_GAP.join(token for token in new if not IS_LETTER[token[0]])
            return Side(varint.encode(len(symbols)), [words + BETWEEN_LISTS + gaps])

        d = len(vocabulary) or 1
        return Split(symbols, d, side, vocabulary, lambda: spans_of(symbols, vocabulary))

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        count = varint.decode(read)
        words, _, gaps = coder.read(read, 2 * length).partition(BETWEEN_LISTS)
        tokens = words.split(AFTER_WORD, MAX_ALPHABET) + gaps.split(AFTER_GAP, MAX_ALPHABET)
        vocabulary = [token for token in tokens if token]
        if not 1 <= len(vocabulary) <= min(count, MAX_ALPHABET) or count > length:
            raise DamagedError("the vocabulary is damaged")
        return Joiner(count, len(vocabulary), lambda symbols: join(symbols, vocabulary, length))
