"""A rule, ready to run: inlined, or through its address, so that one loop serves every rule.

A loop with its rule inlined is a little faster and gives the same bits, but takes a second to
compile for each type of rule. That pays only on a long string.
"""

from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.rule import Rule
from offcoder.kernels.arguments import Packed
from offcoder.kernels.callback import Responder
from offcoder.kernels.jit import entry_address, inline, kernel
from offcoder.kernels.machine import call_kernel

INLINED_FROM = 1 << 17
WEIGH = -1
_FLOATS, _INTEGERS = np.zeros(0), np.zeros(0, np.int32)


@kernel
def _step(
    rule: Rule,
    chosen: int,
    memory: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    n: int,
    d: int,
    masses: np.ndarray,
) -> float:
    if chosen == WEIGH:
        return rule.weigh(memory, Profile(counts, sizes, n, d), masses)
    rule.learn(memory, Profile(counts, sizes, n, d), chosen)
    return 0.0


@inline
def _call(
    indirect: "IndirectRule", chosen: int, memory: np.ndarray, profile: Profile, masses: np.ndarray
) -> float:
    counts, sizes, n, d = profile
    return call_kernel(indirect.step, (indirect.rule, chosen, memory, counts, sizes, n, d, masses))


class IndirectRule(NamedTuple):
    """The addresses of a packed rule and of `_step` for it."""

    rule: int
    step: int

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        return _call(self, WEIGH, memory, profile, masses)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        if len(memory):
            _call(self, chosen, memory, profile, memory)


class ReadyRule:
    """It holds scratch space, so it serves one model. Keep it while a kernel may use the rule."""

    def __init__(
        self, rule: Rule, memory: tuple[float, ...] = (), responders: tuple[Responder, ...] = ()
    ) -> None:
        """`memory` is that of a context that has seen nothing."""
        self.rule, self.memory, self.responders = rule, memory, responders
        self._addressed: list[Packed[Any]] = []

    def raise_errors(self) -> None:
        """Raise what Python code called by the rule has raised, since a kernel cannot."""
        for responder in self.responders:
            responder.raise_errors()

    def after(self, steps: int) -> Any:
        """The packed form to go on with, once a loop has taken this many steps."""
        return self.linked if steps < INLINED_FROM else self.inlined

    @cached_property
    def inlined(self) -> Any:
        return Packed(cast(Any, self.rule))

    @cached_property
    def linked(self) -> Any:
        return Packed(self._indirect(self.rule))

    def _indirect(self, rule: Any) -> IndirectRule:
        fields = (self._indirect(field) if hasattr(field, "weigh") else field for field in rule)
        self._addressed.append(packed := Packed(type(rule)(*fields)))
        like = packed, WEIGH, _FLOATS, _INTEGERS, _INTEGERS, 0, 0, _FLOATS
        return IndirectRule(packed.address, entry_address(_step, *like))
