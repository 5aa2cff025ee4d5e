"""Checks inside a block, so that its contents can be handed out a stretch at a time.

They stand before the code. Each covers all of the block up to the end of its stretch.
"""

from collections.abc import Iterable, Iterator

import xxhash

from offcoder.archive.format import BlockHeader, is_sound
from offcoder.buffers import Buffer
from offcoder.codecs.base import SHORT_BYTES, Codec

FIRST_ENDS, LONGEST_STRETCH = (1 << 16, 1 << 18), 1 << 20
STRETCH_CHECK_BYTES = 4


def _ends(codec: Codec, length: int) -> list[int]:
    """Of all stretches but the last."""
    if not codec.has_stretches or length <= SHORT_BYTES:
        return []
    return [*FIRST_ENDS, *range(LONGEST_STRETCH, length, LONGEST_STRETCH)]


def checks_size(codec: Codec, length: int) -> int:
    return STRETCH_CHECK_BYTES * len(_ends(codec, length))


def checks_of(codec: Codec, contents: Buffer, offset: int) -> bytes:
    digest, start, checks = xxhash.xxh3_64(seed=offset), 0, []
    for end in _ends(codec, len(contents)):
        digest.update(memoryview(contents)[start:end])
        checks.append(digest.digest()[:STRETCH_CHECK_BYTES])
        start = end
    return b"".join(checks)


def sound_stretches(
    codec: Codec, block: BlockHeader, payload: bytes, pieces: Iterable[bytes]
) -> Iterator[bytes]:
    """The stretches that `pieces` make up, for as long as they pass their checks."""
    ends = _ends(codec, block.length) if block.coded_size else []
    if not ends:  # a lone piece is not copied, and a short one needs no running digest
        if is_sound(block, contents := b"".join(pieces)):
            yield contents
        return
    digest, start, held = xxhash.xxh3_64(seed=block.offset), 0, list[Buffer]()
    pieces, left = iter(pieces), memoryview(b"")
    for number, end in enumerate([*ends, block.length]):
        while start < end:
            if not left and (piece := next(pieces, None)) is None:
                return
            left = left or memoryview(piece or b"")
            held.append(taken := left[: end - start])
            start, left = start + len(taken), left[len(taken) :]
        digest.update(stretch := b"".join(held))
        held.clear()
        check = payload[STRETCH_CHECK_BYTES * number : STRETCH_CHECK_BYTES * (number + 1)]
        if end == block.length:
            check = b"" if left or any(pieces) else block.check
        if not check or not digest.digest().startswith(check):
            return
        yield stretch
