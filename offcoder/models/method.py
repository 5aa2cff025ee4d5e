"""An estimator with a conversion, by their specs, for whichever alphabet a model comes to need."""

from typing import TYPE_CHECKING, Any

from offcoder.spec import Spec
from offcoder.system import forks

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion
    from offcoder.estimators.machinery.base import Estimator

DEFAULT_ESTIMATOR = "kt"
DEFAULT_CONVERSION = "n1"
USUAL_METHOD = "kt", "n1"
"""That of the mixer wherever an archive names none. It is part of the format."""


class Method:
    """One serves one call of the library, and so does what a user's estimator remembers.

    The standard levels never ask for the conversion, and so start without importing any.
    """

    def __init__(
        self, estimator: str, conversion: str, is_stored: bool = False, is_users: bool | None = None
    ) -> None:
        """`is_users` says which is meant, where a user's estimator has a built-in one's name."""
        self.estimator, self.conversion = str(Spec.parse(estimator)), str(Spec.parse(conversion))
        self._is_stored, self._is_users = is_stored, is_users
        self._last: Conversion | None = None
        self._sample: Conversion | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Method, (self.estimator, self.conversion, self._is_stored, self._is_users)

    def on(self, d: int) -> "Conversion":
        """The converted estimator on `d` symbols."""
        last = self._last
        if last is None or last.estimator.d != d:
            last = self._last = self._build(d, checked=True)
        return last

    def sample(self) -> "Conversion":
        """For asking what it is and what it costs, where the alphabet is not known yet."""
        self._sample = self._sample or self._build(2, checked=False)
        return self._sample

    def kind(self) -> "Estimator":
        """The estimator, only for asking what kind it is."""
        return self._estimator(2)

    def _estimator(self, d: int) -> "Estimator":
        with forks.postponed:
            from offcoder.estimators.registry import unchecked_estimator
            from offcoder.models import released

        spec = released.full_estimator(self.estimator) if self._is_stored else self.estimator
        return unchecked_estimator(spec, d, self._is_users)

    def _build(self, d: int, checked: bool) -> "Conversion":
        with forks.postponed:
            from offcoder.conversions.registry import CONVERSIONS, converted
            from offcoder.models import released

        CONVERSIONS.check(Spec.parse(self.conversion).name)
        estimator = self._estimator(d)
        if checked:
            estimator.check()
        spec = (
            released.full_conversion(self.conversion, estimator)
            if self._is_stored
            else self.conversion
        )
        return converted(estimator, spec)
