"""From the caller's options to the settings that an archive records, and their codec."""

from typing import Any

from offcoder.alphabets.base import Alphabet
from offcoder.alphabets.registry import find_alphabet
from offcoder.errors import SettingsError
from offcoder.models.base import Model
from offcoder.models.codec import BlockCodec, Settings, Supplies
from offcoder.models.dictionary_codec import checked_dictionary
from offcoder.models.levels import checked_level, model_at
from offcoder.models.method import DEFAULT_CONVERSION, Method
from offcoder.models.registry import DEFAULT_MODEL, find_codec, find_model, given_tolerance
from offcoder.spec import Spec


def choose_codec(
    level: int | None = None,
    model: str | None = None,
    estimator: str | None = None,
    conversion: str | None = None,
    alphabet: str | None = None,
    dictionary: Any = None,
) -> BlockCodec:
    """Fill in every default, and check all that can be checked without the data."""
    is_plain = model is None and estimator is None and conversion is None and alphabet is None
    if checked_dictionary(dictionary) is not None:
        if not is_plain:
            raise SettingsError("a dictionary has its own model, which its level chose in training")
        checked_level(level)
        return find_codec(Settings.with_dictionary(dictionary.id), Supplies(dictionary=dictionary))
    level = checked_level(level)
    if is_plain:
        return find_codec(Settings(model_at(level)))
    model = DEFAULT_MODEL if model is None else model
    chosen, symbols = find_model(model, level), find_alphabet(alphabet)
    chosen.check_alphabet(symbols.largest)
    if chosen.uses_estimator:
        settings, tolerance = _with_estimator(chosen, symbols, estimator, conversion)
    else:
        chosen.check_needs_no_method(estimator, conversion)
        settings = Settings(
            chosen.full_spec, alphabet=symbols.full_spec, needs_user_code=chosen.is_users
        )
        tolerance = chosen.tolerance
    given = given_tolerance(model)
    if given and not settings.needs_user_code:
        raise SettingsError("a tolerance is for the user's code: built-in code is exact everywhere")
    if tolerance := tolerance if given is None else given:
        spec = Spec.parse(settings.model).with_defaults({"tolerance": tolerance})
        settings = settings._replace(model=str(spec))
    return find_codec(settings, Supplies(chosen.folder))


def _with_estimator(
    model: Model, alphabet: Alphabet, estimator: str | None, conversion: str | None
) -> tuple[Settings, float]:
    """Also the tolerance that the estimator asks for."""
    method = Method(
        model.default_estimator if estimator is None else estimator,
        DEFAULT_CONVERSION if conversion is None else conversion,
    )
    model.check_estimator(method)
    size_is_known = alphabet.fixed or model.binary
    converted = model.convert(method, alphabet.largest) if size_is_known else method.sample()
    model.check(converted)
    needs_user_code = model.decodes_with_estimator and bool(converted.estimator.python_code)
    settings = Settings(
        model.full_spec,
        converted.estimator.full_spec,
        converted.full_spec(for_any_alphabet=not size_is_known),
        alphabet.full_spec,
        needs_user_code,
    )
    return settings, converted.estimator.tolerance if needs_user_code else 0.0
