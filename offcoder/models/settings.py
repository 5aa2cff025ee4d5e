"""From the caller's options to the settings that an archive records."""

from offcoder.alphabets.registry import find_alphabet
from offcoder.models.codec import Settings
from offcoder.models.levels import checked_level, model_at
from offcoder.models.method import DEFAULT_CONVERSION, Method
from offcoder.models.registry import DEFAULT_MODEL, find_model


def choose_settings(
    level: int | None = None,
    model: str | None = None,
    estimator: str | None = None,
    conversion: str | None = None,
    alphabet: str | None = None,
) -> Settings:
    """Fill in every default, and check all that can be checked without the data."""
    level = checked_level(level)
    if model is None and estimator is None and conversion is None and alphabet is None:
        return Settings(model_at(level))
    chosen = find_model(DEFAULT_MODEL if model is None else model, level)
    symbols = find_alphabet(alphabet)
    chosen.check_alphabet(symbols.largest)
    method = Method(
        chosen.default_estimator if estimator is None else estimator,
        DEFAULT_CONVERSION if conversion is None else conversion,
    )
    size_is_known = symbols.fixed or chosen.binary
    chosen.check_estimator(method)
    converted = chosen.convert(method, symbols.largest) if size_is_known else method.sample()
    chosen.check(converted)
    return Settings(
        chosen.full_spec,
        converted.estimator.full_spec,
        converted.full_spec(for_any_alphabet=not size_is_known),
        symbols.full_spec,
        needs_user_code=chosen.decodes_with_estimator and bool(converted.estimator.python_code),
    )
