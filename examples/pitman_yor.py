"""An estimator of counts: the Pitman-Yor process, on a finite alphabet.

    offcoder compare README.md --plugin examples/pitman_yor.py -e pitman-yor:discount=0.3 -e ristad

The process seats each symbol at the table of its kind, and a new kind at a new table. Here the
new table takes one of the unused symbols, uniformly. Once all are used, the mass for a new
table is lost, so the estimator sums to less than 1 and is not time-consistent.

The built-in `pitman-yor` gives the same lengths. While this file is loaded, it takes that name.
"""

from math import lgamma, log

import numpy as np

import offcoder


def next_weights(counts, discount=0.5, strength=1.0):
    """q(xa) for every a, up to a common factor. This optional hint makes `n1` faster."""
    used = np.count_nonzero(counts)
    new = (strength + discount * used) / max(len(counts) - used, 1)
    return np.where(counts > 0, counts - discount, new)


@offcoder.estimator("pitman-yor", of="counts", label_invariant=True, ratio=next_weights)
def log_probability(counts, discount=0.5, strength=1.0):
    """Pitman-Yor: a seen symbol weighs its count less a discount."""
    seen, d = counts[counts > 0].tolist(), len(counts)
    new_tables = sum(log((strength + discount * k) / (d - k)) for k in range(len(seen)))
    seatings = sum(lgamma(count - discount) - lgamma(1 - discount) for count in seen)
    return new_tables + seatings - (lgamma(strength + sum(seen)) - lgamma(strength))
