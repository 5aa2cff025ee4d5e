"""The archive: header, blocks, checksums, streams and parallel blocks."""
