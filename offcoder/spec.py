"""Specs, `name` or `name:key=value,key=value`, and checking their values."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from offcoder.errors import SettingsError, SettingsTypeError

Value = int | float | str
Named = str | Callable[..., Any]
"""A spec, or a function that was decorated as an estimator or a model."""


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

    def get(self, key: str) -> Value | None:
        """The value of a key in any letter case. `key` is in lower case."""
        return {own.lower(): value for own, value in self.params.items()}.get(key)

    def arguments(self, function: Callable[..., Any], skip: int = 0) -> dict[str, Value]:
        """The params, checked against those of `function` after its first `skip`.

        A key that is a Python keyword, such as `class`, has a trailing underscore there.
        """
        if not self.params and getattr(function, "__init__", None) is object.__init__:
            return {}  # `inspect` would take milliseconds to say so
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

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Spec":
        """This spec with the keys that it lacks, where a spec can spell their values."""
        given = {key.lower() for key in self.params}
        lacking = {k: v for k, v in defaults.items() if k.lower() not in given and _is_spelt(v)}
        return Spec(self.name, self.params | lacking)


def keys_of(function: Callable[..., Any], skip: int = 0) -> tuple[str, ...]:
    """The keys that a spec for `function` can have."""
    declared = list(inspect.signature(function).parameters.values())[skip:]
    return tuple(p.name.rstrip("_") for p in declared if p.kind != p.VAR_KEYWORD)


def defaults_of(function: Callable[..., Any], skip: int = 0) -> dict[str, Any]:
    declared = list(inspect.signature(function).parameters.values())[skip:]
    return {p.name.rstrip("_"): p.default for p in declared if p.default is not p.empty}


def _is_spelt(value: Any) -> bool:
    text = str(value)
    plain = text and text == text.strip() and "," not in text and "\0" not in text
    return bool(plain) and type(_value(text)) is type(value) and _value(text) == value


def _value(text: str) -> Value:
    """A whole number, a decimal, a fraction such as 1/3, true or false; or else text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in int, float, _fraction:
        with contextlib.suppress(ValueError, ArithmeticError):
            return number(text)
    return text


def _fraction(text: str) -> float:
    numerator, denominator = text.split("/")
    return int(numerator) / int(denominator)


def whole_number(key: str, value: Any, lowest: int, highest: int) -> int:
    if hasattr(value, "__index__") and lowest <= value <= highest:
        return int(value)
    error = SettingsError if hasattr(value, "__index__") else SettingsTypeError
    raise error(f"{key} must be a whole number from {lowest:,} to {highest:,}, not {value!r}")


def choice(key: str, value: Any, valid: Iterable[str]) -> str:
    if str(value).lower() not in valid:
        raise SettingsError(f"unknown {key} {value!r}; valid: {', '.join(valid)}")
    return str(value).lower()
