"""Importing this registers the compression `offcoder`, and the suffix `.ofc`, with fsspec."""

from fsspec.compression import register_compression

import offcoder

register_compression("offcoder", offcoder.open, "ofc", force=True)
