"""Where sound data goes on after damage.

A block may hold other archives as they are, as in a tar of them. Their headers and checksums are
sound too. So a header after damage starts the next archive only if the damaged one does not resume
behind it.
"""

import contextlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from offcoder import varint
from offcoder.archive import format as container
from offcoder.archive.blocks import unchecked_contents
from offcoder.archive.decoding import Decoding
from offcoder.archive.format import BETWEEN_ARCHIVES, BlockHeader, Place, is_sound
from offcoder.archive.scanning import next_candidate
from offcoder.archive.walking import READ_AHEAD, Item
from offcoder.buffers import Buffer
from offcoder.codecs.base import HEAD_BYTES, MAX_BLOCK_SIZE, Method
from offcoder.codecs.presets import DEFAULT_LEVEL, PRESET_METHODS, method_at, with_dictionary
from offcoder.errors import DamagedError, OffcoderError

MOST_LOST_BLOCKS = 64
FIRST_PIECES = 16
"""A run's first pieces may be stored, and then do not tell its method."""
FREE_TRIES, LEAST_LEAP = 100, 4096
"""After so many false candidates, the scan leaps over each further one, and so stays linear."""
SCANNED_AT_ONCE = 1 << 22


class Resumption(NamedTuple):
    position: int
    place: Place
    """Between archives, if nothing more of the damaged one was found."""
    offset: int | None = None
    """How far the damaged archive's contents reach before `position`, if that is known."""


class Search:
    def __init__(self, data: Buffer, decoding: Decoding) -> None:
        """`data` is bytes or a memory map."""
        self.data, self._decoding = data, decoding
        self._to_the_end: dict[int, int | None] = {}
        """For each item that was walked over: its offset, as counted back from an end mark."""
        self._is_exhausted = False
        """Whether a scan has found that nothing resumes anywhere."""
        self._guesses: list[Method] = []

    def items(self, position: int, place: Place) -> Iterator[Item]:
        """Up to the end of the archive or a fault. The last one's payload may be cut short."""
        cursor = varint.Cursor(self.data, position)
        with contextlib.suppress(OffcoderError):
            while position < len(self.data):
                block, after = container.read_item(cursor, place)
                cursor.position += block.payload_size if block else 0
                yield Item(position, cursor.position, place, after, block, b"")
                position, place = cursor.position, after
                if place.method is None:
                    return

    def payload(self, item: Item) -> bytes:
        return (
            bytes(self.data[item.stop - item.block.payload_size : item.stop]) if item.block else b""
        )

    def after_padding(self, position: int) -> int:
        while (ahead := self.data[position : position + READ_AHEAD]).startswith(b"\0"):
            position += len(ahead) - len(ahead.lstrip(b"\0"))
        return position

    def start_archive(self, has_header: bool) -> None:
        """Without a header, any standard method may be the archive's."""
        self._guesses = [] if has_header else self._standard_methods()

    def _standard_methods(self) -> list[Method]:
        usual, dictionary = method_at(DEFAULT_LEVEL), self._decoding.externals.dictionary
        first = [with_dictionary(dictionary.id), usual] if dictionary else [usual]
        methods = dict.fromkeys([*first, *reversed(PRESET_METHODS.values())])
        return [method for method in methods if not self._decoding.budget().codec(method).is_slow]

    def finds_more(self, place: Place) -> bool:
        """Whether anything sound follows damage at the very start of the data."""
        self.start_archive(has_header=place.method is not None)
        return self.after_padding(self.resume(0, place).position) < len(self.data)

    def resume(self, damaged: int, place: Place) -> Resumption:
        """`place` is the one before the damaged item."""
        place = place if place.method else Place(self._guesses[0])
        first = next(self.items(damaged, place), None)
        return self._by_the_lengths(damaged, place) or self._by_scanning(damaged, place, first)

    def _by_the_lengths(self, damaged: int, place: Place) -> Resumption | None:
        """Where only payloads are damaged, the lengths still lead on."""
        for item in self.items(damaged, place):
            if item.stop > len(self.data):
                break
            if item.after.method is None or (item.after.is_open and item.stop == len(self.data)):
                offset = max(item.before.offset, item.after.offset)
                is_sure = offset > place.offset and not self._guesses  # zeros pass for an empty end
                return Resumption(item.stop, BETWEEN_ARCHIVES, offset) if is_sure else None
            is_new = item.start > damaged or self._guesses
            is_start = is_new and item.before.run_start is None
            if is_start and (found := self._located(item.start, place, item.before.offset)):
                return found
        return None

    def _by_scanning(self, damaged: int, place: Place, first: Item | None) -> Resumption:
        is_stored = first and first.block and not first.block.coded_size
        # A header before this lies in what the damaged block claims as its own bytes.
        covered = first.stop if first and is_stored else damaged
        position, stop, tries, leap, has_met_header = damaged, len(self.data), 0, 0, False
        following: int | None = None
        theirs: set[int] = set()
        while (position := self._next_candidate(position, stop, leap)) < stop:
            if self._is_header(position):
                has_met_header = True
                whole, broken = self._archives_from(position)
                if whole == len(self.data) or (self._is_exhausted and position >= covered):
                    return Resumption(following or position, BETWEEN_ARCHIVES)
                if position >= covered:
                    following = following or position
                if broken and broken[0].start >= covered:
                    stop = min(stop, broken[-1].stop + 1)
                theirs.update(item.start for item in broken)
                position = broken[0].stop if broken else whole
                continue
            if position not in theirs and position >= max(damaged + 1, leap):
                if has_met_header and (
                    found := self._end_mark(position, position - damaged, place)
                ):
                    return found
                if found := self._located(position, place, place.offset, first):
                    return found
                if (tries := tries + 1) > FREE_TRIES:
                    item = next(self.items(position, Place(place.method)), None)
                    leap = max(item.stop if item else 0, position + LEAST_LEAP)
            position += 1
        self._is_exhausted |= stop == len(self.data)
        return Resumption(following or len(self.data), BETWEEN_ARCHIVES)

    def is_plausible(self, position: int) -> bool:
        return self._next_candidate(position, position + 1) == position

    def _next_candidate(self, position: int, stop: int, leap: int = 0) -> int:
        """Up to `leap`, only a header is one."""
        if (
            found := self.data.find(container.MAGIC, position, leap + len(container.MAGIC))
        ) >= position:
            return int(found)
        for start in range(max(position, leap), stop, SCANNED_AT_ONCE):
            end = min(start + SCANNED_AT_ONCE, stop)
            if (found := next_candidate(np.frombuffer(self.data, np.uint8), start, end)) < end:
                return found
        return stop

    def _is_header(self, position: int) -> bool:
        return next(self.items(position, BETWEEN_ARCHIVES), None) is not None

    def _archives_from(self, position: int) -> tuple[int, list[Item]]:
        """Where the whole archives from there on stop, and the items of a broken one after them."""
        while items := list(self.items(self.after_padding(position), BETWEEN_ARCHIVES)):
            last = items[-1]
            if last.after.method and not (last.after.is_open and last.stop == len(self.data)):
                break
            position = last.stop
        return position, items

    def _end_mark(self, position: int, skipped: int, place: Place) -> Resumption | None:
        """If one stands there that fits an archive that holds the skipped bytes as they are."""
        cursor = varint.Cursor(self.data, position)
        with contextlib.suppress(DamagedError):
            if not varint.decode(cursor.read):
                lost = varint.decode(cursor.read) - place.offset
                if skipped // 2 <= lost <= skipped + MAX_BLOCK_SIZE:
                    return Resumption(cursor.position, BETWEEN_ARCHIVES, place.offset + lost)
        return None

    def _located(
        self, position: int, before: Place, likely: int, damaged: Item | None = None
    ) -> Resumption | None:
        """If a sound block or run stands there. Its checksum tells where it belongs."""
        for method in self._guesses or filter(None, [before.method]):
            if not (blocks := self._first_blocks(position, Place(method))):
                continue
            lengths = {item.length for item in (blocks[0][0], damaged and damaged.block) if item}
            steps = (
                before.offset + count * length
                for length in lengths
                for count in range(MOST_LOST_BLOCKS + 1)
            )
            for offset in chain([likely], steps, self._counted_from_the_end(position, method)):
                if offset >= before.offset and all(
                    is_sound(block._replace(offset=offset + block.offset), contents)
                    for block, contents in blocks
                ):
                    self._guesses.sort(key=lambda guess: guess != method)
                    return Resumption(position, Place(method, offset), offset)
        return None

    def _first_blocks(self, position: int, place: Place) -> list[tuple[BlockHeader, bytes]]:
        """Unchecked: the block there, or a run's pieces up to the first that is coded."""
        found, run = list[tuple[BlockHeader, bytes]](), None
        with contextlib.suppress(OffcoderError):
            for item in islice(self.items(position, place), FIRST_PIECES):
                if (block := item.block) and item.stop <= len(self.data):
                    payload = self.payload(item)
                    codec = self._decoding.budget().admit(block, payload[:HEAD_BYTES])
                    if block.run_start is None:
                        memory = self._decoding.limits.memory
                        contents = unchecked_contents(codec, block, payload, memory)
                        return [(block, contents)] if contents else []
                    run = run or codec.start_run()
                    if block.coded_size:
                        return [*found, (block, run.decode(payload, block.length))]
                    run.learn(payload)
                    found.append((block, payload))
                elif item.after.run_start is None:
                    break
            return found
        return []

    def _counted_from_the_end(self, position: int, method: Method | None) -> Iterator[int]:
        """The offset at `position`, if the lengths from there lead to an end mark."""
        passed, stop, place = [], position, Place(method)
        for item in self.items(position, place):
            if item.before.run_start is None:
                if item.start in self._to_the_end:
                    break
                passed.append(item)
            stop, place = item.stop, item.after
        if stop not in self._to_the_end:
            self._to_the_end[stop] = None
            cursor = varint.Cursor(self.data, stop)
            with contextlib.suppress(DamagedError):
                if place.method and not varint.decode(cursor.read):
                    self._to_the_end[stop] = varint.decode(cursor.read)
        if place.method is None:  # the end mark fits as it is
            shift: int | None = 0
        else:
            shift = None if (known := self._to_the_end[stop]) is None else known - place.offset
        for item in passed:
            self._to_the_end[item.start] = None if shift is None else item.before.offset + shift
        yield from () if shift is None else [shift]
