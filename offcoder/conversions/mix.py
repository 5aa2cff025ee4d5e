"""The mixture of an estimator's extensions from every length (Hutter 2014).

For any estimator its regret up to the horizon is at most log2(1/w_n).
"""

from math import log2

from offcoder.conversions import horizons, lattice
from offcoder.conversions.base import Conversion
from offcoder.conversions.hedge import Hedge
from offcoder.conversions.n1 import N1
from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.states import longest_within
from offcoder.estimators.uniform import Uniform
from offcoder.spec import Spec, Value, choice, whole_number

TAILS = ("uniform", "n1", "hedge", "zero")
PRIORS = ("dense", "sparse")


class Mix(Conversion):
    """A mixture over lengths: regret at most 2 log2(n+2) up to the horizon"""

    def __init__(
        self,
        estimator: Estimator,
        horizon: int | None = None,
        tail: str = "",
        prior: str = "dense",
        edges: int | None = None,
    ) -> None:
        """`edges` stands for the longest horizon whose lattice has at most that many."""
        super().__init__(estimator)
        if horizon is None:
            edges = horizons.default_edges(estimator) if edges is None else edges
            edges = whole_number("edges", edges, 0, horizons.most_edges(estimator))
            horizon = longest_within(estimator.structure, estimator.d, edges)
        elif edges is not None:
            raise SettingsError("mix takes a horizon or a number of edges, not both")
        self.horizon, self._edges = horizons.checked_horizon(estimator, horizon), edges
        self.set_up_bytes = horizons.bytes_needed(estimator, self.horizon)
        self.prior = choice("prior", prior, PRIORS)
        usual_tail = "hedge" if estimator.limit() else "n1"
        self.tail_name = choice("tail", usual_tail if tail == "" else tail, TAILS)
        shown: dict[str, Value] = {"horizon": self.horizon}
        if tail:
            shown["tail"] = self.tail_name
        if self.prior != "dense":
            shown["prior"] = self.prior
        self.spec = str(Spec("mix", shown))
        self._own_tail = self.tail_name in ("n1", "hedge")
        self._tail = (Hedge if self.tail_name == "hedge" else N1)(
            estimator if self._own_tail else Uniform(estimator.d)
        )
        # Every extension of a time-consistent estimator by its own ratios is that estimator.
        self._is_estimator = self._own_tail and estimator.time_consistent
        self.depends_on_order = self.tail_name != "zero" and not self._is_estimator
        if self.tail_name == "zero":
            self.longest = self.horizon

    @property
    def predicts_as_n1(self) -> bool:
        return self._is_estimator

    def full_spec(self, for_any_alphabet: bool) -> str:
        by_edges = for_any_alphabet and self._edges is not None
        size = f"edges={self._edges}" if by_edges else f"horizon={self.horizon}"
        return f"mix:{size},tail={self.tail_name},prior={self.prior}"

    def set_up_seconds(self, d: int) -> float:
        if self._is_estimator:
            return 0.0
        if self._edges is not None:
            return self._edges * horizons.seconds_per_edge(self.estimator)
        return horizons.building_seconds(self.estimator, d, self.horizon)

    def start(self) -> ReadyRule:
        tail = self._tail.start()
        if self._is_estimator:
            return tail
        return lattice.over(
            self.estimator, self.horizon, self.prior, tail, self.tail_name != "zero"
        )

    def bound(self, n: int) -> float | None:
        if self._is_estimator:
            return 0.0
        bounds = []
        if n <= self.horizon and (weight := lattice.weight(self.prior, self.horizon, n)):
            bounds.append(log2(1 / weight))
        if self._own_tail and self.prior == "dense" and (tail := self._tail.bound(n)) is not None:
            bounds.append(1 + tail)
        return min(bounds, default=None)
