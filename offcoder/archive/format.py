"""The container, byte by byte. `docs/format.md` specifies it."""

import binascii
from dataclasses import dataclass

import xxhash

from offcoder import varint
from offcoder.errors import DamagedError, LimitError, OffcoderError
from offcoder.varint import Read

MAGIC = b"\x89OFC"
VERSION = 1
DESCRIBED, DESCRIBED_WITH_USER_CODE = 0, 255
"""Values of the header's method byte. Any other is the number of a mixing recipe."""
MAX_DESCRIPTION = 1 << 19
DEFAULT_BLOCK_SIZE = 16 << 20
MAX_BLOCK_SIZE = 256 << 20
CHECK_BYTES = 6
NOT_AN_ARCHIVE = "not an offcoder archive"
RECIPE = "mixing:recipe="


@dataclass(frozen=True)
class Settings:
    """All that a decoder needs to know."""

    model: str
    estimator: str = "kt"
    conversion: str = "n1"
    alphabet: str = "bytes"
    needs_user_code: bool = False


@dataclass(frozen=True)
class Frame:
    """A block without its payload."""

    settings: Settings
    offset: int
    """Of its first original byte, within its archive."""
    length: int
    coded_size: int
    """0 for a block that is stored as it is."""
    check: bytes

    @property
    def payload_size(self) -> int:
        return self.coded_size or self.length


def _crc(data: bytes) -> bytes:
    return binascii.crc_hqx(data, 0xFFFF).to_bytes(2)


def block_check(data: bytes, offset: int) -> bytes:
    return xxhash.xxh3_64_digest(data, seed=offset)[:CHECK_BYTES]


def write_header(settings: Settings) -> bytes:
    if settings == Settings(settings.model) and settings.model.startswith(RECIPE):
        method = bytes([int(settings.model.removeprefix(RECIPE))])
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
    if read(2) != _crc(header) or version != VERSION or (text is not None and text.count(0) != 3):
        raise DamagedError("the header is damaged")
    if text is None:
        return Settings(f"{RECIPE}{method}")
    model, estimator, conversion, alphabet = text.decode("utf-8", "surrogateescape").split("\0")
    return Settings(model, estimator, conversion, alphabet, method == DESCRIBED_WITH_USER_CODE)


def write_frame(frame: Frame) -> bytes:
    return varint.encode(frame.length) + varint.encode(frame.coded_size) + frame.check


def write_end(total: int) -> bytes:
    return b"\0" + varint.encode(total)


def write_stored(data: bytes) -> bytes:
    """A whole archive of `data` as it is, which takes no kernel to make."""
    settings = Settings(f"{RECIPE}1")
    parts = [write_header(settings)]
    for offset in range(0, len(data), DEFAULT_BLOCK_SIZE):
        block = data[offset : offset + DEFAULT_BLOCK_SIZE]
        parts += (
            write_frame(Frame(settings, offset, len(block), 0, block_check(block, offset))),
            block,
        )
    return b"".join([*parts, write_end(len(data))])


def read_frame(read: Read, settings: Settings, offset: int) -> Frame | None:
    """The next block's frame, or None after the end mark."""
    length, size = varint.decode(read), varint.decode(read)
    if length == 0:
        if size != offset:
            raise DamagedError(
                f"the archive is damaged: it should hold {size:,} bytes, not {offset:,}"
            )
        return None
    if length > MAX_BLOCK_SIZE or size >= length:
        raise DamagedError(f"the block at byte {offset:,} is damaged: its lengths are impossible")
    return Frame(settings, offset, length, size, read(CHECK_BYTES))
