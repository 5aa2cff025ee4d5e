"""Measurements: code lengths, regret, the Bernoulli study and plots."""
