"""An engine that goes back to where it started after each short string, so it is built once."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from offcoder.coder.stream import Stream
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, kernel
from offcoder.models.common.decisions import DEEPEST
from offcoder.models.mixing.contexts import Mixer
from offcoder.models.mixing.journal import Journal, new_journal, undo_tables, undo_weights
from offcoder.models.mixing.source import Engine, EngineSource

LEVELS_IN_A_BUCKET = 4


class Rewindable(NamedTuple):
    engine: Engine
    journal: Journal
    first_weights: np.ndarray
    followers: np.ndarray
    small: tuple[np.ndarray, ...]
    """The words of all else that changes."""
    first_small: tuple[np.ndarray, ...]


def rewindable(start: Engine, longest: int) -> Rewindable:
    """From where it stands now, for strings of at most `longest` bytes."""
    mixer, shape = start.mixer, start.mixer.shape
    buckets = DEEPEST // LEVELS_IN_A_BUCKET * len(shape.contexts)
    journal = new_journal(
        longest, buckets, DEEPEST * len(shape.selectors), start.matches.models.shape[1]
    )
    parts = mixer.maps, mixer.progress.base, mixer.cursors, mixer.places, start.matches.models
    small = tuple(part.reshape(-1).view(np.int64) for part in parts)
    sets = weights_by_set(mixer)
    # Most sets are never touched, and their pages of zeros cost nothing.
    first_weights, used = np.zeros(sets.shape, np.float32), used_sets(mixer)
    first_weights[used] = sets[used]
    journalled = start._replace(mixer=mixer._replace(journal=journal))
    followers = getattr(mixer.more_features, "followers", np.zeros(0, np.uint16))
    return Rewindable(
        journalled,
        journal,
        first_weights.reshape(-1),
        followers,
        small,
        tuple(part.copy() for part in small),
    )


def weights_by_set(mixer: Mixer) -> np.ndarray:
    return mixer.weights.reshape(-1, len(mixer.shape.inputs))


def used_sets(mixer: Mixer) -> np.ndarray:
    return np.flatnonzero(weights_by_set(mixer).view(np.int32).any(axis=1))


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def rewind(state: Rewindable, keeps_learnt: bool) -> None:
    """With `keeps_learnt`, the weights and the maps stay as they have become."""
    mixer = state.engine.mixer
    if not keeps_learnt:
        undo_weights(state.journal, mixer.weights, state.first_weights, mixer.shape.inputs)
    undo_tables(state.journal, mixer.table, state.engine.matches.table, state.followers)
    end = mixer.places[mixer.progress.lead].position
    for i in range(int(keeps_learnt), len(state.small)):
        _copy(state.first_small[i], state.small[i])
    # A second match model can point at the byte that is still to come.
    for position in range(mixer.places[mixer.progress.lead].position, end):
        mixer.history[position] = 0


class Reused(EngineSource):
    """`expect` says how many bytes it will code. After the last it rewinds, and joins `pool`."""

    def __init__(self, start: Engine, longest: int, pool: "EnginePool") -> None:
        self.rewindable: Any = Packed(rewindable(start, longest))
        super().__init__(self.rewindable.value.engine)
        self.slice_size, self._pool, self._left = longest + 1, weakref.ref(pool), 0

    def expect(self, length: int) -> "Reused":
        self._left = length
        return self

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        super().code(stream, symbols)
        self._left -= len(symbols)
        if not self._left and (pool := self._pool()):
            rewind(self.rewindable, False)
            pool.idle.append(self)


class EnginePool:
    """As many engines as threads have needed at once. One whose work was interrupted is dropped."""

    def __init__(self, build: Callable[[], Engine], longest: int) -> None:
        self._build, self._longest = build, longest
        self.idle: list[Reused] = []

    def take(self) -> Reused:
        try:
            return self.idle.pop()
        except IndexError:
            return Reused(self._build(), self._longest, self)
