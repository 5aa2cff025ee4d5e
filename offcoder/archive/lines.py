"""Buffered and text readers whose lines obey the memory limit, as `read()` does."""

import io
from typing import Any

from offcoder.archive.limits import Limits, check_fits_in_memory

LONG_LINE = 1 << 24


class _BoundedLines:
    limits: Limits

    def readline(self, size: int | None = -1, /) -> Any:
        read = super().readline  # type: ignore[misc]
        if size is not None and size >= 0:
            return read(size)
        line = read(LONG_LINE)
        if len(line) < LONG_LINE and len(line) <= self.limits.memory:
            return line
        pieces, total = [line], len(line)
        while True:
            check_fits_in_memory(total, self.limits)
            if len(pieces[-1]) < LONG_LINE or pieces[-1][-1:] in ("\n", b"\n"):
                return line[:0].join(pieces)
            pieces.append(read(LONG_LINE))
            total += len(pieces[-1])

    def readlines(self, hint: int | None = -1, /) -> list[Any]:
        lines, total, held = [], 0, 0
        while not (hint and 0 < hint <= total) and (line := self.readline()):
            lines.append(line)
            total, held = total + len(line), held + line.__sizeof__()
            check_fits_in_memory(held, self.limits)
        return lines


class BinaryReader(_BoundedLines, io.BufferedReader):
    raw: Any

    def writable(self) -> bool:
        return self.raw.writable()

    def truncate(self, size: int | None = None, /) -> int:
        return self.raw.truncate(size)


class TextReader(_BoundedLines, io.TextIOWrapper):
    pass
