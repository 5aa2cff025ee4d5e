"""Keeping a forked child usable: it inherits locks, but not the threads that would release them."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable

postponed = threading.RLock()
"""While this is held, no fork happens. For short steps that take locks which are not ours, as an
import does."""

_locks: "weakref.WeakValueDictionary[Hashable, threading.RLock]" = weakref.WeakValueDictionary()


def lock_for(*key: Hashable) -> "threading.RLock":
    """So that one thread makes what `key` names, while the others wait. A child has its own."""
    with postponed:
        return _locks.setdefault(key, threading.RLock())


def in_child(reset: Callable[[], object]) -> None:
    """Have `reset` called in each forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


in_child(_locks.clear)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=postponed.acquire,
        after_in_parent=postponed.release,
        after_in_child=postponed.release,
    )
