"""N-gram models that are trained once, kept, and then only score."""
