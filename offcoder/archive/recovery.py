"""How much of a file is sound, for a writer that wants to go on after it."""

import contextlib
import io
import os
from typing import NamedTuple

from offcoder.archive.blocks import BlockDecoder
from offcoder.archive.decoding import Decoding
from offcoder.archive.format import MAGIC, BlockHeader
from offcoder.archive.framing import State
from offcoder.archive.limits import LARGEST, Budget
from offcoder.archive.walking import Item, Walker
from offcoder.codecs.base import Codec
from offcoder.errors import DamagedError, OffcoderError
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT

LONGEST_TORN = 1 << 30


class SoundPart(NamedTuple):
    state: State = State()
    has_contents: bool = False
    dictionary: str = ""
    """The one that its archives need."""
    torn: bytes = b""
    """All that follows it."""


def sound_part(file: io.FileIO, codec: Codec) -> SoundPart:
    """A crash spoils only the end of a file. Any other damage is refused, and nothing is moved."""
    folder, dictionary, _ = codec.externals
    decoding = Decoding(work_limit=LARGEST, model_path=folder, dictionary=dictionary)
    budget, starts, needed, has_contents = decoding.budget(), list[Item](), "", False

    def count_work(block: BlockHeader, head: bytes) -> None:
        if block.run_start is None:
            with contextlib.suppress(OffcoderError):  # its dictionary or code is not at hand
                budget.admit(block, head)

    file.seek(0)
    walker, stop, fault = Walker(file), 0, ""
    try:
        for item in walker.survey(count_work):
            if item.after.method is None:
                starts, stop = [], item.stop
                has_contents |= item.before.offset > 0
            elif item.before.run_start is None:  # a header, a block, or the start of a run
                starts.append(item)
                needed = item.after.method.dictionary or needed
    except DamagedError as error:
        fault = str(error)
    state = State(size=stop if fault else walker.position)
    for start in reversed(starts):
        if checked := _checked(file, start, budget):
            state = checked
            break
    if torn := _tail(file, state.size):
        _check_is_only_torn(torn, state, decoding, fault or "its last checksum fails", file.name)
    has_contents |= state.place.offset > 0
    return SoundPart(state._replace(spent=budget.spent), has_contents, needed, torn)


def _checked(file: io.FileIO, start: Item, budget: Budget) -> State | None:
    """As far as the block or the run at `start` passes its checksums, if at all."""
    file.seek(start.start)
    state, run = None, BlockDecoder(DEFAULT_MEMORY_LIMIT)
    with contextlib.suppress(DamagedError):
        for item in iter(Walker(file, start.before).walk().__next__, None):
            if item.block:
                _check(item.block, bytes(item.payload), budget, run)
            state = State(0, start.start + item.stop, item.after, start.start)
            if item.after.run_start is None:
                break
    return state


def _check(block: BlockHeader, payload: bytes, budget: Budget, run: BlockDecoder) -> None:
    codec = None
    with contextlib.suppress(OffcoderError):
        codec = budget.codec(block.method)
    if codec is None or (codec.is_slow and not payload.endswith(b"\0")):
        if payload.endswith(b"\0"):  # all that can be seen without decoding
            raise DamagedError("the block ends in zeros")
    else:
        for _ in run.decode(codec, block, payload):
            pass


def _tail(file: io.FileIO, start: int) -> bytes:
    size = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    return file.read(min(max(size, 0), LONGEST_TORN + 1))


def _check_is_only_torn(
    torn: bytes, state: State, decoding: Decoding, fault: str, name: str | bytes
) -> None:
    from offcoder.archive.searching import Search

    if not state.size and not MAGIC.startswith(torn.rstrip(b"\0")[: len(MAGIC)]):
        raise DamagedError(
            f"{os.fsdecode(name)} is not an offcoder archive, so nothing can be appended to it; "
            "if it was one, `offcoder decompress --salvage` recovers what it holds"
        )
    if len(torn) > LONGEST_TORN or Search(torn, decoding).finds_more(state.place):
        raise DamagedError(
            f"nothing appended to {os.fsdecode(name)} could be read ({fault}); "
            "`offcoder decompress --salvage` recovers what it holds"
        )
