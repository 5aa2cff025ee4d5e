"""Plugs for other libraries. Each module imports its library, which offcoder does not require."""
