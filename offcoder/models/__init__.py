"""Models: a converted estimator in every context."""
