"""Results as tables: for a terminal, a paper, a notebook and pandas. Nothing here needs NumPy."""
