"""`lm`: a language model in integer kernels, under the file's own n-gram counts."""
