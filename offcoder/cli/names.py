"""The registries, for listing and completing names."""

from typing import Any


def registries() -> dict[str, Any]:
    from offcoder.alphabets.registry import ALPHABETS
    from offcoder.codecs.registry import MODELS
    from offcoder.conversions.registry import CONVERSIONS
    from offcoder.estimators.registry import ESTIMATORS
    from offcoder.plugins import load_installed

    load_installed()
    return {registry.kind: registry for registry in (ESTIMATORS, CONVERSIONS, MODELS, ALPHABETS)}
