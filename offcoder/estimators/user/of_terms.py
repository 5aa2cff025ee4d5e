"""A user's function of the counts of counts: a term for each count, and one for the whole.

One more symbol changes only two terms, so nearly every step is answered from a cache.
"""

from functools import lru_cache, partial
from math import fsum, inf, log

import numpy as np

from offcoder.estimators.machinery.profile import Profiles, profile_at
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.user.base import Definition, UserEstimator, masses_from
from offcoder.estimators.user.weigher import Weigher
from offcoder.spec import Value

CACHED_TERMS = 1 << 16


class OfTerms(UserEstimator):
    def __init__(self, d: int, name: str, definition: Definition, params: dict[str, Value]) -> None:
        super().__init__(d, name)
        self.definition, self.params, self.is_score = definition, params, definition.score
        cached = lru_cache(CACHED_TERMS)
        self.term, self.whole, self.gain = (
            cached(self._term),
            cached(self._whole),
            cached(self._gain),
        )

    def _finite(self, function: partial[float], shown: str) -> float:
        value: float = self.guarded(lambda: float(function(**self.params)), shown)
        if not -inf < value < inf:
            raise self.fault(f"returned {value}", shown)
        return value

    def _term(self, r: int, m: int) -> float:
        function = partial(self.definition.function, r, m)
        return self._finite(function, f"r = {r}, m = {m}") if r and m else 0.0

    def _whole(self, n: int, used: int) -> float:
        if not (n and self.definition.whole):
            return 0.0
        return self._finite(
            partial(self.definition.whole, n, used, self.d), f"n = {n}, used = {used}"
        )

    def _gain(self, r: int, m: int, above: int) -> float:
        """Of the terms, when any of the `m` symbols with count `r` joins those `above` them."""
        joined = self.term(r + 1, above + 1) - self.term(r + 1, above)
        return log(m) + joined + self.term(r, m - 1) - self.term(r, m)

    def scores(self, profiles: Profiles) -> np.ndarray:
        def score(i: int) -> float:
            counts, sizes, n, _ = profile_at(profiles, i)
            terms = map(self.term, counts.tolist(), sizes.tolist())
            return fsum(terms) + self.whole(int(n), int(sizes[counts > 0].sum()))

        return self.evaluate_all(score, range(len(profiles.lengths)), len(profiles.lengths))

    def ratios(self, exact: bool = False) -> ReadyRule:
        return _TermsWeigher(self).ready_rule()


class _TermsWeigher(Weigher):
    def __init__(self, estimator: OfTerms) -> None:
        super().__init__(estimator.d, labelled=False)
        self._estimator = estimator

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        estimator, rs, ms = self._estimator, counts.tolist(), sizes.tolist()
        n, unseen = int(self.message["n"]), 0 if rs[-1] else ms[-1]
        aboves = [0] + [
            m if higher == r + 1 else 0 for higher, r, m in zip(rs, rs[1:], ms, strict=False)
        ]
        logs, used = list(map(estimator.gain, rs, ms, aboves)), estimator.d - unseen
        seen_again = estimator.whole(n + 1, used) if used else 0.0
        if unseen:
            logs[-1] += estimator.whole(n + 1, used + 1) - seen_again
        return masses_from(np.array(logs), estimator.whole(n, used) - seen_again)
