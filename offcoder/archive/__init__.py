"""The archive: header, blocks, checksums, streams and parallel blocks."""

SUFFIX = ".ofc"
"""Not in `format.py`, which imports NumPy: the command line needs this before it starts."""
