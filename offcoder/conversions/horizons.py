"""How far a lattice may reach, and what building it takes."""

from offcoder.conversions.graph import MOST_EDGES
from offcoder.errors import LimitError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.states import edges_within, longest_within, states_up_to
from offcoder.spec import whole_number

MOST_WORK = 1 << 28
DEFAULT_WORK = 9_000_000
"""Less than a second. It sets the horizon of plain `mix`."""
BYTES_PER_STATE = 48


def most_edges(estimator: Estimator) -> int:
    # The cap on work stops an archive from asking for a long set-up. A user's code is trusted.
    return MOST_EDGES if estimator.python_code else min(MOST_EDGES, MOST_WORK // estimator.effort)


def default_edges(estimator: Estimator) -> int:
    return DEFAULT_WORK // estimator.effort


def largest_horizon(estimator: Estimator) -> int:
    return longest_within(estimator.structure, estimator.d, most_edges(estimator))


def default_horizon(estimator: Estimator) -> int:
    return longest_within(estimator.structure, estimator.d, default_edges(estimator))


def seconds_per_edge(estimator: Estimator) -> float:
    return 1e-7 + (0 if estimator.python_code else 3e-8 * estimator.effort)


def building_seconds(estimator: Estimator, d: int, horizon: int) -> float:
    """On `d` symbols or fewer."""
    edges = edges_within(estimator.structure, d, horizon, most_edges(estimator))
    return edges * seconds_per_edge(estimator)


def checked_horizon(estimator: Estimator, horizon: int) -> int:
    horizon, largest = whole_number("horizon", horizon, 0, 1 << 62), largest_horizon(estimator)
    if horizon > largest:
        raise LimitError(
            f"horizon {horizon} is too large for {estimator.spec} on {estimator.d} symbols; "
            f"the largest that works is {largest}"
        )
    return horizon


def bytes_needed(estimator: Estimator, horizon: int) -> int:
    return BYTES_PER_STATE * states_up_to(estimator.structure, estimator.d, horizon)
