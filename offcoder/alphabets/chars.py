"""The `chars` alphabet: the code points that occur, in order."""

import numpy as np

from offcoder import varint
from offcoder.alphabets.base import Joiner, Side, Split, TextCoder, WithVocabulary, unknown
from offcoder.alphabets.characters import CODES, encoded, kind_alone, kinds_by
from offcoder.alphabets.pieces import cut, join, spans_of
from offcoder.errors import DamagedError
from offcoder.varint import Cursor, Read


class Chars(WithVocabulary):
    """The characters of UTF-8 text"""

    name, largest, memory_per_byte, reads_utf8 = "chars", CODES, 20, True

    def kinds(self, data: bytes) -> np.ndarray:
        return kinds_by(kind_alone).covering(data)

    def split(self, data: bytes) -> Split:
        symbols, vocabulary, _ = cut(data, self.kinds(data))

        def side(known: Split | None) -> Side:
            codes = (
                ord(each.decode("utf-8", "surrogateescape")) for each in unknown(vocabulary, known)
            )
            steps = b"".join(map(varint.encode, np.diff([0, *codes]).tolist()))
            return Side(varint.encode(len(symbols)), [steps])

        d = len(vocabulary) or 1
        return Split(symbols, d, side, vocabulary, lambda: spans_of(symbols, vocabulary))

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        count = varint.decode(read)
        steps, code, vocabulary = Cursor(coder.read(read, 3 * min(length, CODES))), 0, []
        try:
            while steps.position < len(steps.data):
                vocabulary.append(encoded(chr(code := code + varint.decode(steps.read))))
        except (ValueError, OverflowError):
            raise DamagedError("the characters are damaged") from None
        if not 1 <= len(vocabulary) <= min(count, CODES) or count > length:
            raise DamagedError("the characters are damaged")
        return Joiner(count, len(vocabulary), lambda symbols: join(symbols, vocabulary, length))
