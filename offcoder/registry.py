"""Things of one kind by name: built in, imported on demand, or defined by the user."""

import importlib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from offcoder.errors import SettingsError, UnknownNameError
from offcoder.system import forks

T = TypeVar("T")
Scope = dict[str, dict[str, Any]]
"""For each kind, the user's definitions by name."""

DEFINED: Scope = {}
_private: ContextVar[Scope | None] = ContextVar("private definitions", default=None)


@contextmanager
def privately(scope: Scope) -> Iterator[None]:
    """Definitions go into `scope` and are found there, and no other thread or task sees them."""
    token = _private.set(scope)
    try:
        yield
    finally:
        _private.reset(token)


def _defined(kind: str) -> dict[str, Any]:
    return {**DEFINED.get(kind, {}), **(_private.get() or {}).get(kind, {})}


def name_of(kind: str, function: Any) -> str | None:
    """The latest name under which a decorator registered `function`: its entry's `make`."""
    names = (name for name, entry in reversed(_defined(kind).items()) if entry.make is function)
    return next(names, None)


def spec_of(kind: str, given: Any) -> Any:
    """A decorated function stands for its name. Anything else stays as it is."""
    if not callable(given):
        return given
    if (name := name_of(kind, given)) is None:
        raise SettingsError(
            f"{getattr(given, '__name__', 'the function')} is no registered {kind}: decorate it "
            f'with @offcoder.{kind}("a-name"), under a name that no later function takes'
        )
    return name


class Registry(Mapping[str, T]):
    """A built-in entry may be the text `module:name`, which is imported when it is asked for."""

    def __init__(
        self, kind: str, built_in: Mapping[str, T | str], replaceable: Collection[str] = ()
    ) -> None:
        """`replaceable` are built-in names that a user's code may have taken before they were."""
        self.kind, self.built_in, self.replaceable = kind, built_in, replaceable

    def _entries(self) -> dict[str, Any]:
        return {**self.built_in, **_defined(self.kind)}

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def __contains__(self, name: object) -> bool:
        return name in self._entries()

    def __getitem__(self, name: str) -> T:
        self.check(name)
        entry = self._entries()[name]
        if isinstance(entry, str):
            module, _, attribute = entry.partition(":")
            with forks.postponed:
                entry = getattr(importlib.import_module(module), attribute)
        return entry  # type: ignore[no-any-return]

    def check(self, name: str) -> None:
        if name not in self:
            raise UnknownNameError(self.kind, name, list(self))

    def define(self, name: str, entry: T) -> None:
        if not re.fullmatch(r"\w[\w.-]*", str(name)):
            raise SettingsError(
                f"the name of the {self.kind} must be of letters, digits and - _ . not {name!r}"
            )
        if name.lower() in self.built_in and name.lower() not in self.replaceable:
            raise SettingsError(f"{name!r} is a built-in {self.kind}: choose another name")
        scope = _private.get()
        (DEFINED if scope is None else scope).setdefault(self.kind, {})[name.lower()] = entry
