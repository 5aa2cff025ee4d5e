"""What a cursor knows of the bytes before it: "Features" in docs/format-mixing.md."""

from collections import defaultdict

from plain.arithmetic import GOLDEN, wrap

P = 2**17
NEWLINE = 0x0A
SEPARATORS = b",;|\t"
CLOSERS = dict(zip(b"([{<", b")]}>", strict=True))
BYTES_OF_KIND = [
    b"aeiou",
    b"bcdfghjklmnpqrstvwxyz" + bytes(range(128, 256)),
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    b"0123456789",
    b" ",
    b"\n\r",
    b".,;!?",
]
KIND = [next((k for k, some in enumerate(BYTES_OF_KIND) if byte in some), 7) for byte in range(256)]


def is_letter(byte):
    return KIND[byte] <= 2


def outline(byte):
    return b"aaA0"[KIND[byte]] if KIND[byte] <= 3 else byte


def extended(d, v):
    return wrap(((d + v + 1) & (2**48 - 1)) * GOLDEN) >> 16


class Features:
    """Those of every recipe."""

    def __init__(self, h, pairs):
        self.h, self.pairs = h, pairs
        self.position = self.line = self.previous_line = P
        self.record = 1
        self.last_8 = self.before = 0
        self.LAST_BYTE = self.WORD = self.WORD_1 = self.WORD_2 = 0
        self.KINDS = self.SHAPE = self.COLUMN = 0

    def observe(self, byte):
        self.before = self.last_8 & 255
        self.h[self.position] = byte
        self.position += 1
        self.last_8 = wrap(self.last_8 << 8 | byte)
        self.LAST_BYTE = byte
        if is_letter(byte):
            self.WORD = extended(self.WORD, byte + 32 if KIND[byte] == 2 else byte)
        elif self.WORD != 0:
            self.WORD_2, self.WORD_1, self.WORD = self.WORD_1, self.WORD, 0
        self.KINDS = (self.KINDS << 3 | KIND[byte]) & 511
        if outline(byte) != self.SHAPE & 255:
            self.SHAPE = (self.SHAPE << 8 | outline(byte)) & (2**40 - 1)
        self.COLUMN = 0 if byte == NEWLINE else min(self.COLUMN + 1, 255)


class TableFeatures(Features):
    """Recipes 3 and 4 add fields, lines and records."""

    def __init__(self, h, pairs):
        super().__init__(h, pairs)
        self.seen, self.gaps = [0] * 256, [0] * 256
        self.nominee = self.votes = 0
        self.BYTE_2 = self.TOKEN = self.FIELD = self.ABOVE = 0
        self.FOLLOWERS = self.RECORDS_ABOVE = 0

    def observe(self, byte):
        super().observe(byte)
        self.BYTE_2 = self.before
        ends_token = byte in SEPARATORS or KIND[byte] in (4, 5)
        self.TOKEN = 0 if ends_token else extended(self.TOKEN, byte)
        self.FIELD = 0 if byte == NEWLINE else self.FIELD + (byte in SEPARATORS)
        if byte == NEWLINE:
            self.previous_line, self.line = self.line, self.position
        above = self.previous_line + self.position - self.line
        self.ABOVE = self.h[above] if above < self.line else 0
        pair = (self.last_8 >> 8) & 0xFFFF
        self.pairs[pair] = (self.pairs[pair] << 8 | byte) & 0xFFFF
        self.FOLLOWERS = self.pairs[self.last_8 & 0xFFFF]
        self.observe_record(byte)

    def observe_record(self, byte):
        h, position = self.h, self.position
        gap = position - self.seen[byte]
        if gap == self.gaps[byte] and 2 < gap <= 65536:
            self.votes += 1 if gap == self.nominee else -1
            if self.votes <= 0:
                self.nominee, self.votes = gap, 1
            elif self.votes > 8:
                self.record, self.votes = gap, 8
        self.seen[byte], self.gaps[byte] = position, gap
        self.RECORDS_ABOVE = h[position - self.record] | h[position - 2 * self.record] << 8


class TextFeatures(TableFeatures):
    """Recipe 6 adds names, markup and indents."""

    def __init__(self, h, pairs):
        super().__init__(h, pairs)
        self.brackets, self.elements = [0] * 32, [0] * 32
        self.after, self.slots = defaultdict(int), [0] * 3
        self.letters = self.before_word = self.first_kind = self.between = 0
        self.e = self.b = self.closing = self.indent = 0
        self.NAME = self.WORD_LENGTH = self.BOTH_WORDS = self.BRACKET = self.ELEMENT = 0
        self.FOLLOWERS_1 = self.FOLLOWERS_3 = self.FOLLOWERS_OF_WORD = 0
        self.INDENT_BEFORE = self.OLDER_BYTES = self.SHORT_SHAPE = self.MORE_KINDS = 0
        self.ROUGH_COLUMN = self.AROUND = 0

    def observe(self, byte):
        super().observe(byte)
        self.observe_words(byte)
        self.FOLLOWERS_1 = self.followers(0, byte)
        self.FOLLOWERS_3 = self.followers(1, self.last_8 & (2**24 - 1))
        word = self.WORD if is_letter(byte) else self.WORD_1 + self.between
        self.FOLLOWERS_OF_WORD = self.followers(2, word)
        self.observe_markup(byte)
        self.observe_layout(byte)

    def observe_words(self, byte):
        if is_letter(byte):
            if not is_letter(self.before):
                self.letters, self.before_word, self.first_kind = 0, self.before, KIND[byte]
            self.letters = min(self.letters + 1, 15)
        elif is_letter(self.before):
            self.between = byte
            if self.first_kind == 2:
                self.NAME = self.WORD_1
            if self.before_word == ord("<"):
                self.e = (self.e + 1) & 31
                self.elements[self.e] = self.WORD_1
        else:
            self.between = (self.between << 8 | byte) & (2**32 - 1)
        self.WORD_LENGTH = (
            (self.letters if is_letter(byte) else 0)
            + 16 * (self.between & 255 != 32)
            + 32 * (self.between > 255)
        )
        self.BOTH_WORDS = extended(self.WORD_1, self.WORD_2 >> 3)

    def followers(self, i, context):
        after, slots = self.after, self.slots
        after[slots[i]] = (after[slots[i]] << 8 | self.LAST_BYTE) & 0xFFFF
        slots[i] = (wrap((4 * context + i) * GOLDEN) >> 44) & (2**20 - 1)
        return after[slots[i]]

    def observe_markup(self, byte):
        if self.before == ord("<") and byte == ord("/"):
            self.closing = 1
        elif byte == ord(">"):
            if self.closing == 1 or self.before == ord("/"):
                self.e = (self.e - 1) & 31
            self.closing = 0
        if byte in CLOSERS:
            self.b = (self.b + 1) & 31
            self.brackets[self.b] = (self.WORD_1 & (2**24 - 1)) << 8 | byte
        elif byte == CLOSERS.get(self.brackets[self.b] & 255):
            self.b = (self.b - 1) & 31
        self.BRACKET, self.ELEMENT = self.brackets[self.b], self.elements[self.e]

    def observe_layout(self, byte):
        h = self.h
        if byte == NEWLINE:
            self.INDENT_BEFORE, self.indent = self.indent, 0
        elif self.indent == 0 and byte not in b" \t":
            self.indent = self.COLUMN << 8 | byte
        self.OLDER_BYTES = (self.OLDER_BYTES << 8 | h[self.position - 9]) & (2**32 - 1)
        self.SHORT_SHAPE = self.SHAPE & (2**24 - 1)
        self.MORE_KINDS = (self.MORE_KINDS << 3 | KIND[byte]) & (2**24 - 1)
        self.ROUGH_COLUMN = self.COLUMN >> 3
        above = self.position - self.record
        corners = (h[above - 1] & 3) | (h[above + 1] >> 5) << 2
        self.AROUND = (corners << 3 | byte & 7) << 8 | h[above]
