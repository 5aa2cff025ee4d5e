"""A rule that calls back into Python, so that a user's code runs inside compiled conversions."""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profile, most_classes
from offcoder.estimators.machinery.ready import WEIGH, ReadyRule
from offcoder.kernels.callback import Callback, Responder, ask
from offcoder.kernels.memory import record_type

MESSAGE = record_type(
    failed=np.bool_, n=np.int64, classes=np.int64, chosen=np.int64, value=np.float64
)


class PythonRule(NamedTuple):
    """A rule whose steps a `Weigher` takes. Its memory, if any, is one number of the weigher's."""

    callback: Callback
    counts: np.ndarray
    sizes: np.ndarray
    masses: np.ndarray

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        message = self.callback.message
        message.chosen, message.n, message.classes = WEIGH, profile.n, len(masses)
        message.value = memory[0] if len(memory) else 0.0
        for j in range(len(masses)):
            self.counts[j], self.sizes[j] = profile.counts[j], profile.sizes[j]
        answered = ask(self.callback)
        for j in range(len(masses)):
            masses[j] = self.masses[j] if answered else 0.0
        return message.value if answered else 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        if len(memory):
            self.callback.message.chosen, self.callback.message.value = chosen, memory[0]
            ask(self.callback)
            memory[0] = self.callback.message.value


class Weigher(Responder):
    memory: tuple[float, ...] = ()

    def __init__(self, d: int, labelled: bool) -> None:
        super().__init__(MESSAGE)
        room = most_classes(d, labelled)
        self._counts, self._sizes = np.zeros(room, np.int32), np.zeros(room, np.int32)
        self._masses = np.zeros(room)

    def ready_rule(self) -> ReadyRule:
        rule = PythonRule(self.callback, self._counts, self._sizes, self._masses)
        return ReadyRule(rule, self.memory, (self,))

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        """The masses and their unit."""
        raise NotImplementedError

    def learn(self, node: int, symbol: int) -> int:
        raise NotImplementedError

    def answer(self) -> None:
        _, _, classes, chosen, node = self.message.item()
        if chosen == WEIGH:
            masses, unit = self.weigh(int(node), self._counts[:classes], self._sizes[:classes])
            self._masses[:classes], self.message["value"] = masses, unit
        else:
            self.message["value"] = self.learn(int(node), chosen)
