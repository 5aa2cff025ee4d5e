"""Block sorting of words, with an adaptive estimator behind it."""
