"""What every compiled part stands on. Only `compiler/` imports Numba, and only to compile."""
