"""Getting what can be had from a damaged file, and saying what cannot."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from typing import Any

from offcoder import varint
from offcoder.archive import format as container
from offcoder.archive.blocks import Pieces, is_sound, unchecked_contents
from offcoder.archive.decoding import Decoding
from offcoder.archive.format import End, Frame, RunStart
from offcoder.errors import DamagedError, DictionaryError, LimitError, OffcoderError
from offcoder.models.codec import Settings

REPAIRED_HEADER_BYTES = 256
PRESET_HEADER_BYTES = 8
CHAIN = 3
"""So many frames of one length in a row are no accident."""
MOST_LOST_BLOCKS = 64
ZEROS = bytes(1 << 20)


class Salvage:
    """Lost bytes that have sound ones after them become zeros, so that those keep their places."""

    def __init__(self, data: Any, decoding: Decoding, report: Callable[[str], None]) -> None:
        """`data` is the whole file, as bytes or a memory map."""
        self._data, self._decoding, self._report = data, decoding, report
        self._budget = decoding.budget()
        self._given = 0

    def pieces(self) -> Generator[bytes, None, None]:
        position = 0
        while position < len(self._data):
            if found := self._header(position):
                position = yield from self._archive(*found)
            else:
                following = self._next_archive(position)
                if self._data[position:following].strip(b"\0") or not position:
                    self._report(
                        f"bytes {position:,} to {following - 1:,} of the file are no archive"
                    )
                position = following
        if not len(self._data):
            self._report("the file is empty")

    def _read_header(self, data: Any, position: int) -> tuple[Settings, int] | None:
        cursor = varint.Cursor(data, position)
        with contextlib.suppress(OffcoderError):
            return container.read_header(cursor.read), cursor.position
        return None

    def _next_archive(self, position: int) -> int:
        while (position := self._data.find(container.MAGIC, position + 1)) >= 0:
            if self._read_header(self._data, position):
                return position
        return len(self._data)

    def _header(self, position: int) -> tuple[Settings, int] | None:
        """The settings, and where the blocks begin."""
        if found := self._read_header(self._data, position):
            return found
        start = self._data[position : position + REPAIRED_HEADER_BYTES]
        for bit in range(8 * len(start)):
            (flipped := bytearray(start))[bit // 8] ^= 1 << bit % 8
            if found := self._read_header(flipped, 0):
                self._report("a header is damaged, and was repaired")
                return found[0], position + found[1]
        for settings in container.PRESET_SETTINGS.values():
            if self._decoding.budget().codec(settings).is_slow:
                continue
            frame, payload = self._frame(position + PRESET_HEADER_BYTES, settings, 0)
            if isinstance(frame, Frame) and is_sound(frame, self._contents(frame, payload)):
                self._report("a header is damaged, and was repaired")
                return settings, position + PRESET_HEADER_BYTES
        return None

    def _frame(
        self, position: int, settings: Settings, offset: int
    ) -> tuple[Frame | End | RunStart | None, int]:
        """What stands at `position`, and where it stops."""
        cursor = varint.Cursor(self._data, position)
        with contextlib.suppress(DamagedError):
            return container.read_frame(cursor.read, settings, offset), cursor.position
        return None, position

    def _contents(self, frame: Frame, position: int) -> bytes | None:
        payload = self._data[position : position + frame.payload_size]
        try:
            codec = self._decoding.budget().admit(frame)
            return unchecked_contents(codec, frame, payload, self._decoding.limits.memory)
        except LimitError:
            if self._leads_on(frame, position):  # otherwise damage made up its length
                raise
        return None

    def _archive(self, settings: Settings, position: int) -> Generator[bytes, None, int]:
        """Give the contents, and return where the archive stops."""
        try:
            self._budget.codec(settings)
        except DictionaryError as error:
            self._report(
                f"an archive is left out where the contents reach byte {self._given:,}: {error}"
            )
            return self._next_archive(position)
        offset = 0
        while True:
            item, payload = self._frame(position, settings, offset)
            if isinstance(item, End) and item.total == offset:
                return payload
            if isinstance(item, RunStart):
                offset, position, has_ended = yield from self._run(
                    container.before_a_run(settings, offset), payload
                )
                if has_ended:
                    continue
                if item.is_open and position == len(self._data):
                    return position
            elif isinstance(item, Frame) and is_sound(
                item, contents := self._contents(item, payload)
            ):
                self._budget.admit(item)
                yield self._give(contents or b"")
                offset, position = item.end, payload + item.payload_size
                continue
            stop = self._next_archive(position)
            if not (
                found := self._next_sound(
                    settings, offset, position, stop, isinstance(item, RunStart)
                )
            ):
                yield from self._last_block(item, payload, stop)
                return stop
            yield from self._lost(found[1] - offset)
            position, offset = found

    def _run(self, piece: Frame, position: int) -> Generator[bytes, None, tuple[int, int, bool]]:
        """Give its pieces up to any fault. Return the offset, the position, and if it ended."""
        pieces, cursor = Pieces(), varint.Cursor(self._data, position)
        with contextlib.suppress(DamagedError):
            while isinstance(item := container.read_piece(cursor.read, piece), Frame):
                payload = cursor.read(item.payload_size)
                yield self._give(pieces.decode(self._budget.admit(item), item, payload))
                piece, position = item, cursor.position
            return piece.end, cursor.position, True
        return piece.end, position, False

    def _give(self, contents: bytes) -> bytes:
        self._given += len(contents)
        return contents

    def _lost(self, size: int) -> Iterator[bytes]:
        if size:
            last = self._given + size - 1
            self._report(f"bytes {self._given:,} to {last:,} are missing, and stand as zeros")
        else:
            self._report(
                f"the archive has stray bytes where its contents reach byte {self._given:,}"
            )
        for start in range(0, size, len(ZEROS)):
            yield self._give(ZEROS[: size - start])

    def _last_block(
        self, item: Frame | End | RunStart | None, payload: int, stop: int
    ) -> Iterator[bytes]:
        """Nothing sound follows. A block that is only cut short gives its start."""
        if isinstance(item, Frame) and payload + item.payload_size > stop:
            cut = Salvage(self._data[payload:stop], self._decoding, self._report)
            if start := cut._contents(item, 0):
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

    def _leads_on(self, frame: Frame, payload: int) -> bool:
        """Whether the frames after this one look as a writer leaves them."""
        for _ in range(CHAIN):
            position = payload + frame.payload_size
            item, payload = self._frame(position, frame.settings, 0)
            if isinstance(item, End):
                return item.total >= frame.length and self._is_boundary(payload)
            if not isinstance(item, Frame) or item.length > frame.length:
                return isinstance(item, RunStart) or position == len(self._data)
            if payload + item.payload_size > len(self._data):
                return item.length == frame.length
            if item.length < frame.length:  # only the last block is shorter
                end, after = self._frame(payload + item.payload_size, frame.settings, 0)
                return isinstance(end, End) and self._is_boundary(after)
            frame = item
        return True

    def _is_boundary(self, position: int) -> bool:
        following = self._data[position : position + len(container.MAGIC)]
        return bool(following == container.MAGIC or not following.strip(b"\0"))

    def _next_sound(
        self, settings: Settings, offset: int, damaged: int, stop: int, is_in_run: bool
    ) -> tuple[int, int] | None:
        """The position and the offset of the first sound block or run after `damaged`."""
        claimed, payload = self._frame(damaged, settings, offset)
        likely = {payload + claimed.payload_size: claimed.end} if isinstance(claimed, Frame) else {}
        likely = self._end_of_run(settings, offset, damaged) if is_in_run else likely
        for position in chain(likely, range(damaged + 1, stop)):
            item, payload = self._frame(position, settings, offset)
            if isinstance(item, RunStart):
                first = self._first_piece(settings, payload)
                guesses = [likely[position]] if position in likely else []
            elif isinstance(item, Frame) and payload + item.payload_size <= stop:
                if position not in likely and not self._leads_on(item, payload):
                    continue
                first = item, self._contents(item, payload)
                guesses = [likely.get(position, offset), *self._offsets(item, claimed)]
            else:
                continue
            for place in (
                chain(guesses, self._counted_from_the_end(settings, position))
                if first and first[1]
                else ()
            ):
                if (
                    first
                    and place >= offset
                    and is_sound(first[0]._replace(offset=place), first[1])
                ):
                    return position, place
        return None

    def _first_piece(self, settings: Settings, position: int) -> tuple[Frame, bytes | None] | None:
        cursor, codec = varint.Cursor(self._data, position), self._budget.codec(settings)
        with contextlib.suppress(DamagedError):
            piece = container.read_piece(cursor.read, container.before_a_run(settings, 0))
            if isinstance(piece, Frame) and codec.carries_on:
                payload = cursor.read(piece.payload_size)
                return piece, codec.start_run().decode(
                    payload, piece.length
                ) if piece.coded_size else payload
        return None

    def _end_of_run(self, settings: Settings, offset: int, position: int) -> dict[int, int]:
        """Its position and offset, if the lengths from the piece at `position` on are sound."""
        cursor, piece = (
            varint.Cursor(self._data, position),
            container.before_a_run(settings, offset),
        )
        with contextlib.suppress(DamagedError):
            while isinstance(item := container.read_piece(cursor.read, piece), Frame):
                cursor.position, piece = cursor.position + item.payload_size, item
            return {cursor.position: piece.end}
        return {}

    def _counted_from_the_end(self, settings: Settings, position: int) -> Iterator[int]:
        """The offset at `position`, if the lengths from there lead to an end mark."""
        length = 0
        while True:
            item, position = self._frame(position, settings, 0)
            if isinstance(item, Frame):
                length, position = length + item.length, position + item.payload_size
            elif isinstance(item, RunStart) and (
                end := self._end_of_run(settings, length, position)
            ):
                ((position, length),) = end.items()
            else:
                yield from [item.total - length] if isinstance(item, End) else []
                return

    def _offsets(self, frame: Frame, damaged: Frame | End | RunStart | None) -> Iterator[int]:
        """Where `frame` may belong. Its checksum depends on that, and so tells which is right."""
        for length in {
            frame.length,
            damaged.length if isinstance(damaged, Frame) else frame.length,
        }:
            yield from range(frame.offset, frame.offset + length * MOST_LOST_BLOCKS + 1, length)
