"""Models by name. Each is imported when it is first asked for."""

import functools

from offcoder import plugins
from offcoder.coder.tolerance import checked_tolerance
from offcoder.models.base import Model
from offcoder.models.codec import BlockCodec, Settings, Supplies
from offcoder.models.dictionary_codec import DictionaryCodec
from offcoder.models.levels import PRESETS
from offcoder.models.method import Method
from offcoder.models.parted_codec import finding_far_repeats
from offcoder.models.symbol_codec import SymbolCodec
from offcoder.registry import Registry
from offcoder.spec import Spec, keys_of

DEFAULT_MODEL = "order:k=0"
NO_SUPPLIES = Supplies()
LEVEL_SETTINGS = {Settings(preset.model) for preset in PRESETS}
MODELS: Registry[type[Model]] = Registry(
    "model",
    {
        "order": "offcoder.models.order.model:Order",
        "backoff": "offcoder.models.backoff:Backoff",
        "ngram": "offcoder.models.ngram.model:Ngram",
        "ctw": "offcoder.models.ctw:Ctw",
        "mixing": "offcoder.models.mixing.model:Mixing",
        "sorting": "offcoder.models.sorting.model:Sorting",
        "lm": "offcoder.models.lm.model:Lm",
    },
)


def _kind_of(text: str) -> tuple[type[Model], Spec, float | None]:
    """Every model takes the key `tolerance`."""
    spec = Spec.parse(text)
    if spec.name not in MODELS:
        plugins.load_installed()
    keys = {key: value for key, value in spec.params.items() if key.lower() != "tolerance"}
    given = [value for key, value in spec.params.items() if key not in keys]
    return MODELS[spec.name], Spec(spec.name, keys), checked_tolerance(given[0]) if given else None


def takes_level(text: str) -> bool:
    """Some built-in models do, unless `text` has keys of its own."""
    kind, spec, _ = _kind_of(text)
    return not (spec.params or kind.is_users) and "level" in keys_of(kind)


def find_model(text: str, level: int | None = None) -> Model:
    kind, spec, _ = _kind_of(text)
    if level is not None and takes_level(text):
        spec = Spec(spec.name, {"level": level})
    return kind(**spec.arguments(kind))


def given_tolerance(text: str) -> float | None:
    return _kind_of(text)[2]


def find_codec(settings: Settings, supplies: Supplies = NO_SUPPLIES) -> BlockCodec:
    if settings.dictionary:
        return DictionaryCodec(settings, supplies)
    return _shared_codec(settings) if settings in LEVEL_SETTINGS else _new_codec(settings, supplies)


@functools.cache
def _shared_codec(settings: Settings) -> BlockCodec:
    return _new_codec(settings, NO_SUPPLIES)


def _new_codec(settings: Settings, supplies: Supplies) -> BlockCodec:
    if settings.needs_user_code:
        plugins.load_installed()
    else:
        MODELS.check(Spec.parse(settings.model).name)
    kind, spec, tolerance = _kind_of(settings.model)
    model = kind.from_archive(spec, supplies.folder)
    model.tolerance = tolerance or 0.0
    is_users = settings.needs_user_code if model.decodes_with_estimator else None
    method = Method(settings.estimator, settings.conversion, True, is_users)
    if model.decodes_with_estimator:
        method.sample()  # refuses unknown names now
    codec = model.own_codec(settings, method) or SymbolCodec(settings, model, method)
    codec = finding_far_repeats(codec) if model.finds_far_repeats else codec
    codec.supplies = supplies
    return codec
