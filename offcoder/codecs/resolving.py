"""From a user's options, or from an archive's header, to a codec."""

import functools
from typing import Any

from offcoder.codecs.base import Codec, Externals, Method
from offcoder.codecs.presets import (
    PRESET_METHODS,
    checked_level,
    method_at,
    spelt_out,
    with_dictionary,
)
from offcoder.codecs.registry import MODELS
from offcoder.codecs.symbols import SymbolCodec, UserCodec
from offcoder.errors import SettingsError, SettingsTypeError
from offcoder.models.base import Model
from offcoder.registry import spec_of
from offcoder.spec import Named, Spec, keys_of
from offcoder.system import forks
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT

DEFAULT_MODEL = "order:k=0"
"""Where an estimator, a conversion or an alphabet is named, and no model."""
NO_EXTERNALS = Externals()


def resolve(
    level: int | None = None,
    model: Named | None = None,
    estimator: Named | None = None,
    conversion: str | None = None,
    alphabet: str | None = None,
    dictionary: Any = None,
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
) -> Codec:
    """The codec for these options: for an archive, and to measure."""
    specs, level = (spec_of("estimator", estimator), conversion, alphabet), checked_level(level)
    is_plain = model is None and specs == (None, None, None)
    externals = Externals(None, checked_dictionary(dictionary), memory_limit)
    if dictionary is not None:
        if not is_plain:
            raise SettingsError("a dictionary has its own model, which its level chose in training")
        return codec_of(with_dictionary(dictionary.id), externals)
    if is_plain:
        return codec_of(method_at(level), externals)
    model = DEFAULT_MODEL if model is None else spelt_out(spec_of("model", model))
    named: Any = ("" if spec is None else str(Spec.parse(spec)) or ":" for spec in specs)
    given = Method(model, *named)._replace(is_from_header=False)
    for spec in filter(None, given[:4]):  # a released header may hold such a spec
        if len(keys := Spec.parse(spec).params) > len(set(map(str.lower, keys))):
            raise SettingsError(f"{spec!r}: a key is given twice")
    return _built(given, externals, level)


def codec_of(method: Method, externals: Externals = NO_EXTERNALS) -> Codec:
    """The codec that a header names. It refuses now whatever it does not know."""
    if method in _LEVELS:
        return _of_a_level(method, externals.memory_limit)
    if method.dictionary:
        from offcoder.codecs.dictionary import DictionaryCodec

        return DictionaryCodec(method, externals)
    (codec := _built(method, externals)).check()
    return codec


_LEVELS = {method for method in PRESET_METHODS.values() if method == Method(method.model)}


@functools.lru_cache
def _of_a_level(method: Method, memory_limit: int) -> Codec:
    return _built(method, Externals(memory_limit=memory_limit))


def _built(given: Method, externals: Externals, level: int | None = None) -> Codec:
    """Installed plugins run only for options, and for an archive that says that it needs them."""
    kind, spec = _entry(given.model, may_load=given.needs_user_code or not given.is_from_header)
    if is_model(kind):
        codec = SymbolCodec if spec.name in MODELS.built_in else UserCodec
        return codec(given, externals, kind(**spec.arguments(kind)))
    keys = spec.arguments(kind, 2) or (
        {"level": level} if level and "level" in keys_of(kind) else {}
    )
    return kind(given, externals, **keys)  # type: ignore[no-any-return]


def _entry(model: str, may_load: bool = True) -> tuple[Any, Spec]:
    spec = Spec.parse(model)
    if may_load and spec.name not in MODELS:
        with forks.postponed:
            from offcoder import plugins
        plugins.load_installed()
    keys = {key: value for key, value in spec.params.items() if key.lower() != "tolerance"}
    return MODELS[spec.name], Spec(spec.name, keys)


def is_model(entry: Any) -> bool:
    return isinstance(entry, type) and issubclass(entry, Model)


def takes_level(model: str | None) -> bool:
    """Some codecs do, unless `model` has keys of its own."""
    kind, spec = _entry(model or DEFAULT_MODEL)
    return not (spec.params or is_model(kind)) and "level" in keys_of(kind)


def checked_dictionary(dictionary: Any) -> Any:
    if dictionary is not None and not hasattr(dictionary, "model"):
        raise SettingsTypeError(
            "dictionary must be from offcoder.train or offcoder.Dictionary.load"
        )
    return dictionary


class Portable:
    """A codec for a job. In another process it is built anew, when the job has its plugins."""

    def __init__(self, method: Method, externals: Externals, codec: Codec | None = None) -> None:
        self._method, self._externals, self._codec = method, externals, codec

    @classmethod
    def of(cls, codec: Codec) -> "Portable":
        return cls(codec.method, codec.externals, codec)

    def __call__(self) -> Codec:
        return self._codec or codec_of(self._method, self._externals)

    def __reduce__(self) -> tuple[Any, ...]:
        return Portable, (self._method, self._externals)
