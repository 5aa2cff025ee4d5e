"""Models by name."""

from offcoder.models.backoff import Backoff
from offcoder.models.base import Model
from offcoder.models.ctw import Ctw
from offcoder.models.mixing.model import Mixing
from offcoder.models.order import Order
from offcoder.spec import Registry, Spec

DEFAULT_MODEL = "order:k=0"
MODELS: Registry[type[Model]] = Registry(
    "model", {"order": Order, "backoff": Backoff, "ctw": Ctw, "mixing": Mixing}
)


def find_model(text: str) -> Model:
    spec = Spec.parse(text)
    kind = MODELS[spec.name]
    return kind(**spec.arguments(kind))
