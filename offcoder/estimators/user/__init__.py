"""Estimators that users define in Python."""
