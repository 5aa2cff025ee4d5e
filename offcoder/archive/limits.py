"""What an archive may ask of its reader: memory, output and work."""

import functools
from typing import NamedTuple

from offcoder.archive.format import Frame
from offcoder.errors import (
    DamagedError,
    EstimatorError,
    LimitError,
    OffcoderError,
    SettingsError,
    UnknownNameError,
)
from offcoder.models.codec import (
    DEFAULT_MEMORY_LIMIT,
    RUN_BYTES,
    BlockCodec,
    Settings,
    Supplies,
    check_memory,
)
from offcoder.models.registry import find_codec
from offcoder.spec import whole_number
from offcoder.system import resources

DEFAULT_WORK_LIMIT = 30
"""Seconds for a whole call, beyond what its blocks earn. The longest set-up takes 10."""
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
    if size > limits.memory:
        raise LimitError(
            f"the contents are more than memory_limit ({limits.memory:,} bytes) allows at once: "
            "read them in pieces, or raise it"
        )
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


class Budget:
    """What is left of the limits, as one pass over a file admits its blocks."""

    def __init__(self, limits: Limits, supplies: Supplies) -> None:
        self._limits, self._supplies, self._seconds = limits, supplies, 0.0
        self.output = 0
        self._codec: BlockCodec | None = None
        self._set_up: Settings | None = None

    def codec(self, settings: Settings) -> BlockCodec:
        """Refuse settings that this program cannot decode, before any block is read."""
        if not self._codec or self._codec.settings != settings:
            try:
                self._codec = find_codec(settings, self._supplies)
            except SettingsError as error:
                if settings.needs_user_code and isinstance(error, UnknownNameError):
                    raise EstimatorError(
                        f"the archive needs the user's {error.kind} {error.name!r}: "
                        "load it with --plugin, or install it"
                    ) from None
                if settings.needs_user_code:
                    raise EstimatorError(
                        f"the archive's settings do not suit the user's code: {error}"
                    ) from None
                raise OffcoderError(
                    f"the archive is damaged or needs a newer offcoder: {error}"
                ) from None
        return self._codec

    def admit(self, frame: Frame) -> BlockCodec:
        """Refuse a block before anything is read or allocated for it."""
        codec, limits = self.codec(frame.settings), self._limits
        if frame.length > limits.memory:
            raise LimitError(
                f"a block of {frame.length:,} bytes is more than --memory-limit allows"
            )
        self.output += frame.length
        if limits.output is not None and self.output > limits.output:
            raise LimitError(
                f"the contents are more than the {limits.output:,} bytes that --output-limit allows"
            )
        if frame.run_start == frame.offset:
            self._admit_run(codec, frame)
        if frame.coded_size:
            self._charge(codec, frame)
        return codec

    def _admit_run(self, codec: BlockCodec, frame: Frame) -> None:
        if not codec.carries_on:
            raise DamagedError(
                f"the block at byte {frame.offset:,} is damaged: its model has no runs"
            )
        check_memory(codec.memory(RUN_BYTES // 8), self._limits.memory)

    def _charge(self, codec: BlockCodec, frame: Frame) -> None:
        work = codec.work(frame.length, frame.coded_size)
        earned = (
            SECONDS_PER_OUTPUT_BYTE * frame.length + SECONDS_PER_ARCHIVE_BYTE * frame.coded_size
        )
        self._seconds += max(work.coding - earned, 0)
        if work.set_up and self._set_up != frame.settings:
            self._seconds += max(
                work.set_up - SET_UP_SECONDS_PER_ARCHIVE_BYTE * frame.coded_size, 0
            )
            self._set_up = frame.settings if work.set_up_is_kept else None
        if self._seconds > self._limits.work:
            raise LimitError(
                f"the archive asks for at least {self._seconds:,.0f} seconds of work beyond what "
                f"its size accounts for, and --work-limit allows {self._limits.work:,}"
            )
