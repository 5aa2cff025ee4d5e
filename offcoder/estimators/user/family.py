"""A user's family of predictors as a two-part code: name the best member, then code with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import log
from typing import Any

import numpy as np

from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import TIE
from offcoder.estimators.user.base import String, masses_from
from offcoder.estimators.user.of_string import HistoryWeigher, OfWholeString


@dataclass
class Race:
    """Every member after the same string."""

    members: list[Any]
    log_likelihoods: np.ndarray
    length: int = 0
    log_rows: np.ndarray | None = None


class Family(OfWholeString):
    def __init__(self, d: int, name: str, make: Callable[..., Any], grid: list[dict]) -> None:
        super().__init__(d, name)
        self._make, self._grid, self.size = make, grid, len(grid)
        self.effort *= 16 * self.size

    def check(self) -> None:
        """Every row is normalized, so no length can sum to more than 1."""

    def race_after(self, string: String) -> Race:
        members = [self.guarded(partial(self._make, self.d, **keys), keys) for keys in self._grid]
        race = Race(members, np.full(len(members), -log(len(members))))
        for symbol in string:
            self.advance(race, symbol)
        return race

    def log_rows(self, race: Race) -> np.ndarray:
        if race.log_rows is None:
            places = [keys | {"step": race.length} for keys in self._grid]
            asks = [member.probabilities for member in race.members]
            rows = np.array(list(map(self.checked_row, asks, places)))
            totals = rows.sum(axis=1, keepdims=True)
            if not totals.all():
                raise self.fault("gave only zeros", places[int(totals.argmin())])
            with np.errstate(divide="ignore"):
                race.log_rows = np.log(rows / totals)
        return race.log_rows

    def advance(self, race: Race, symbol: int) -> Race:
        race.log_likelihoods += self.log_rows(race)[:, symbol]
        for member, keys in zip(race.members, self._grid, strict=True):
            self.guarded(partial(member.update, symbol), keys)
        race.length, race.log_rows = race.length + 1, None
        return race

    def string_score(self, string: String) -> float:
        return float(self.race_after(string).log_likelihoods.max())

    def ratios(self, exact: bool = False) -> ReadyRule:
        return _RaceWeigher(self, fitted=False).ready_rule()

    def fitted(self) -> ReadyRule:
        return _RaceWeigher(self, fitted=True).ready_rule()


class _RaceWeigher(HistoryWeigher[Race]):
    def __init__(self, family: Family, fitted: bool) -> None:
        super().__init__(family.d)
        self._family, self._fitted = family, fitted

    def state_after(self, string: String) -> Race:
        return self._family.race_after(string)

    def advanced(self, state: Race, symbol: int) -> Race:
        return self._family.advance(state, symbol)

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        race = self.state(node)
        logs, best = self._family.log_rows(race), race.log_likelihoods.max()
        if self._fitted:
            return masses_from(logs[np.argmax(race.log_likelihoods >= best - TIE)], best)
        return masses_from((logs + race.log_likelihoods[:, None]).max(axis=0), best)
