"""The container, byte by byte. `docs/format.md` specifies it."""

import binascii
import functools
from typing import NamedTuple

import xxhash

from offcoder import varint
from offcoder.errors import DamagedError, LimitError, OffcoderError
from offcoder.models.codec import MAX_BLOCK_SIZE, RUN_BYTES, Settings
from offcoder.models.levels import PRESETS
from offcoder.varint import Read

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
PRESET_SETTINGS = {preset.number: Settings(preset.model, preset.estimator) for preset in PRESETS}
PRESET_NUMBERS = {settings: number for number, settings in PRESET_SETTINGS.items()}


class Frame(NamedTuple):
    """A block without its payload."""

    settings: Settings
    offset: int
    """Of its first original byte, within its archive."""
    length: int
    coded_size: int
    """0 for a block that is stored as it is."""
    check: bytes
    run_start: int | None = None
    """For a piece: the offset of the first piece in its run, on all of which it depends."""
    is_in_open_run: bool = False

    @property
    def payload_size(self) -> int:
        return self.coded_size or self.length

    @property
    def end(self) -> int:
        return self.offset + self.length


class End(NamedTuple):
    total: int


class RunStart(NamedTuple):
    is_open: bool


class RunEnd(NamedTuple):
    pass


Item = Settings | Frame | End | RunStart | RunEnd


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(2)


def block_check(data: bytes, offset: int, size: int = CHECK_BYTES) -> bytes:
    return xxhash.xxh3_64_digest(data, seed=offset)[:size]


@functools.lru_cache(16)
def write_header(settings: Settings) -> bytes:
    if settings in PRESET_NUMBERS:
        method = bytes([PRESET_NUMBERS[settings]])
    elif settings.dictionary:
        method = bytes([WITH_DICTIONARY]) + bytes.fromhex(settings.dictionary)
    else:
        specs = settings.model, settings.estimator, settings.conversion, settings.alphabet
        text = "\0".join(specs).encode("utf-8", "surrogateescape")
        if len(text) > MAX_DESCRIPTION:
            raise LimitError(f"the settings are longer than {MAX_DESCRIPTION:,} bytes")
        kind = DESCRIBED_WITH_USER_CODE if settings.needs_user_code else DESCRIBED
        method = bytes([kind]) + varint.encode(len(text)) + text
    header = MAGIC + bytes([VERSION]) + method
    return header + _crc(header)


def read_header(read: Read, foreign: str = NOT_AN_ARCHIVE) -> Settings:
    if any(read(1)[0] != byte for byte in MAGIC):
        raise DamagedError(foreign)
    (version,) = read(1)
    if version > VERSION:
        raise OffcoderError(f"format version {version} needs a newer offcoder")
    (method,) = read(1)
    header, text = MAGIC + bytes([version, method]), None
    if method in (DESCRIBED, DESCRIBED_WITH_USER_CODE):
        if (size := varint.decode(read)) > MAX_DESCRIPTION:
            raise DamagedError("the header is damaged: it is too long")
        text = read(size)
        header += varint.encode(size) + text
    identity = read(DICTIONARY_ID_BYTES) if method == WITH_DICTIONARY else b""
    header += identity
    if read(2) != _crc(header) or version != VERSION or (text is not None and text.count(0) != 3):
        raise DamagedError("the header is damaged")
    if identity:
        return Settings.with_dictionary(identity.hex())
    if text is None:
        if method not in PRESET_SETTINGS:
            raise OffcoderError(f"method {method} needs a newer offcoder")
        return PRESET_SETTINGS[method]
    model, estimator, conversion, alphabet = text.decode("utf-8", "surrogateescape").split("\0")
    return Settings(model, estimator, conversion, alphabet, method == DESCRIBED_WITH_USER_CODE)


def write_frame(frame: Frame) -> bytes:
    return varint.encode(frame.length) + varint.encode(frame.coded_size) + frame.check


def write_end(total: int) -> bytes:
    return b"\0" + varint.encode(total)


def read_frame(read: Read, settings: Settings, offset: int) -> Frame | End | RunStart:
    length, size = varint.decode(read), varint.decode(read)
    if length == 0:
        return End(size)
    if (length, size) in (tuple(RUN), tuple(OPEN_RUN)):
        return RunStart(size == OPEN_RUN[1])
    if length > MAX_BLOCK_SIZE or size >= length:
        raise DamagedError(f"the block at byte {offset:,} is damaged: its lengths are impossible")
    return Frame(settings, offset, length, size, read(CHECK_BYTES))


def read_piece(read: Read, before: Frame) -> Frame | RunEnd:
    if not (length := varint.decode(read)):
        return RunEnd()
    size = varint.decode(read)
    if before.end + length - (before.run_start or 0) > RUN_BYTES or size >= length:
        raise DamagedError(
            f"the block at byte {before.end:,} is damaged: its lengths are impossible"
        )
    return before._replace(
        offset=before.end, length=length, coded_size=size, check=read(PIECE_CHECK_BYTES)
    )


def before_a_run(settings: Settings, offset: int, is_open: bool = False) -> Frame:
    """An empty piece, which the first of a run follows."""
    return Frame(settings, offset, 0, 0, b"", offset, is_open)


class Parser:
    """Reads one archive an item at a time: its header, each frame, and its end mark.

    The caller reads each payload. An item that is cut short changes nothing, and can be read again.
    """

    def __init__(self, after: Frame | None = None, foreign: str = NOT_AN_ARCHIVE) -> None:
        self.settings = after.settings if after else None
        self.offset = after.end if after else 0
        self.ended, self._foreign = False, foreign
        self.piece = after if after and after.run_start is not None else None
        """Within a run: its latest piece, or an empty one."""

    def next(self, read: Read) -> Item:
        if self.settings is None:
            self.settings = read_header(read, self._foreign)
            return self.settings
        item = (
            read_piece(read, self.piece)
            if self.piece
            else read_frame(read, self.settings, self.offset)
        )
        if isinstance(item, Frame):
            self.offset, self.piece = item.end, self.piece and item
        elif isinstance(item, RunStart):
            self.piece = before_a_run(self.settings, self.offset, item.is_open)
        elif isinstance(item, RunEnd):
            self.piece = None
        elif item.total == self.offset:
            self.ended = True
        else:
            raise DamagedError(
                f"the archive is damaged: it should hold {item.total:,} bytes, not {self.offset:,}"
            )
        return item
