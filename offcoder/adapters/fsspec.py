"""Importing this registers the compression `offcoder`, and the suffix `.ofc`, with fsspec."""

from fsspec.compression import register_compression

import offcoder


class _Name(str):
    """An open file that is sent to another process names its compression. Unpickling this name
    imports this module there."""


register_compression(_Name("offcoder"), offcoder.open, "ofc", force=True)
