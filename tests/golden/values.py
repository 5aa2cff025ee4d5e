"""Pinned values, for thresholds whose exact place only a huge or a freak input would show."""

import hashlib

import numpy as np

from offcoder.coder import interval
from offcoder.estimators import tuned_dirichlet
from offcoder.estimators.machinery import partitions, rule
from offcoder.kernels import exact
from offcoder.models import backoff, ctw, released
from offcoder.models.mixing import matches, tabular
from offcoder.models.parts import probe, tally

LENGTHS = [(1000, 1000), (1001, 1001)]
LENGTHS += [((1 << bits) + 5, parts) for bits, parts in [(17, 256), (18, 256), (19, 3), (20, 3)]]

VALUES = {
    "logarithms": lambda: [exact.log(x) for x in (1e-310, 1.5e-308, 0.7071, 0.7072)],
    "partitions": lambda: [partitions.log_partitions(*length) for length in LENGTHS],
    "first asymptotic": lambda: partitions.FIRST_ASYMPTOTIC,
    "faint and tied": lambda: [interval.TINY, interval.LARGEST_SCALE, rule.LOG_FAINT, rule.TIE],
    "tuned": lambda: tuned_dirichlet.SERIES_FROM,
    "resets": lambda: [backoff.CHECK_EVERY, *map(tally._block_words, (16, 32))],
    "ctw": lambda: [ctw.BETA_LIMIT, ctw._slots(5, 999, 24), ctw._slots(48, 10**6, 32)],
    "ctw nodes": lambda: ctw.NODE_BYTES,
    "probe": lambda: [probe.WINDOW, probe.SAMPLED_ONE_IN, probe.WORTHWHILE],
    "mixer": lambda: [tabular.SEPARATES, matches.LENGTH_CLASS, matches.LENGTH_GROUP],
    "defaults of 1.0.0": lambda: [
        released.ESTIMATOR_KEYS,
        released.CLASS_KEYS,
        released.MIX_WORK,
        sorted(released.HEDGED),
    ],
}


def digest(name):
    def plain(value):
        is_many = isinstance(value, list | np.ndarray)
        return list(map(plain, value)) if is_many else np.asarray(value).item()

    return hashlib.sha256(repr(plain(VALUES[name]())).encode()).hexdigest()[:32]
