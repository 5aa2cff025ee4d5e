"""Getting what can be had from a damaged file, and saying what cannot."""

import contextlib
from collections.abc import Callable, Generator, Iterator

from offcoder.archive import format as container
from offcoder.archive.blocks import BlockDecoder, unchecked_contents
from offcoder.archive.decoding import Decoding
from offcoder.archive.format import BETWEEN_ARCHIVES, MAGIC, Place
from offcoder.archive.searching import Search
from offcoder.archive.stretches import sound_stretches
from offcoder.archive.walking import Item
from offcoder.buffers import Buffer
from offcoder.codecs.base import HEAD_BYTES
from offcoder.codecs.presets import DEFAULT_LEVEL, method_at
from offcoder.errors import DamagedError, DictionaryError, EstimatorError, LimitError, OffcoderError
from offcoder.varint import Cursor

REPAIRED_HEADER_BYTES = 256
REPAIRED = "a header is damaged, and was repaired"
ZEROS = bytes(1 << 20)


class Salvage:
    """Lost bytes of a known number become zeros, so that those after them keep their places."""

    def __init__(self, data: Buffer, decoding: Decoding, report: Callable[[str], None]) -> None:
        """`data` is the whole file, as bytes or a memory map."""
        self._data, self._decoding, self._report = data, decoding, report
        self._search, self._budget = Search(data, decoding), decoding.budget()
        self._given = 0
        self._rescued = 0
        """The bytes that were given beyond the last sound item, from a block with a fault."""

    def contents(self) -> Generator[bytes, None, None]:
        position = 0
        while position < len(self._data):
            position = self._search.after_padding((yield from self._archive(position)))
        if not len(self._data):
            self._report("the file is empty")

    def _header(self, position: int) -> tuple[int, Place]:
        """Where the blocks begin. One flipped bit is repaired."""
        for item in self._search.items(position, BETWEEN_ARCHIVES):
            return item.stop, item.after
        start = self._data[position : position + REPAIRED_HEADER_BYTES]
        if (int.from_bytes(start[: len(MAGIC)]) ^ int.from_bytes(MAGIC)).bit_count() <= 1:
            for bit in range(8 * len(start)):
                (flipped := bytearray(start))[bit // 8] ^= 1 << (bit % 8)
                with contextlib.suppress(OffcoderError):
                    method = container.read_header(cursor := Cursor(bytes(flipped)))
                    self._report(REPAIRED)
                    return position + cursor.position, Place(method)
        return position, BETWEEN_ARCHIVES

    def _archive(self, start: int) -> Generator[bytes, None, int]:
        """Give the contents, and return where the archive stops."""
        position = start + container.PRESET_HEADER_BYTES
        if container.is_from_a_later_release(bytes(self._data[start:position])):
            self._leave_out("it needs a newer offcoder")
            self._search.start_archive(has_header=True)
            return self._end_of(position, Place(method_at(DEFAULT_LEVEL)))
        position, place = self._header(start)
        self._search.start_archive(has_header=place.method is not None)
        if place.method and not self._can_decode(place):
            return self._end_of(position, place)
        self._rescued = 0
        while True:
            if place.method:
                position, place = yield from self._sound_items(position, place)
                if place.method is None or (place.is_open and position == len(self._data)):
                    return position
            found = self._search.resume(position, place)
            if found.offset is None:
                yield from self._lost_end(position, place, found.position)
            elif (lost := found.offset - place.offset - self._rescued) > 0:
                yield from self._zeros(lost)
            elif place.method is None:
                self._report(REPAIRED)
            elif found.position > position:
                self._report(
                    f"the archive has stray bytes where its contents reach byte {self._given:,}"
                )
            self._rescued = max(self._rescued - ((found.offset or 0) - place.offset), 0)
            position, place, _ = found
            if place.method is None:
                return position

    def _can_decode(self, place: Place) -> bool:
        try:
            return bool(place.method and self._budget.codec(place.method))
        except DictionaryError as error:
            self._leave_out(str(error))
            return False

    def _leave_out(self, why: str) -> None:
        self._report(f"an archive is left out where the contents reach byte {self._given:,}: {why}")

    def _end_of(self, position: int, place: Place) -> int:
        """Of the archive whose blocks begin here."""
        ends = (item.stop for item in self._search.items(position, place) if not item.after.method)
        return next(ends, None) or self._search.resume(position, place).position

    def _sound_items(
        self, position: int, place: Place
    ) -> Generator[bytes, None, tuple[int, Place]]:
        """Give them up to the end of the archive or a fault, and return where that is."""
        run = BlockDecoder(self._decoding.limits.memory)
        for item in self._search.items(position, place):
            if item.after.method is None and self._is_made_of_zeros(item):
                break
            if item.block and not (yield from self._checked(item, run)):
                break
            position, place = item.stop, item.after
        return position, place

    def _is_made_of_zeros(self, end: Item) -> bool:
        """Zeros over an archive's first block read as the end mark of an empty archive."""
        is_padded = not end.before.offset and self._data[end.stop : end.stop + 1] == b"\0"
        return is_padded and self._search.resume(end.start, end.before).offset is not None

    def _checked(self, item: Item, run: BlockDecoder) -> Generator[bytes, None, bool]:
        """Give its sound stretches, and return whether that is all of it."""
        assert item.block
        if item.stop > len(self._data):
            return False
        block, payload, sound = item.block, self._search.payload(item), 0
        try:
            codec = self._decoding.budget().admit(block, payload[:HEAD_BYTES])
            for stretch in run.decode(codec, block, payload):
                new, sound = stretch[max(self._rescued - sound, 0) :], sound + len(stretch)
                if new:
                    self._budget.admit_output(len(new))
                    self._rescued += len(new)
                    yield self._give(new)
        except (DamagedError, EstimatorError):
            return False
        except LimitError:
            if sound or self._search.is_plausible(item.start):
                raise
            return False  # damage made up its length
        self._rescued -= block.length
        self._budget.admit_work(block, payload[:HEAD_BYTES])
        return True

    def _give(self, contents: bytes) -> bytes:
        self._given += len(contents)
        return contents

    def _zeros(self, size: int) -> Iterator[bytes]:
        self._budget.admit_output(size)
        last = self._given + size - 1
        self._report(f"bytes {self._given:,} to {last:,} are missing, and stand as zeros")
        for start in range(0, size, len(ZEROS)):
            yield self._give(ZEROS[: size - start])

    def _lost_end(self, position: int, place: Place, stop: int) -> Iterator[bytes]:
        """Nothing sound follows before `stop`. A block that is only cut short gives its start."""
        item = next(self._search.items(position, place), None)
        if place.method is None:
            self._report(f"bytes {position:,} to {stop - 1:,} of the file are no archive")
        elif item and item.block and item.stop > stop:
            sound, start = (
                self._start_of(item, stop) if item.block.run_start is None else (b"", b"")
            )
            yield from [self._give(sound)] if sound else ()
            if start:
                last = self._given + len(start) - 1
                self._report(
                    f"bytes {self._given:,} to {last:,} are from a cut block, and unchecked"
                )
                yield self._give(start)
            self._report(f"the archive is cut short: its bytes from {self._given:,} on are missing")
        else:
            self._report(
                f"the archive has no sound end: any bytes from {self._given:,} on are missing"
            )

    def _start_of(self, item: Item, stop: int) -> tuple[bytes, bytes]:
        """Of a cut block: its sound stretches that have not been given, and what follows them."""
        assert item.block
        block, payload = item.block, bytes(self._data[item.stop - item.block.payload_size : stop])
        with contextlib.suppress(LimitError, DamagedError):
            codec = self._decoding.budget().admit(block, payload[:HEAD_BYTES])
            start = unchecked_contents(codec, block, payload, self._decoding.limits.memory)
            sound = sum(map(len, sound_stretches(codec, block, payload, [start])))
            return start[self._rescued : sound], start[max(sound, self._rescued) :]
        return b"", b""
