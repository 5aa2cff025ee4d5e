"""What a converted estimator offers to the models."""

from offcoder.errors import SettingsError
from offcoder.estimators.base import Estimator
from offcoder.estimators.rule import Online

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

    def start(self) -> Online:
        raise NotImplementedError

    def bound(self, n: int) -> float | None:
        """A proven bound on the regret on any string of length `n`, in bits."""
        return None

    def impossible(self, reason: str, nearest: str) -> SettingsError:
        name = self.estimator.spec
        return SettingsError(f"{name} {reason}; the nearest that works is {name} with {nearest}")
