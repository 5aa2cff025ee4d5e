"""A part under `sorting`, from its transform back to its bytes: docs/format-sorting.md."""

from plain.arithmetic import ORDER_OF_BYTES
from plain.coder import Coder
from plain.reader import require
from plain.transform import QuickTransform, ThoroughTransform

MARKS = range(16, 32)


def decode(code, n, thorough):
    coder = Coder(code)
    (listing_length,) = coder.amounts(1)
    listing = sorted_text(coder, [bytes([byte]) for byte in ORDER_OF_BYTES], thorough)
    require(len(listing) == listing_length, "the listing has the wrong length")
    part = sorted_text(coder, words_of(listing), thorough)
    require(len(part) == n, "a part has the wrong length")
    return part


def words_of(listing):
    words = []
    word = b""
    start = 0
    while start < len(listing):
        require(listing[start] in MARKS, "a word starts without a mark")
        stop = start + 2
        while stop < len(listing) and listing[stop] not in MARKS:
            stop += 1
        word = word[: listing[start] - 16] + listing[start + 1 : stop]
        words.append(word)
        start = stop
    return words


def sorted_text(coder, words, thorough):
    """The bytes of a text whose symbols from 1 on are spelt as `words`."""
    spellings = [b"", *words] if thorough else [b"", *words, b"", b""]
    counts = coder.amounts(len(spellings))
    require(counts[0] == 1 and sum(counts) > 1, "a text is empty, or has not just one end")
    if thorough:
        transform = ThoroughTransform(coder, counts, spellings).decode()
    else:
        symbols = QuickTransform(coder, counts, spellings).decode()
        transform = without_digits(symbols, digit_1=len(words) + 1)
    rows = len(transform)
    stretch = max(-(-rows // 24), 16384) | 1
    stretch_rows = [coder.uniform(rows) for _ in range((rows - 1) // stretch)]

    row_of_suffix = rows_of_suffixes(transform)
    require(stretch_rows == row_of_suffix[stretch::stretch], "a stretch starts at the wrong row")
    return b"".join(spellings[transform[row]] for row in row_of_suffix[1:])


def without_digits(symbols, digit_1):
    transform = []
    k = 0
    for symbol in symbols:
        if symbol < digit_1:
            transform.append(symbol)
            k = 0
        else:
            repeats = (symbol - digit_1 + 1) * 2**k
            require(transform and repeats <= 2**22, "a digit is out of place")
            transform += [transform[-1]] * repeats
            k += 1
    return transform


def rows_of_suffixes(transform):
    """Entry `i` is the row of the suffix that starts at symbol `i` of the text."""
    link = [0] * len(transform)
    for place, row in enumerate(sorted(range(len(transform)), key=transform.__getitem__)):
        link[row] = place
    backwards = [0]
    while len(backwards) < len(transform):
        backwards.append(link[backwards[-1]])
    return backwards[::-1]
