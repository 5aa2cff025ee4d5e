"""Alphabets: ways to read bytes as symbols, each of which restores any file exactly."""
