"""The range coder and the ways to feed it probabilities. It knows no estimator."""
