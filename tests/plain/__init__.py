"""A slow, plain decoder, written from `docs/format*.md` alone. It shows that they are complete.

It shares no code with offcoder, and names things as those pages do.
"""

from plain.container import decode
from plain.reader import Damaged

__all__ = ["Damaged", "decode"]
