"""Offline estimators: each scores whole strings, and has a rule for its ratios."""
