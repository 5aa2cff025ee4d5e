"""`order:k=K`: one estimator for each context of K symbols."""
