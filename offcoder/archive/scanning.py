"""Finding, in damaged bytes, where a header, a block, a run or an end mark may stand.

Each position is judged by the few items that would follow it, so a scan takes linear time.
"""

import numpy as np

from offcoder.archive.format import CHECK_BYTES, MAGIC, PIECE_CHECK_BYTES
from offcoder.codecs.base import MAX_BLOCK_SIZE, RUN_BYTES
from offcoder.kernels.jit import inline, int64, kernel

MAGIC_WORD, MAGIC_BYTES = int.from_bytes(MAGIC), len(MAGIC)
LONGEST_NUMBER = 8
ENOUGH_PADDING = 1 << 14
# Evidence, in bits: how unlikely each thing is in random bytes, and how much of it is enough.
FOR_A_MARKER, FOR_A_PIECE, FOR_A_BYTE_OF_LENGTH = 12, 1, 7
ENOUGH, ENOUGH_BEFORE_A_CUT = 28, 14
MOST_ITEMS = 48


@inline
def _number(data: np.ndarray, position: int) -> tuple[int, int]:
    """With the position after it. That is past the end if it is cut short or too long."""
    number = 0
    for i in range(min(LONGEST_NUMBER, len(data) - position)):
        number |= int64(data[position + i] & 127) << (7 * i)
        if data[position + i] < 128:
            return number, position + i + 1
    return 0, len(data) + 1


@inline
def _has_magic(data: np.ndarray, position: int) -> bool:
    word = 0
    for i in range(min(MAGIC_BYTES, len(data) - position)):
        word = (word << 8) | data[position + i]
    return word == MAGIC_WORD


@inline
def _is_boundary(data: np.ndarray, position: int) -> bool:
    """Whether an archive could have ended here."""
    for stop in range(position, min(position + ENOUGH_PADDING, len(data))):
        if data[stop]:
            return _has_magic(data, stop)
    return position <= len(data)


@inline
def _leads_on(data: np.ndarray, position: int) -> bool:
    """Whether the items from here on look as a writer leaves them.

    Blocks in a row have one length, but for the last, which may be shorter.
    """
    evidence = contents = previous = 0
    is_in_run = False
    for _ in range(MOST_ITEMS):
        if evidence >= ENOUGH or position == len(data):
            return True
        if position > len(data):
            return evidence >= ENOUGH_BEFORE_A_CUT
        if is_in_run and _has_magic(data, position):
            return True
        length, after_length = _number(data, position)
        if is_in_run and not length:
            is_in_run, position = False, after_length
            continue
        size, payload = _number(data, after_length)
        if not length:
            return size >= max(contents, 1) and _is_boundary(data, payload)
        if not is_in_run and length == 1 and 1 <= size <= 2:
            is_in_run, previous, position = True, 0, payload
            evidence += FOR_A_MARKER
            continue
        if size >= length or length > (RUN_BYTES if is_in_run else MAX_BLOCK_SIZE):
            return False
        if is_in_run:
            evidence += FOR_A_PIECE
        elif length == previous:
            evidence += FOR_A_BYTE_OF_LENGTH * (after_length - position)
        elif previous and length > previous:
            return False
        else:
            previous = -1 if previous else length
        contents += length
        position = payload + (PIECE_CHECK_BYTES if is_in_run else CHECK_BYTES)
        position += size if size else length
    return False


@kernel
def next_candidate(data: np.ndarray, start: int, stop: int) -> int:
    """The first position from `start` on that is worth a closer look, or else `stop`."""
    for position in range(start, stop):
        if _has_magic(data, position) or _leads_on(data, position):
            return position
    return stop
