"""From the caller's options to the settings that an archive records."""

from offcoder.archive.alphabets import find_alphabet
from offcoder.archive.format import RECIPE, Settings
from offcoder.conversions.registry import CONVERSIONS, DEFAULT_CONVERSION
from offcoder.estimators.registry import find_entry
from offcoder.models.mixing.levels import DEFAULT_LEVEL
from offcoder.models.mixing.model import Mixing
from offcoder.models.registry import DEFAULT_MODEL, find_model
from offcoder.spec import Spec


def choose_settings(
    level: int | None = None,
    model: str | None = None,
    estimator: str | None = None,
    conversion: str | None = None,
    alphabet: str | None = None,
) -> Settings:
    """Fill in the defaults, and check all that can be checked without the data."""
    at_level = Mixing(DEFAULT_LEVEL if level is None else level)
    if model is None:
        plain = estimator is None and conversion is None and alphabet is None
        model = "mixing" if plain else DEFAULT_MODEL
    chosen = at_level if Spec.parse(model) == Spec("mixing") else find_model(model)
    symbols = find_alphabet("bytes" if alphabet is None else alphabet)
    estimator = str(Spec.parse(chosen.default_estimator if estimator is None else estimator))
    conversion = str(Spec.parse(DEFAULT_CONVERSION if conversion is None else conversion))
    chosen.check_alphabet(symbols.largest)
    users = not find_entry(estimator).built_in
    if symbols.fixed or chosen.binary:
        conversion = chosen.convert(estimator, conversion, symbols.largest).spec
    else:
        CONVERSIONS[Spec.parse(conversion).name]
    if isinstance(chosen, Mixing):
        return Settings(f"{RECIPE}{chosen.number}", estimator, conversion, symbols.name)
    return Settings(chosen.spec, estimator, conversion, symbols.name, users)
