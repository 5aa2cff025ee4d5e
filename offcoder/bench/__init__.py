"""Corpora, peers and measurements for `offcoder bench`."""
