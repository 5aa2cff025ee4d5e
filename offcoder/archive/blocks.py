"""One block to its payload, and back."""

from offcoder.archive import format as container
from offcoder.archive.format import BlockHeader
from offcoder.checks import SHORT_CHECK_BYTES, short_check
from offcoder.codecs.base import Codec, RunCoder
from offcoder.codecs.resolving import Portable
from offcoder.errors import DamagedError, EstimatorError, InputError, OffcoderError, SettingsError


def encode_block(codec: Portable, data: bytes) -> bytes | None:
    return codec().encode(data)


def payload_of(codec: Codec, code: bytes) -> bytes:
    """`code` is what the codec gave."""
    return short_check(code) + code if code and codec.method.needs_user_code else code


def _code_of(block: BlockHeader, payload: bytes) -> bytes:
    return payload[SHORT_CHECK_BYTES:] if block.method.needs_user_code else payload


def _is_known_intact(block: BlockHeader, payload: bytes) -> bool:
    """A payload that needs the user's code has a check of its own, to tell damage from a change."""
    has_check = block.method.needs_user_code and block.coded_size > 0
    return has_check and payload[:SHORT_CHECK_BYTES] == short_check(_code_of(block, payload))


def unchecked_contents(
    codec: Codec, block: BlockHeader, payload: bytes, memory_limit: int
) -> bytes | None:
    """What the payload decodes to, if it decodes at all. A cut one gives the start of its block."""
    if not block.coded_size:
        return payload
    is_whole = len(payload) == block.coded_size
    if is_whole and block.method.needs_user_code and not _is_known_intact(block, payload):
        return None
    try:
        return codec.decode(_code_of(block, payload), block.length, memory_limit, not is_whole)
    except SettingsError as error:
        raise OffcoderError(
            f"the block at byte {block.offset:,} has settings that do not work here: {error}"
        ) from None
    except (DamagedError, InputError):
        return None


def is_sound(block: BlockHeader, data: bytes | None) -> bool:
    has_length = data is not None and len(data) == block.length
    return (
        has_length
        and container.block_check(data or b"", block.offset, len(block.check)) == block.check
    )


def decode_block(codec: Codec, block: BlockHeader, payload: bytes, memory_limit: int) -> bytes:
    """The original bytes, which have passed their checksum."""
    data = unchecked_contents(codec, block, payload, memory_limit)
    if data and is_sound(block, data):
        return data
    where = f"the block at byte {block.offset:,}"
    if _is_known_intact(block, payload):
        raise EstimatorError(
            f"{where} fails its checksum: the user's estimator or model has changed, "
            "or has drifted past its tolerance"
        )
    raise _fails_its_checksum(block)


def decode_portably(
    codec: Portable, block: BlockHeader, payload: bytes, memory_limit: int
) -> bytes:
    return decode_block(codec(), block, payload, memory_limit)


def _fails_its_checksum(block: BlockHeader) -> DamagedError:
    return DamagedError(
        f"the block at byte {block.offset:,} is damaged or out of place: its checksum fails"
    )


class BlockDecoder:
    """Decodes blocks, and the pieces of runs, which must come in order."""

    _run: RunCoder

    def __init__(self, memory_limit: int) -> None:
        self._memory_limit = memory_limit

    def decode(self, codec: Codec, block: BlockHeader, payload: bytes) -> bytes:
        if block.run_start is None:
            return decode_block(codec, block, payload, self._memory_limit)
        if block.run_start == block.offset:
            self._run = codec.start_run()
        if not block.coded_size:
            self._run.learn(payload)
        try:
            data = self._run.decode(payload, block.length) if block.coded_size else payload
        except DamagedError:
            raise _fails_its_checksum(block) from None
        if not is_sound(block, data):
            raise _fails_its_checksum(block)
        return data
