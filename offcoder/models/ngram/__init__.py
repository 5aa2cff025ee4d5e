"""`ngram:n=N`: each context keeps shares for its symbols, and leaves the rest to a shorter one."""
