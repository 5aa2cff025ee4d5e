"""Naming a model of the user's."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from offcoder.codecs.registry import MODELS
from offcoder.coder.tolerance import checked_tolerance
from offcoder.errors import SettingsError
from offcoder.models.user import UserModel
from offcoder.plugins import summary_of

Make = TypeVar("Make", bound=Callable[..., Any])
DEFAULT_TOLERANCE = 1e-5
"""Enough for the last digits of float32."""


def model(name: str, *, tolerance: float = DEFAULT_TOLERANCE) -> Callable[[Make], Make]:
    """Register `make(alphabet_size, **params)`, which returns a fresh predictor, as a model.

    A predictor has `probabilities()` and `update(symbol)`. If it also has `batch(symbols)`, which
    returns the row before each symbol and takes them all, an encoder calls that instead.

    tolerance: an archive opens wherever each probability is within a factor of 1 ± this.
    """
    if callable(name):
        raise SettingsError('the decorator needs a name: @offcoder.model("my-model")')

    def register(make: Make) -> Make:
        signature = inspect.signature(make)
        keys = signature.replace(parameters=list(signature.parameters.values())[1:])
        if "tolerance" in keys.parameters:
            raise SettingsError(
                "every model has the key tolerance: give the parameter another name"
            )
        summary = summary_of(make)
        members = {"name": name.lower(), "make": staticmethod(make), "__signature__": keys}
        members |= {"tolerance": checked_tolerance(tolerance), "__doc__": summary}
        MODELS.define(name, type(name, (UserModel,), members))
        return make

    return register
