"""Calling a rule through its address, so that one compiled loop serves every rule.

A loop with its rule inlined is a little faster and gives the same bits, but takes a second to
compile for each type of rule. That pays only on a long string.
"""

from typing import Any, NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profile
from offcoder.estimators.machinery.rule import Rule, learn, weigh
from offcoder.kernels.arguments import Packed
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
        return weigh(rule, memory, Profile(counts, sizes, n, d), masses)
    learn(rule, memory, Profile(counts, sizes, n, d), chosen)
    return 0.0


@inline
def _call(
    link: "Link", chosen: int, memory: np.ndarray, profile: Profile, masses: np.ndarray
) -> float:
    counts, sizes, n, d = profile
    return call_kernel(link.step, (link.rule, chosen, memory, counts, sizes, n, d, masses))


class Link(NamedTuple):
    """The addresses of a packed rule and of `_step` for it."""

    rule: int
    step: int

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        return _call(self, WEIGH, memory, profile, masses)

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        if len(memory):
            _call(self, chosen, memory, profile, memory)


class RuleForms:
    """Both forms of one rule. Keep this for as long as a kernel may use either."""

    def __init__(self, rule: Rule) -> None:
        self.inlined: Any = Packed(rule)
        self._linked: Rule = None
        self._parts: list[Packed[Any]] = []

    def after(self, steps: int) -> Rule:
        """The form to go on with, once a loop has taken this many steps."""
        return self.linked if steps < INLINED_FROM else self.inlined

    @property
    def linked(self) -> Rule:
        self._linked = self._linked or Packed(self._link(self.inlined.value))
        return self._linked

    def _link(self, rule: Rule) -> Link:
        fields = (self._link(field) if hasattr(field, "weigh") else field for field in rule)
        self._parts.append(packed := Packed(type(rule)(*fields)))
        like = packed, WEIGH, _FLOATS, _INTEGERS, _INTEGERS, 0, 0, _FLOATS
        return Link(packed.address, entry_address(_step, *like))
