"""The mixer's codec, for another model that hands it some blocks."""

from offcoder.models.codec import BlockCodec, Settings
from offcoder.models.method import USUAL_METHOD, Method
from offcoder.models.mixing.model import Mixing
from offcoder.models.symbol_codec import SymbolCodec


def mixer_codec(recipe: int) -> BlockCodec:
    model = Mixing(recipe=recipe)
    return SymbolCodec(Settings(model.full_spec), model, Method(*USUAL_METHOD))
