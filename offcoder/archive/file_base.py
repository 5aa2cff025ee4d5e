"""What the reader and the writer share as file objects."""

import io
from typing import IO, Any


class ArchiveFile(io.IOBase):
    mode: str
    _file: IO[bytes]

    @property
    def name(self) -> Any:
        return self._file.name

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")

    def readable(self) -> bool:
        self._check_open()
        return self.mode == "rb"

    def writable(self) -> bool:
        self._check_open()
        return self.mode == "wb"

    def truncate(self, size: int | None = None, /) -> int:
        raise io.UnsupportedOperation("an archive cannot be truncated")

    def fileno(self) -> int:
        """Given a descriptor, NumPy, `mmap` or a child process would take the compressed bytes."""
        self._check_open()
        raise io.UnsupportedOperation("the contents of an archive have no file descriptor")
