"""The container, byte by byte. `docs/format.md` specifies it."""

import binascii
import functools
from typing import NamedTuple

import xxhash

from offcoder import varint
from offcoder.codecs.base import MAX_BLOCK_SIZE, RUN_BYTES, Method
from offcoder.codecs.presets import PRESET_METHODS, with_dictionary
from offcoder.errors import DamagedError, LimitError, OffcoderError, TruncatedError
from offcoder.varint import Cursor

MAGIC = b"\x89OFC"
VERSION = 1
DESCRIBED, DESCRIBED_WITH_USER_CODE = 0, 255
WITH_DICTIONARY = 254
"""Values of the header's method byte. Any other is the number of a preset."""
MAX_DESCRIPTION = 1 << 19
DICTIONARY_ID_BYTES = 8
CHECK_BYTES, PIECE_CHECK_BYTES = 6, 3
RUN, OPEN_RUN, END_OF_RUN = b"\1\1", b"\1\2", b"\0"
"""No block has such lengths. A file may end after any piece of an open run: its writer flushed."""
NOT_AN_ARCHIVE = "not an offcoder archive"
PRESET_NUMBERS = {method: number for number, method in PRESET_METHODS.items()}


class BlockHeader(NamedTuple):
    """Of a block, or of a piece of a run."""

    method: Method
    offset: int
    """Of its first original byte, within its archive."""
    length: int
    coded_size: int
    """0 for a block that is stored as it is."""
    check: bytes
    run_start: int | None = None
    """For a piece: the offset of the first piece in its run, on all of which it depends."""

    @property
    def payload_size(self) -> int:
        return self.coded_size or self.length


class Place(NamedTuple):
    """All that the bytes so far have established. The default is the place before a header."""

    method: Method | None = None
    offset: int = 0
    """The contents of this archive so far."""
    run_start: int | None = None
    """Within a run: the offset at which it started."""
    is_open: bool = False
    """Whether that run is open."""

    @property
    def may_end(self) -> bool:
        return self.method is None or self.is_open


BETWEEN_ARCHIVES = Place()


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(2)


def block_check(data: bytes, offset: int, size: int = CHECK_BYTES) -> bytes:
    return xxhash.xxh3_64_digest(data, seed=offset)[:size]


def is_sound(block: BlockHeader, data: bytes) -> bool:
    check = block_check(data, block.offset, len(block.check))
    return len(data) == block.length and check == block.check


@functools.lru_cache(16)
def write_header(method: Method) -> bytes:
    if method in PRESET_NUMBERS:
        named = bytes([PRESET_NUMBERS[method]])
    elif method.dictionary:
        named = bytes([WITH_DICTIONARY]) + bytes.fromhex(method.dictionary)
    else:
        specs = method.model, method.estimator, method.conversion, method.alphabet
        text = "\0".join(specs).encode("utf-8", "surrogateescape")
        if len(text) > MAX_DESCRIPTION:
            raise LimitError(f"the settings are longer than {MAX_DESCRIPTION:,} bytes")
        kind = DESCRIBED_WITH_USER_CODE if method.needs_user_code else DESCRIBED
        named = bytes([kind]) + varint.encode(len(text)) + text
    header = MAGIC + bytes([VERSION]) + named
    return header + _crc(header)


PRESET_HEADERS = {write_header(method): method for method in PRESET_NUMBERS}
PRESET_HEADER_BYTES = 8


def is_from_a_later_release(start: bytes) -> bool:
    """Whether these are a sound short header, with a version or a method that is unknown."""
    named = start[: PRESET_HEADER_BYTES - 2]
    is_sound = start.startswith(MAGIC) and start == named + _crc(named)
    is_longer = named[-1:] and named[-1] in (DESCRIBED, DESCRIBED_WITH_USER_CODE, WITH_DICTIONARY)
    return is_sound and not is_longer and start not in PRESET_HEADERS


def read_header(cursor: Cursor, foreign: str = NOT_AN_ARCHIVE) -> Method:
    if preset := PRESET_HEADERS.get(cursor.peek(PRESET_HEADER_BYTES)):
        cursor.position += PRESET_HEADER_BYTES
        return preset
    read = cursor.read
    if any(read(1)[0] != byte for byte in MAGIC):
        raise DamagedError(foreign)
    (version,) = read(1)
    if version > VERSION:
        raise OffcoderError(f"format version {version} needs a newer offcoder")
    (number,) = read(1)
    header, text = MAGIC + bytes([version, number]), None
    if number in (DESCRIBED, DESCRIBED_WITH_USER_CODE):
        if (size := varint.decode(read)) > MAX_DESCRIPTION:
            raise DamagedError("the header is damaged: it is too long")
        text = read(size)
        header += varint.encode(size) + text
    identity = read(DICTIONARY_ID_BYTES) if number == WITH_DICTIONARY else b""
    header += identity
    if read(2) != _crc(header) or version != VERSION or (text is not None and text.count(0) != 3):
        raise DamagedError("the header is damaged")
    if identity:
        return with_dictionary(identity.hex())
    if text is None:
        raise OffcoderError(f"method {number} needs a newer offcoder")
    model, estimator, conversion, alphabet = text.decode("utf-8", "surrogateescape").split("\0")
    return Method(model, estimator, conversion, alphabet, number == DESCRIBED_WITH_USER_CODE)


def write_block_header(block: BlockHeader) -> bytes:
    return varint.encode(block.length) + varint.encode(block.coded_size) + block.check


def write_end(total: int) -> bytes:
    return b"\0" + varint.encode(total)


def header_at(data: bytes, position: int) -> bool:
    """Whether a whole, sound header stands there. If it may yet become one, that is an error."""
    if data[position : position + len(MAGIC)] != MAGIC:
        return False
    try:
        return bool(read_header(Cursor(data, position)))
    except TruncatedError:
        raise
    except OffcoderError:
        return False


def read_item(
    cursor: Cursor, place: Place, foreign: str = NOT_AN_ARCHIVE
) -> tuple[BlockHeader | None, Place]:
    """A header, a block's header or a mark, and the place after it. The caller reads a payload."""
    method, offset, run_start, is_open = place
    if method is None:
        return None, Place(read_header(cursor, foreign))
    if is_open and header_at(cursor.data, cursor.position):
        return None, BETWEEN_ARCHIVES
    length = varint.decode(cursor.read)
    if run_start is not None and not length:
        return None, Place(method, offset)
    size = varint.decode(cursor.read)
    if run_start is None:
        if not length:
            return None, _after_the_end(size, offset)
        if (length, size) in (tuple(RUN), tuple(OPEN_RUN)):
            return None, Place(method, offset, offset, size == OPEN_RUN[1])
        longest, check_bytes = MAX_BLOCK_SIZE, CHECK_BYTES
    else:
        longest, check_bytes = run_start + RUN_BYTES - offset, PIECE_CHECK_BYTES
    if not size < length <= longest:
        raise DamagedError(f"the block at byte {offset:,} is damaged: its lengths are impossible")
    block = BlockHeader(method, offset, length, size, cursor.read(check_bytes), run_start)
    return block, Place(method, offset + length, run_start, is_open)


def _after_the_end(total: int, offset: int) -> Place:
    if total != offset:
        raise DamagedError(
            f"the archive is damaged: it should hold {total:,} bytes, not {offset:,}"
        )
    return BETWEEN_ARCHIVES
