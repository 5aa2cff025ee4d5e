"""The contents of the golden archives. None of these may ever change."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent.parent / "data" / "golden"
TEXT = (FOLDER / "text.txt").read_bytes()
"""The start of the manual's page of theory, as it was when format 1 was frozen."""


def drawn(size, letters=bytes(range(256)), seed=0):
    """Independent bytes from `letters`, the same on every Python."""
    raw = hashlib.shake_128(bytes([seed])).digest(size)
    return raw.translate(bytes(letters[byte % len(letters)] for byte in range(256)))


def table(separator, line_end, rows):
    words = TEXT.split()[:12]
    picks = iter(drawn(3 * rows, seed=separator[0]))
    return b"".join(
        separator.join([b"%d" % row, words[next(picks) % 12], b"%X" % next(picks)]) + line_end
        for row in range(rows)
    )


def records(length, count):
    """Records of one length: a counter, then bytes that recur at just that distance."""
    marks = bytes(range(160, 160 + min(length - 1, 14)))
    return b"".join((bytes([i % 7]) + marks).ljust(length, b"\xfe") for i in range(count))


def edited(data, every):
    copy = bytearray(data)
    copy[every::every] = b"~" * len(copy[every::every])
    return bytes(copy)


def medley():
    """Every kind of byte, separator, line end, record and match that a model tells apart."""
    return b"".join(
        [
            TEXT[:900],
            bytes(range(256)),
            *(table(mark, b"\n", 12) for mark in (b"\t", b",", b";", b"|", b" ")),
            table(b"\t", b"\r\n", 12),
            "Zażółć gęślą! Быстрая лиса? 素早い狐。\r".encode() * 3,
            b"A line far longer than the last column that counts. " * 12 + b"\n",
            *(records(length, 24) for length in (2, 3, 4, 37)),
            TEXT[:900],
            *(edited(TEXT[: 14 * every], every) for every in (5, 9, 16, 17, 18, 26, 40, 70)),
            bytes(range(255, -1, -1)) * 2,
            b"\0" * 700 + b"\xff" * 700 + b"\0\xff" * 50,
        ]
    )


def rotations(count):
    return b"".join(TEXT[start * 61 % 3000 :] for start in range(count))


def halving(symbols):
    """Runs, each half as long as the one before, which ask for the deepest tree."""
    return b"".join(bytes([128 + i]) * (1 << symbols - 1 - i) for i in range(symbols))


def counting(size):
    """Ever new contexts, which fill a table and still compress to little."""
    return b"".join(b"%06d\n" % i for i in range(size // 7))


def babble(size):
    """Words in any order: too varied for a small archive, so that only its digest is kept."""
    words = [word + b" " for word in TEXT.split()] + [b".\n"] * 40
    picks = np.frombuffer(drawn(size, seed=1), "<u2") % len(words)
    return b"".join(map(words.__getitem__, picks.tolist()))[:size]


def many_words():
    """More than 2^15 that each occur thrice, some of them with the last byte of all."""
    letters = drawn(4 * 50_000, b"abcdefghijklmnopqrstuvwxyz")
    words = [b" " + letters[i : i + 4] for i in range(0, len(letters), 4)]
    words += [b" %c%c" % (first, last) for first in b"\xc3\xff" for last in range(128, 132)]
    return b"".join(words + words[::-1] + words[1::2] + words[::2])


def every_character():
    """Those of the planes in use, each between letters, so that its kind decides the tokens."""
    codes = [
        *range(0xD800),
        *range(0xE000, 0x20010),
        *range(0x3FFF0, 0x40010),
        *range(0xDFFF0, 0xE0200),
    ]
    return "".join(f"a{chr(code)}a " for code in codes).encode()


def markup():
    """Tags and brackets that nest deeply, close wrongly or stand alone, at several indents."""
    names = [word for word in TEXT.split() if word.isalpha()][:40]
    opening = [
        b"%s<%s a='1'>f(x[%d]{" % (b" \t"[i % 2 :] * (i % 5), n, i) for i, n in enumerate(names)
    ]
    closing = [b"}) Notwithstandingness <br/></%s>\n" % name for name in reversed(names)]
    return b"\n".join(opening) + b"".join(closing) + b"</a>) ]\0}>" + TEXT[:300]


def refrains():
    """Runs in the transform: of all lengths, to the end of their section and short of it."""
    marks, numbers = drawn(3 * 9000, b"abcdefgh"), drawn(400, seed=2)
    lines = [b"one two %s," % marks[i : i + 3] for i in range(0, len(marks), 3)]
    lines += [b" w%d x%d%s" % (n % 9, n % 4, b"." * (n % 23)) for n in numbers]
    return b"".join(lines) + b"three two zzz"


def log(lines, line_end=b"\n"):
    """Times, counters, copies, decimals, addresses and long runs of digits, in a few templates."""
    words, picks, made = TEXT.split()[:20], iter(drawn(4 * lines, seed=3)), []
    now = sent = 0
    for line in range(lines):
        a, b, c, d = (next(picks) for _ in range(4))
        now, sent = now + a * a // 9, sent + 40 * (b % 5)
        time = b"%02d:%02d:%02d,%03d" % (
            now // 3_600_000,
            now // 60_000 % 60,
            now // 1000 % 60,
            now % 1000,
        )
        message = [
            b"[worker-%d] <sent total=%d again='%d'/>" % (c % 3, sent, sent),
            b'{"id": %d, "load": -%d.%02d, "user": "%s"}'
            % (990 + line, c // 20, d % 100, words[d % 20]),
            b"from  10.0.%d.%d:%d (%s)" % (c % 2, d % 7, 5000 + d % 7, words[d % 7]),
            b"trace %016d%d at 1:2:3:4; 5..6 \xc3\xa9\t|" % (line * 7919, c),
        ][b % 4 if line % 50 else 0]
        made.append(b"2001-02-03 %s %s%s" % (time, message, line_end))
    return b"".join(made)


def sheet(rows):
    """With empty cells, and separators in quotes."""
    words, picks = TEXT.split()[:9], drawn(rows, seed=4)
    return b"".join(
        b'%d,"%s, %d",,%d.%d,0%d:00:00,%d\r\n'
        % (row, words[p % 9], p % 9, 98 + row // 99, p % 10, row % 7, p % 2)
        for row, p in enumerate(picks)
    )


SCRIPTS = "\ufeffZażółć\u00a0gęślą, 素早いキツネ。\r\n\r\n\tनमस्ते ₹5 😀x\u200by\0z\n"
MAKERS = {
    "text": lambda: TEXT,
    "short": lambda: TEXT[:700],
    "empty": lambda: b"",
    "run": lambda: b"a" * 3000,
    "long": lambda: rotations(420),
    "longer": lambda: rotations(1100),
    "repeated": lambda: rotations(12),
    "medley": medley,
    "records-65536": lambda: records(1 << 16, 5),
    "records-65537": lambda: records((1 << 16) + 1, 5),
    "2047": lambda: TEXT[:2047],
    "2048": lambda: TEXT[:2048],
    "below-stripes": lambda: rotations(420)[: (1 << 20) - 1],
    "stripes": lambda: rotations(420)[: 1 << 20],
    "deep": lambda: halving(22),
    "counting": lambda: counting(2_900_000),
    "babble": lambda: babble(2_900_000),
    "little-babble": lambda: babble(14_000),
    "scripts": lambda: (SCRIPTS.encode() + b"\xff\xc3 \r" + TEXT[:300]) * 4 + b"end",
    "every-character": every_character,
    "stairs": lambda: b"".join(bytes([r]) * r for r in range(1, 110)) + drawn(2500, b"ab c"),
    "some-babble": lambda: babble(150_000),
    "nibbles": lambda: drawn(1_600_000, b"0123456789abcdef"),
    "few-nibbles": lambda: drawn(42_000, bytes(range(16))),
    "digits": lambda: drawn(1500, b"0000001"),
    "five-letters": lambda: drawn(24_000, b"a" * 60 + b"bcde"),
    "switch": lambda: b"0" * 9000 + b"1" * 9000 + drawn(300, b"01") + b"0" * 300,
    "few-zeros": lambda: bytes(250),
    "zeros": lambda: bytes(1300),
    "many-zeros": lambda: bytes((1 << 18) + 50),
    "cycle": lambda: b"01" + b"021" * 1500 + drawn(9000, b"0000000000000000000000000000000012"),
    "log": lambda: log(560),
    "long-log": lambda: log(40_000, b"\r"),
    "32767": lambda: log(560)[:32767],
    "32768": lambda: log(560)[:32768],
    "colons": lambda: b"".join(b"at %d:%02d:%d\n" % (i // 3, i % 60, i) for i in range(2400)),
    "sheet": lambda: sheet(1000),
    "prose": lambda: babble(1 << 15),
    "stretches": lambda: (TEXT[:900] + bytes(1 << 19)) * 4,
    "many-words": many_words,
    "markup": markup,
    "refrains": refrains,
    "mixed": lambda: medley() + markup() + SCRIPTS.encode() * 5,
    "far": lambda: TEXT[:900] + bytes(16 << 20) + TEXT[:1500],
    "far-parts": lambda: drawn(16 << 20) + drawn(1000, seed=1) + drawn(9000),
    "two-parts": lambda: babble((4 << 20) + 2),
    "noise": lambda: drawn(1 << 17),
    "noise-repeated": lambda: drawn(100_000) + drawn(9_000),
}


@cache
def contents(name):
    return MAKERS[name]()
