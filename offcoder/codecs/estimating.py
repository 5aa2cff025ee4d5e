"""Codecs that take an estimator and a conversion."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from offcoder.alphabets.registry import find_alphabet
from offcoder.codecs.base import Codec, Externals, Method, Names
from offcoder.coder.tolerance import checked_tolerance
from offcoder.errors import SettingsError
from offcoder.spec import Spec
from offcoder.system import forks

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion
    from offcoder.estimators.machinery.base import Estimator

DEFAULT_CONVERSION = "n1"


class EstimatingCodec(Codec):
    """The levels never ask for their conversion, and so start without importing any."""

    takes_estimator = decodes_with_estimator = True
    """The second is False if all that it takes from the estimator is in the payload."""

    def __init__(self, given: Method, externals: Externals, name: str, default: str) -> None:
        """`default` is the estimator for options that name none."""
        super().__init__(given, externals, name)
        self.alphabet = find_alphabet(given.alphabet or None)
        self.estimator_spec = str(Spec.parse(given.estimator or default))
        self.conversion_spec = str(Spec.parse(given.conversion or DEFAULT_CONVERSION))
        self._latest: Conversion | None = None

    @abstractmethod
    def check_conversion(self, conversion: "Conversion") -> None: ...

    def estimated_symbols(self, estimator: "Estimator", d: int) -> int:
        """The size of the alphabet that the estimator sees."""
        return d

    def knows_estimated_symbols(self) -> bool:
        """Whether that is the same for every block."""
        return self.alphabet.fixed

    def conversion(self, d: int) -> "Conversion":
        """The converted estimator, as it is used on an alphabet of `d` symbols.

        It is kept, and so is what a user's estimator remembers, for as long as the codec.
        """
        latest, d = self._latest, self.estimated_symbols(self._any_estimator, d)
        if latest is None or latest.estimator.d != d:
            (estimator := self._estimator(d)).check()
            self.check_conversion(latest := self._converted(estimator))
            self._latest = latest
        return latest

    @cached_property
    def any_conversion(self) -> "Conversion":
        """For asking what it is and what it costs, where the alphabet is not known yet."""
        return self._converted(self._any_estimator)

    @cached_property
    def _any_estimator(self) -> "Estimator":
        return self._estimator(2)

    def _estimator(self, d: int) -> "Estimator":
        with forks.postponed:
            from offcoder.codecs import released
            from offcoder.estimators.registry import unchecked_estimator

        if not self.given.is_from_header:
            return unchecked_estimator(self.estimator_spec, d)
        is_users = self.given.needs_user_code if self.decodes_with_estimator else None
        return unchecked_estimator(released.full_estimator(self.estimator_spec), d, is_users)

    def _converted(self, estimator: "Estimator") -> "Conversion":
        with forks.postponed:
            from offcoder.codecs import released
            from offcoder.conversions.registry import converted

        spec = self.conversion_spec
        return converted(
            estimator,
            released.full_conversion(spec, estimator) if self.given.is_from_header else spec,
        )

    def names(self, d: int) -> Names:
        self.check_alphabet(d)
        conversion = self.conversion(d)
        return Names(self.name, conversion.estimator.spec, conversion.spec)

    @cached_property
    def tolerance(self) -> float:
        """The factor 1 ± this by which a decoder's probabilities may differ."""
        return tolerance_in(self.method.model) or 0.0

    @cached_property
    def method(self) -> Method:
        self.check_alphabet(self.alphabet.largest)
        if self.given.is_from_header:
            if self.decodes_with_estimator:
                self.check_conversion(self.any_conversion)
            return self.given
        is_known = self.knows_estimated_symbols()
        conversion = self.conversion(self.alphabet.largest) if is_known else self.any_conversion
        self.check_conversion(conversion)
        estimator = conversion.estimator
        needs_user_code = self.decodes_with_estimator and bool(estimator.python_code)
        return Method(
            self.with_tolerance(estimator.tolerance if needs_user_code else None),
            estimator.full_spec,
            conversion.full_spec(for_any_alphabet=not is_known),
            self.alphabet.full_spec,
            needs_user_code,
        )

    def with_tolerance(self, default: float | None) -> str:
        """The model's full spec. `default` is that of the user's code, if decoding runs any."""
        given = tolerance_in(self.given.model)
        if given and default is None:
            raise SettingsError(
                "a tolerance is for the user's code: built-in code is exact everywhere"
            )
        tolerance = default if given is None else given
        keys = {"tolerance": tolerance} if tolerance else {}
        return str(Spec.parse(self.full_name).with_defaults(keys))


def tolerance_in(model: str) -> float | None:
    """Every model takes this key."""
    tolerance = Spec.parse(model).get("tolerance")
    return None if tolerance is None else checked_tolerance(tolerance)
