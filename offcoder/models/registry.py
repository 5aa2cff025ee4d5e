"""Models by name. Each is imported when it is first asked for."""

from offcoder import plugins
from offcoder.models.base import Model
from offcoder.models.codec import BlockCodec, Settings
from offcoder.models.symbol_codec import SymbolCodec
from offcoder.registry import Registry
from offcoder.spec import Spec, keys_of

DEFAULT_MODEL = "order:k=0"
MODELS: Registry[type[Model]] = Registry(
    "model",
    {
        "order": "offcoder.models.order.model:Order",
        "backoff": "offcoder.models.backoff:Backoff",
        "ngram": "offcoder.models.ngram.model:Ngram",
        "ctw": "offcoder.models.ctw:Ctw",
        "mixing": "offcoder.models.mixing.model:Mixing",
    },
)


def find_model(text: str, level: int | None = None) -> Model:
    """`level` goes to a model that takes one, unless `text` has keys of its own."""
    spec = Spec.parse(text)
    kind = MODELS[spec.name]
    if level is not None and not spec.params and "level" in keys_of(kind):
        spec = Spec(spec.name, {"level": level})
    return kind(**spec.arguments(kind))


def find_codec(settings: Settings) -> BlockCodec:
    if settings.needs_user_code:
        plugins.load_installed()
    model = find_model(settings.model)
    return model.own_codec(settings) or SymbolCodec(settings, model)
