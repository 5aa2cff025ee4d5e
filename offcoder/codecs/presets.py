"""The standard methods, and the levels that stand for them.

An archive stores a method's number, so a released row keeps its number and its model for ever.
Retuning a level adds a row, and moves the level to it.
"""

import functools
from typing import NamedTuple

from offcoder.codecs.base import Method
from offcoder.spec import Spec, Value, whole_number


class Preset(NamedTuple):
    number: int
    model: str
    levels: tuple[int, ...]
    estimator: str = "kt"


LM = (
    "lm:name=HuggingFaceTB/SmolLM2-135M,hash=sha256-abf67798f527d0a1a3f700b9302598f6,"
    "window=512,streams=16,n=12"
)
PRESETS = [
    Preset(1, "mixing:recipe=1", levels=()),
    Preset(2, "mixing:recipe=2", levels=()),
    Preset(3, "mixing:recipe=3", levels=()),
    Preset(4, "mixing:recipe=4", levels=()),
    Preset(5, LM, levels=(), estimator="fitted-weights"),
    Preset(6, "sorting:form=1", levels=()),
    Preset(7, "sorting:form=2", levels=()),
    Preset(8, "mixing:recipe=7", levels=()),
    Preset(9, "mixing:recipe=4,far=1", levels=()),
    Preset(10, "mixing:recipe=6,far=1", levels=()),
    Preset(11, "sorting:form=1,checks=1", levels=(1,)),
    Preset(12, "sorting:form=2,checks=1", levels=(2,)),
    Preset(13, "mixing:recipe=7,fields=1,checks=1", levels=(3,)),
    Preset(14, "mixing:recipe=8,fields=2,checks=1", levels=(4,)),
    Preset(15, "mixing:recipe=9,fields=3,checks=1", levels=(5,)),
    Preset(16, "mixing:recipe=2,fields=4,checks=1", levels=(6,)),
    Preset(17, "mixing:recipe=3,fields=5,checks=1", levels=(7,)),
    Preset(18, "mixing:recipe=4,fields=6,far=1,checks=1", levels=(8,)),
    Preset(19, "mixing:recipe=6,fields=6,far=1,checks=1", levels=(9,)),
    Preset(
        20,
        "lm:name=EleutherAI/pythia-14m,hash=sha256-a5b0aeade679cae3f1947a77d3b7f94f,"
        "window=128,streams=16,n=5,seen=1,rival=9",
        levels=(10,),
        estimator="fitted-weights",
    ),
    Preset(21, f"{LM},rival=9", levels=(11,), estimator="fitted-weights"),
]
PRESET_METHODS = {preset.number: Method(preset.model, preset.estimator) for preset in PRESETS}
DEFAULT_LEVEL, BEST_WITHOUT_NETWORK, HIGHEST_LEVEL = 6, 9, 11


def checked_level(level: int | None, highest: int = HIGHEST_LEVEL) -> int:
    return DEFAULT_LEVEL if level is None else whole_number("level", level, 1, highest)


@functools.cache
def method_at(level: int) -> Method:
    return next(PRESET_METHODS[preset.number] for preset in PRESETS if level in preset.levels)


def with_dictionary(identity: str) -> Method:
    return Method("mixing", dictionary=identity)


def keys_at(level: int, name: str) -> dict[str, Value]:
    """Of the nearest level whose model has this name."""
    specs = {own: Spec.parse(preset.model) for preset in PRESETS for own in preset.levels}
    nearest = min(
        (own for own in specs if specs[own].name == name), key=lambda own: abs(own - level)
    )
    return specs[nearest].params


def spelt_out(model: str) -> str:
    """What `by_level` calls a level with a network stands for all its keys."""
    name = str(Spec.parse(model)).lower()
    with_network = (method_at(n).model for n in range(BEST_WITHOUT_NETWORK + 1, HIGHEST_LEVEL + 1))
    return next((full for full in with_network if by_level(full) == name), model)


def by_level(model: str) -> str:
    """A stored model as users know it: under the highest level that has it, if one does."""
    for preset in PRESETS:
        if preset.model == model and preset.levels:
            return f"{Spec.parse(model).name}:level={max(preset.levels)}"
    return model
