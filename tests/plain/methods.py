"""A block's payload: "The standard methods" and "Parts" in docs/format.md."""

from functools import partial

from plain import mixing, sorting
from plain.coder import Coder
from plain.reader import Reader, require

RECIPE_OF_METHOD = {1: 1, 2: 2, 3: 3, 4: 4, 6: 1, 7: 1, 8: 7, 9: 4, 10: 6}
SORTING_METHODS = 6, 7
FAR_METHODS = 9, 10


def decode_block(method, payload, length):
    decode_mixing = partial(mixing.decode, recipe_number=RECIPE_OF_METHOD[method])
    if method in SORTING_METHODS and length >= 2048:
        return decode_parts(payload, length, 2**22, partial(sorting.decode, thorough=method == 7))
    if method in FAR_METHODS and length > 2**24:
        return decode_parts(payload, length, 2**24, decode_mixing)
    return decode_mixing(payload, length)


def decode_parts(payload, block_length, most, decode_part):
    reader = Reader(payload)
    repeats = read_repeats(reader)
    r = block_length - sum(length for _, length, _ in repeats)
    k = -(-r // most)
    rest = bytearray()
    for i in range(k):
        n = r * (i + 1) // k - r * i // k
        size = reader.number()
        rest += decode_part(reader.take(size), n) if size else reader.take(n)
    return with_repeats(rest, repeats)


def read_repeats(reader):
    """Each is a gap, a length and a distance."""
    count = reader.number()
    if count == 0:
        return []
    coder = Coder(reader.take(reader.number()))
    gaps, lengths, distances = coder.amounts(count), coder.amounts(count), coder.amounts(count)
    return list(zip(gaps, lengths, distances, strict=True))


def with_repeats(rest, repeats):
    block = bytearray()
    used = 0
    for gap, length, distance in repeats:
        block += rest[used : used + gap]
        used += gap
        require(0 < distance <= len(block), "a repeat starts outside the block")
        # A repeat that overlaps itself has the period `distance`.
        block += (block[-distance:] * (length // distance + 1))[:length]
    return block + rest[used:]
