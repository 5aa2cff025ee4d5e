"""One block to its payload and back. Blocks share nothing, so any worker can take any of them."""

import numpy as np

from offcoder import varint
from offcoder.archive import format as container
from offcoder.archive.alphabets import find_alphabet
from offcoder.archive.format import Frame, Settings
from offcoder.archive.probe import looks_random
from offcoder.coder.coding import CHECK_BYTES, short_check
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import Source, drive, symbol_type
from offcoder.coder.stream import Stream
from offcoder.errors import (
    DamagedError,
    EstimatorError,
    InputError,
    LimitError,
    OffcoderError,
    SettingsError,
)
from offcoder.estimators import plugins
from offcoder.estimators.registry import ESTIMATORS
from offcoder.models.base import DEFAULT_MEMORY_LIMIT
from offcoder.models.mixing.model import Mixing
from offcoder.models.registry import find_model
from offcoder.spec import Spec


def memory_needed(settings: Settings, length: int) -> int:
    """The most that coding a block of `length` bytes is expected to take."""
    alphabet = find_alphabet(settings.alphabet)
    symbols = 8 * length if alphabet.name == "bits" else length
    return find_model(settings.model).memory(symbols) + alphabet.bytes_of_memory * length


def encode_block(settings: Settings, data: bytes, offset: int) -> tuple[bytes, bytes]:
    """The frame and the payload."""
    model, payload = find_model(settings.model), data
    if not (isinstance(model, Mixing) and looks_random(data)):
        symbols, d, side = find_alphabet(settings.alphabet).split(data)
        conversion, stream = (
            model.convert(settings.estimator, settings.conversion, d),
            Stream(ENCODE),
        )
        drive(model.start(conversion, d, stream, symbols, DEFAULT_MEMORY_LIMIT), stream, symbols)
        coded = side + stream.bits().tobytes() or b"\0"
        if settings.needs_user_code:
            coded = short_check(coded) + coded
        payload = min(data, coded, key=len)
    size = 0 if payload is data else len(payload)
    frame = Frame(settings, offset, len(data), size, container.block_check(data, offset))
    return container.write_frame(frame), payload


def check_decodable(settings: Settings) -> None:
    """Refuse settings that this program cannot decode, before any block is read."""
    try:
        find_model(settings.model), find_alphabet(settings.alphabet)
        name = Spec.parse(settings.estimator).name
    except SettingsError as error:
        raise OffcoderError(f"the archive is damaged or needs a newer offcoder: {error}") from None
    if settings.needs_user_code and name not in ESTIMATORS:
        raise EstimatorError(
            f"the archive needs the user's estimator {name!r}: load it with --plugin, or install it"
        )


def decode_block(frame: Frame, payload: bytes, memory_limit: int) -> bytes:
    """The original bytes, which have passed their checksum."""
    plugins.load_installed()  # as `Decoding` has, but this may be another process
    where, intact, data = f"the block at byte {frame.offset:,}", False, None
    try:
        if frame.coded_size and frame.settings.needs_user_code:
            check, payload = (payload[: (n := CHECK_BYTES)], payload[n:])
            intact = check == short_check(payload)
            if not intact:
                raise DamagedError
        data = _decode_payload(frame, payload, memory_limit) if frame.coded_size else payload
    except SettingsError as error:
        raise OffcoderError(f"{where} has settings that do not work here: {error}") from None
    except (DamagedError, InputError):
        pass
    if data is not None and container.block_check(data, frame.offset) == frame.check:
        return data
    if intact:
        raise EstimatorError(
            f"{where} fails its checksum: the estimator {frame.settings.estimator!r} has changed "
            "since the archive was made, or computes differently on this machine"
        )
    raise DamagedError(f"{where} is damaged or out of place: its checksum fails")


def _decode_payload(frame: Frame, payload: bytes, memory_limit: int) -> bytes:
    settings, cursor = frame.settings, varint.Cursor(payload)
    model, alphabet = find_model(settings.model), find_alphabet(settings.alphabet)
    left = _spend(memory_limit, alphabet.bytes_of_memory * frame.length, memory_limit)
    count, d, join = alphabet.read_side(cursor.read, frame.length)
    left = _spend(left, 0 if model.grows else model.memory(count), memory_limit)
    model.check_alphabet(d)
    stream = Stream(DECODE, payload[cursor.position :])
    symbols: np.ndarray = np.zeros(count, symbol_type(d))
    source: Source
    if isinstance(model, Mixing):
        source = model.seeded(None, d, stream, symbols)
    else:
        conversion = model.convert(settings.estimator, settings.conversion, d)
        left = _spend(left, conversion.set_up_bytes, memory_limit)
        source = model.start(conversion, d, stream, symbols, left)
    drive(source, stream, symbols)
    del source
    return join(symbols)


def _spend(left: int, wanted: int, limit: int) -> int:
    if wanted > left:
        needed = -(-(limit - left + wanted) >> 20)
        raise LimitError(f"decoding needs at least {needed:,} MiB, more than --memory-limit allows")
    return left - wanted
