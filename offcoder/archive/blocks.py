"""One block to its payload, and back."""

from collections.abc import Iterator

from offcoder.archive.format import BlockHeader, is_sound
from offcoder.archive.stretches import checks_size, sound_stretches
from offcoder.checks import SHORT_CHECK_BYTES, short_check
from offcoder.codecs.base import Codec, RunCoder
from offcoder.codecs.resolving import Portable
from offcoder.errors import DamagedError, EstimatorError, InputError, OffcoderError, SettingsError


def encode_block(codec: Portable, data: bytes) -> bytes | None:
    return codec().encode(data)


def payload_of(codec: Codec, code: bytes) -> bytes:
    """`code` is what the codec gave."""
    return short_check(code) + code if code and codec.method.needs_user_code else code


def _is_known_intact(block: BlockHeader, payload: bytes) -> bool:
    """A payload that needs the user's code has a check of its own, to tell damage from a change."""
    has_check = block.method.needs_user_code and block.coded_size > 0
    return has_check and payload[:SHORT_CHECK_BYTES] == short_check(payload[SHORT_CHECK_BYTES:])


def _unchecked(
    codec: Codec, block: BlockHeader, payload: bytes, memory_limit: int
) -> Iterator[bytes]:
    """What the payload decodes to, as far as it decodes. A cut one gives the start of its block."""
    if not block.coded_size:
        yield payload
        return
    is_whole, needs_user_code = len(payload) == block.coded_size, block.method.needs_user_code
    if is_whole and needs_user_code and not _is_known_intact(block, payload):
        return
    code = payload[SHORT_CHECK_BYTES * needs_user_code + checks_size(codec, block.length) :]
    try:
        if is_whole:
            yield from codec.decode_gradually(code, block.length, memory_limit)
        else:
            yield codec.decode(code, block.length, memory_limit, is_cut=True)
    except SettingsError as error:
        raise OffcoderError(
            f"the block at byte {block.offset:,} has settings that do not work here: {error}"
        ) from None
    except (DamagedError, InputError):
        return


def unchecked_contents(
    codec: Codec, block: BlockHeader, payload: bytes, memory_limit: int
) -> bytes:
    return b"".join(_unchecked(codec, block, payload, memory_limit))


def decode_block(
    codec: Codec, block: BlockHeader, payload: bytes, memory_limit: int
) -> Iterator[bytes]:
    """The original bytes, a stretch at a time. Each has passed its checksum."""
    given, pieces = 0, _unchecked(codec, block, payload, memory_limit)
    for stretch in sound_stretches(codec, block, payload, pieces):
        given += len(stretch)
        yield stretch
    if given == block.length:
        return
    if _is_known_intact(block, payload):
        raise EstimatorError(
            f"the block at byte {block.offset:,} fails its checksum: the user's estimator or model "
            "has changed, or has drifted past its tolerance"
        )
    raise _fails_its_checksum(block)


def decode_portably(
    codec: Portable, block: BlockHeader, payload: bytes, memory_limit: int
) -> Iterator[bytes]:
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

    def decode(self, codec: Codec, block: BlockHeader, payload: bytes) -> Iterator[bytes]:
        if block.run_start is None:
            yield from decode_block(codec, block, payload, self._memory_limit)
            return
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
        yield data
