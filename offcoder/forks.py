"""Keeping a forked child usable: it inherits locks, but not the threads that would release them."""

import os
import threading
from collections.abc import Callable

postponed = threading.RLock()
"""While this is held, no fork happens. For short steps that take locks which are not ours, as an
import does."""


def in_child(reset: Callable[[], object]) -> None:
    """Have `reset` called in each forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=postponed.acquire,
        after_in_parent=postponed.release,
        after_in_child=postponed.release,
    )
