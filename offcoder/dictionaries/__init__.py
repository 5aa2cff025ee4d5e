"""Dictionaries: a model that has learnt from samples, for small records and new versions."""
