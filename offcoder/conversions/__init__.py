"""Conversions of an offline estimator into an online predictor. None knows an estimator by name."""
