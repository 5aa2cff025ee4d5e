"""What a converted estimator offers to the models."""

from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.ready import ReadyRule

UNENDING = (1 << 31) - 2
"""The most symbols that one context can count."""


class Conversion:
    """An estimator with a conversion. Building one only checks; `start` does the set-up."""

    spec: str
    """With its horizon filled in."""
    goes_with = "any estimator"
    normalized = True
    longest = UNENDING
    set_up_bytes = 0
    depends_on_order = False
    """Whether two strings with the same counts can lead to different predictions."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    @property
    def ends(self) -> bool:
        return self.longest < UNENDING

    @property
    def predicts_as_n1(self) -> bool:
        return self.estimator.time_consistent

    def full_spec(self, for_any_alphabet: bool) -> str:
        """With every key that `spec` leaves to a default."""
        return self.spec

    def step_seconds(self, d: int) -> float:
        """About the most that one of `d` symbols takes, on one core of today."""
        return 2 * self.estimator.step_seconds(d)

    def set_up_seconds(self, d: int) -> float:
        """The same for `start`."""
        return 0.0

    def start(self) -> ReadyRule:
        raise NotImplementedError

    def bound(self, n: int) -> float | None:
        """A proven bound on the regret on any string of length `n`, in bits."""
        return None

    def impossible(self, reason: str, nearest: str) -> SettingsError:
        name = self.estimator.spec
        return SettingsError(f"{name} {reason}; the nearest that works is {name} with {nearest}")
