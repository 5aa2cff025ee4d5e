"""Codecs turn a block into bytes and back. `resolving.py` finds the one for any options."""
