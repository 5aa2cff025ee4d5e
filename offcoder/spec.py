"""Specs, `name` or `name:key=value,key=value`, and the registries that resolve them."""

import contextlib
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Generic, TypeVar

from offcoder.errors import SettingsError

T = TypeVar("T")
Value = int | float | str


@dataclass(frozen=True)
class Spec:
    name: str
    params: dict[str, Value] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Spec":
        if not isinstance(text, str):
            raise SettingsError(f"expected a spec such as 'name:key=value', not {text!r}")
        name, _, rest = text.partition(":")
        params: dict[str, Value] = {}
        for item in rest.split(",") if rest.strip() else []:
            key, _, value = (part.strip() for part in item.partition("="))
            if not key or not value:
                raise SettingsError(f"{text!r}: expected key=value, not {item!r}")
            if key in params:
                raise SettingsError(f"{text!r}: {key!r} is given twice")
            params[key] = _value(value)
        return cls(name.strip().lower(), params)

    def __str__(self) -> str:
        params = ",".join(f"{key}={value}" for key, value in self.params.items())
        return f"{self.name}:{params}" if params else self.name

    def arguments(self, function: Callable[..., Any], skip: int = 0) -> dict[str, Value]:
        """The params, checked against those of `function` after its first `skip`.

        A key that is a Python keyword, such as `class`, has a trailing underscore there.
        """
        parameters = inspect.signature(function).parameters
        declared = list(parameters.values())[skip:]
        named = {p.name.rstrip("_").lower(): p for p in declared if p.kind != p.VAR_KEYWORD}
        arguments = {}
        for key, value in self.params.items():
            if key.lower() in named:
                arguments[named[key.lower()].name] = value
            elif len(named) < len(declared) and key not in ("self", *parameters):
                arguments[key] = value
            else:
                valid = f"valid keys: {', '.join(named)}" if named else "it takes none"
                raise SettingsError(f"{self.name} has no key {key!r}; {valid}")
        for key, parameter in named.items():
            if parameter.default is parameter.empty and parameter.name not in arguments:
                raise SettingsError(f"{self.name} needs a value: {self.name}:{key}=...")
        return arguments


def keys_of(function: Callable[..., Any], skip: int = 0) -> tuple[str, ...]:
    """The keys that a spec for `function` can have."""
    declared = list(inspect.signature(function).parameters.values())[skip:]
    return tuple(p.name.rstrip("_") for p in declared if p.kind != p.VAR_KEYWORD)


def _value(text: str) -> Value:
    """A whole number, a decimal, a fraction such as 1/3, true or false; or else text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in int, float, lambda text: float(Fraction(text)):
        with contextlib.suppress(ValueError, ArithmeticError):
            return number(text)
    return text


class Registry(dict[str, T], Generic[T]):
    """Things of one kind by name."""

    def __init__(self, kind: str, entries: dict[str, T]) -> None:
        super().__init__(entries)
        self.kind = kind

    def __missing__(self, name: str) -> T:
        raise SettingsError(f"unknown {self.kind} {name!r}; valid: {', '.join(self)}")


def whole_number(key: str, value: Any, lowest: int, highest: int) -> int:
    if not hasattr(value, "__index__") or not lowest <= value <= highest:
        raise SettingsError(
            f"{key} must be a whole number from {lowest:,} to {highest:,}, not {value!r}"
        )
    return int(value)


def choice(key: str, value: Any, valid: Iterable[str]) -> str:
    if str(value).lower() not in valid:
        raise SettingsError(f"unknown {key} {value!r}; valid: {', '.join(valid)}")
    return str(value).lower()
