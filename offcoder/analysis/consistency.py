"""Whether an estimator is time-consistent: Σ_a q_{n+1}(xa) = q_n(x)."""

import numpy as np

from offcoder.conversions.horizons import checked_horizon
from offcoder.estimators.machinery.states import layers
from offcoder.estimators.registry import find_estimator
from offcoder.spec import Named

TOLERANCE = 1e-9


def is_time_consistent(estimator: Named, alphabet_size: int, n: int) -> bool:
    """Test the definition on every string of length at most `n`."""
    q = find_estimator(estimator, alphabet_size)
    before = None
    for length, (layer, successors) in enumerate(layers(q.structure, q.d, checked_horizon(q, n))):
        log_q = q.layer_log_probabilities(layer, length)
        if before is not None:
            profiles, expected = before
            terms = log_q[successors] + np.log(profiles.sizes[: len(successors)])
            sums = np.logaddexp.reduceat(terms, profiles.starts[:-1])
            if not np.allclose(sums, expected, rtol=0, atol=TOLERANCE):
                return False
        before = layer.profiles, log_q
    return True
