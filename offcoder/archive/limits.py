"""What an archive may ask of its reader: memory, output and work."""

import functools
from math import ceil
from typing import NamedTuple

from offcoder.archive.blocks import payload_of
from offcoder.archive.format import BlockHeader
from offcoder.checks import SHORT_CHECK_BYTES
from offcoder.codecs.base import HEAD_BYTES, RUN_BYTES, Codec, Externals, Method, Work
from offcoder.codecs.resolving import codec_of
from offcoder.errors import (
    EstimatorError,
    LimitError,
    OffcoderError,
    SettingsError,
    UnknownNameError,
)
from offcoder.spec import whole_number
from offcoder.system import resources
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT, check_memory

DEFAULT_WORK_LIMIT = 30
"""Seconds for a whole call, beyond what its blocks earn. The longest set-up takes 10."""
UNPADDED_SECONDS = 3
"""Of those, what a writer lets a file use before it makes slow blocks earn their time."""
# A block earns time by what it gives, above any standard level or default model, and by what it
# took to send, above any sound archive of a slow model. Only the second pays for set-up.
SECONDS_PER_OUTPUT_BYTE = 5e-6
SECONDS_PER_ARCHIVE_BYTE = 0.05
SET_UP_SECONDS_PER_ARCHIVE_BYTE = 0.001
LARGEST = 1 << 62


class Limits(NamedTuple):
    memory: int
    output: int | None
    work: int


def chosen_limits(memory: int | None, output: int | None, work: int | None) -> Limits:
    return Limits(
        DEFAULT_MEMORY_LIMIT
        if memory is None
        else whole_number("the memory limit", memory, 1, LARGEST),
        None if output is None else whole_number("the output limit", output, 0, LARGEST),
        DEFAULT_WORK_LIMIT if work is None else whole_number("the work limit", work, 0, LARGEST),
    )


def check_fits_in_memory(size: int, limits: Limits) -> None:
    """For contents that one call returns."""
    check_memory(size, limits.memory, "unless they are read in pieces, the contents need")
    if (
        size > resources.SURELY_THERE
        and limits.memory == DEFAULT_MEMORY_LIMIT
        and size > _total_memory()
    ):
        raise LimitError(
            "the contents are more than this machine's memory, which is the default memory_limit: "
            "read them in pieces"
        )


_total_memory = functools.cache(resources.total_memory)


def _unpaid_seconds(work: Work, length: int, size: int) -> float:
    return max(work.coding - SECONDS_PER_OUTPUT_BYTE * length - SECONDS_PER_ARCHIVE_BYTE * size, 0)


class Spent(NamedTuple):
    """The work of the blocks so far, beyond what they have earned. Writers count it too."""

    seconds: float = 0.0
    set_up: Method | None = None
    """The method whose set-up is still at hand."""

    def after(self, codec: Codec, block: BlockHeader, head: bytes) -> "Spent":
        if not block.coded_size:
            return self
        head = head[SHORT_CHECK_BYTES:] if block.method.needs_user_code else head
        work = codec.work(block.length, block.coded_size, head)
        seconds = self.seconds + _unpaid_seconds(work, block.length, block.coded_size)
        if not work.set_up or self.set_up == block.method:
            return Spent(seconds, self.set_up)
        seconds += max(work.set_up - SET_UP_SECONDS_PER_ARCHIVE_BYTE * block.coded_size, 0)
        return Spent(seconds, block.method if work.set_up_is_kept else None)


def affordable(codec: Codec, length: int, code: bytes, spent: Spent) -> tuple[bytes, Spent]:
    """The payload to write, so that a reader with the default limit takes the file.

    A code that is too short to earn its time gets zeros after it. If that does not help, as with
    a long set-up, there is no payload, and the block is stored.
    """
    while 0 < len(payload := payload_of(codec, code)) < length:
        header = BlockHeader(codec.method, 0, length, len(payload), b"")
        after = spent.after(codec, header, payload[:HEAD_BYTES])
        if after.seconds <= max(UNPADDED_SECONDS, spent.seconds):
            return payload, after
        work = codec.work(length, len(payload), code[:HEAD_BYTES])
        if not (unpaid := _unpaid_seconds(work, length, len(payload))):
            return (payload, after) if after.seconds <= DEFAULT_WORK_LIMIT else (b"", spent)
        code += bytes(ceil(unpaid / SECONDS_PER_ARCHIVE_BYTE))
    return b"", spent


class Budget:
    """What is left of the limits, as one pass over a file admits its blocks."""

    def __init__(self, limits: Limits, externals: Externals) -> None:
        self._limits, self._externals = limits, externals
        self.output, self.spent = 0, Spent()
        self._codec: Codec | None = None

    def codec(self, method: Method) -> Codec:
        """Refuse a method that this program cannot decode, before any block is read."""
        if not self._codec or self._codec.method != method:
            try:
                self._codec = codec_of(method, self._externals)
            except SettingsError as error:
                raise _cannot_decode(method, error) from None
        return self._codec

    def admit(self, block: BlockHeader, head: bytes) -> Codec:
        """Refuse a block before more than the `head` of its payload is read."""
        codec, limits = self.codec(block.method), self._limits
        check_memory(block.length, limits.memory, "a block needs")
        self.admit_output(block.length)
        if block.run_start == block.offset:
            check_memory(codec.memory(RUN_BYTES // 8), limits.memory, "a run needs")
        self.admit_work(block, head)
        return codec

    def admit_work(self, block: BlockHeader, head: bytes) -> None:
        limits = self._limits
        self.spent = self.spent.after(self.codec(block.method), block, head)
        if self.spent.seconds > limits.work:
            raise LimitError(
                f"the archive asks for at least {self.spent.seconds:,.0f} seconds of work beyond "
                f"what its size accounts for, and --work-limit allows {limits.work:,}"
            )

    def admit_output(self, size: int) -> None:
        self.output += size
        if (limit := self._limits.output) is not None and self.output > limit:
            raise LimitError(
                f"the contents are more than the {limit:,} bytes that --output-limit allows"
            )


def _cannot_decode(method: Method, error: SettingsError) -> OffcoderError:
    if not method.needs_user_code:
        return OffcoderError(f"the archive is damaged or needs a newer offcoder: {error}")
    if isinstance(error, UnknownNameError):
        return EstimatorError(
            f"the archive needs the user's {error.kind} {error.name!r}: "
            "load it with --plugin, or install it"
        )
    return EstimatorError(f"the archive's settings do not suit the user's code: {error}")
