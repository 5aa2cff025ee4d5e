"""A block's payload: "The standard methods" and "Parts" in docs/format.md."""

from dataclasses import dataclass

from plain import logs, mixing, sorting
from plain.coder import Coder
from plain.reader import Reader, require


@dataclass(frozen=True)
class Method:
    """The keys of its model. Only `sorting` has a `form`."""

    recipe: int = 1
    form: int = 0
    fields: int = 0
    far: bool = False
    checks: bool = False

    def decode_block(self, code, length):
        if self.form and length >= 2048:
            return decode_parts(code, length, 2**22, self.decode_sorting)
        if self.far and length > 2**24:
            return decode_parts(code, length, 2**24, self.decode_mixing)
        return self.decode_mixing(code, length)

    def decode_sorting(self, code, n):
        return sorting.decode(code, n, thorough=self.form == 2)

    def decode_mixing(self, code, n):
        if self.fields:
            return logs.decode(Coder(code), n, self.recipe, self.fields)
        return mixing.decode(Coder(code), n, self.recipe)

    def stretch_ends(self, length):
        """Those of a coded block that have a check in its payload."""
        if self.checks and length > 2**18:
            return [2**16, 2**18, *range(2**20, length, 2**20)]
        return []


METHODS = {
    1: Method(recipe=1),
    2: Method(recipe=2),
    3: Method(recipe=3),
    4: Method(recipe=4),
    6: Method(form=1),
    7: Method(form=2),
    8: Method(recipe=7),
    9: Method(recipe=4, far=True),
    10: Method(recipe=6, far=True),
    11: Method(form=1, checks=True),
    12: Method(form=2, checks=True),
    13: Method(recipe=7, fields=1, checks=True),
    14: Method(recipe=8, fields=2, checks=True),
    15: Method(recipe=9, fields=3, checks=True),
    16: Method(recipe=2, fields=4, checks=True),
    17: Method(recipe=3, fields=5, checks=True),
    18: Method(recipe=4, fields=6, far=True, checks=True),
    19: Method(recipe=6, fields=6, far=True, checks=True),
}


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
