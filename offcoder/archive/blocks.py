"""One block to its frame and payload, and back."""

from offcoder.archive import format as container
from offcoder.archive.format import Frame
from offcoder.checks import SHORT_CHECK_BYTES, short_check
from offcoder.errors import DamagedError, EstimatorError, InputError, OffcoderError, SettingsError
from offcoder.models.codec import BlockCodec, Run, Settings


def _framed(
    settings: Settings,
    data: bytes,
    offset: int,
    payload: bytes | None,
    check_bytes: int = container.CHECK_BYTES,
) -> bytes:
    """The data is stored as it is, unless the payload is smaller."""
    payload = payload if payload and len(payload) < len(data) else b""
    check = container.block_check(data, offset, check_bytes)
    frame = Frame(settings, offset, len(data), len(payload), check)
    return container.write_frame(frame) + (payload or data)


def store_block(settings: Settings, data: bytes, offset: int) -> bytes:
    """The data as it is, which takes no time and no kernel."""
    return _framed(settings, data, offset, None)


def encode_block(codec: BlockCodec, data: bytes, offset: int) -> bytes:
    payload = codec.encode(data)
    if payload and codec.settings.needs_user_code:
        payload = short_check(payload) + payload
    return _framed(codec.settings, data, offset, payload)


def encode_piece(run: Run, settings: Settings, data: bytes, offset: int) -> bytes:
    return _framed(settings, data, offset, run.encode(data), container.PIECE_CHECK_BYTES)


def _code_of(frame: Frame, payload: bytes) -> bytes:
    return payload[SHORT_CHECK_BYTES:] if frame.settings.needs_user_code else payload


def _is_known_intact(frame: Frame, payload: bytes) -> bool:
    """A payload that needs the user's code has a check of its own, to tell damage from a change."""
    has_check = frame.settings.needs_user_code and frame.coded_size > 0
    return has_check and payload[:SHORT_CHECK_BYTES] == short_check(_code_of(frame, payload))


def unchecked_contents(
    codec: BlockCodec, frame: Frame, payload: bytes, memory_limit: int
) -> bytes | None:
    """What the payload decodes to, if it decodes at all. A cut one gives the start of its block."""
    if not frame.coded_size:
        return payload
    is_whole = len(payload) == frame.coded_size
    if is_whole and frame.settings.needs_user_code and not _is_known_intact(frame, payload):
        return None
    try:
        return codec.decode(_code_of(frame, payload), frame.length, memory_limit, not is_whole)
    except SettingsError as error:
        raise OffcoderError(
            f"the block at byte {frame.offset:,} has settings that do not work here: {error}"
        ) from None
    except (DamagedError, InputError):
        return None


def is_sound(frame: Frame, data: bytes | None) -> bool:
    has_length = data is not None and len(data) == frame.length
    return (
        has_length
        and container.block_check(data or b"", frame.offset, len(frame.check)) == frame.check
    )


def decode_block(codec: BlockCodec, frame: Frame, payload: bytes, memory_limit: int) -> bytes:
    """The original bytes, which have passed their checksum."""
    data = unchecked_contents(codec, frame, payload, memory_limit)
    if data and is_sound(frame, data):
        return data
    where = f"the block at byte {frame.offset:,}"
    if _is_known_intact(frame, payload):
        raise EstimatorError(
            f"{where} fails its checksum: the user's estimator or model has changed, "
            "or has drifted past its tolerance"
        )
    raise _fails_its_checksum(frame)


def _fails_its_checksum(frame: Frame) -> DamagedError:
    return DamagedError(
        f"the block at byte {frame.offset:,} is damaged or out of place: its checksum fails"
    )


class Pieces:
    """Decodes the pieces of runs, which must come in order."""

    _run: Run

    def decode(self, codec: BlockCodec, frame: Frame, payload: bytes) -> bytes:
        if frame.run_start == frame.offset:
            self._run = codec.start_run()
        if not frame.coded_size:
            self._run.learn(payload)
        try:
            data = self._run.decode(payload, frame.length) if frame.coded_size else payload
        except DamagedError:
            raise _fails_its_checksum(frame) from None
        if not is_sound(frame, data):
            raise _fails_its_checksum(frame)
        return data
