"""The built-in estimators, one file each. `registry.py` finds them by name."""
