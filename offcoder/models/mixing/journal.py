"""Noting what the engine changes in its large tables, so that it can be undone as quickly."""

from typing import NamedTuple, Protocol

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, uint64
from offcoder.kernels.memory import Record, record, record_type
from offcoder.kernels.vectors import Width, load, store

BUCKET = 16
"""A check, then the histories of the 15 decisions of four levels. Two share a cache line."""
BUCKET_LANES = vectors.width(BUCKET)
COUNTS = record_type(buckets=np.int64, sets=np.int64, slots=np.int64, followers=np.int64)


class Notes(Protocol):
    """Each is told of something just before it changes."""

    def note_bucket(self, table: np.ndarray, start: int) -> None: ...

    def note_set(self, start: int) -> None:
        """Of weights."""

    def note_slot(self, table: np.ndarray, slot: int) -> None:
        """Of the match models."""

    def note_follower(self, followers: np.ndarray, pair: int) -> None: ...


class NoJournal(NamedTuple):
    def note_bucket(self, table: np.ndarray, start: int) -> None:
        pass

    def note_set(self, start: int) -> None:
        pass

    def note_slot(self, table: np.ndarray, slot: int) -> None:
        pass

    def note_follower(self, followers: np.ndarray, pair: int) -> None:
        pass


class Journal(NamedTuple):
    counts: Record
    bucket_starts: np.ndarray
    buckets: np.ndarray
    sets: np.ndarray
    slots: np.ndarray
    followers: np.ndarray
    """`slots` and `followers` hold `index << 32 | old value`."""

    def note_bucket(self, table: np.ndarray, start: int) -> None:
        self.bucket_starts[uint64(self.counts.buckets)] = start
        store(self.buckets, self.counts.buckets * BUCKET, load(table, start, BUCKET_LANES))
        self.counts.buckets += 1

    def note_set(self, start: int) -> None:
        self.sets[uint64(self.counts.sets)] = start
        self.counts.sets += 1

    def note_slot(self, table: np.ndarray, slot: int) -> None:
        self.slots[uint64(self.counts.slots)] = (slot << 32) | table[uint64(slot)]
        self.counts.slots += 1

    def note_follower(self, followers: np.ndarray, pair: int) -> None:
        self.followers[uint64(self.counts.followers)] = (pair << 32) | followers[uint64(pair)]
        self.counts.followers += 1


def new_journal(length: int, buckets: int, sets: int, matches: int) -> Journal:
    """For `length` bytes, each of which changes at most so many things of each kind."""
    return Journal(
        record(COUNTS),
        np.empty(length * buckets, np.int32),
        np.empty(length * buckets * BUCKET, np.uint16),
        np.empty(length * sets, np.int32),
        np.empty(length * matches, np.int64),
        np.empty(length, np.int64),
    )


@inline
def _put_back(notes: np.ndarray, count: int, table: np.ndarray) -> None:
    for i in range(count - 1, -1, -1):
        table[uint64(notes[uint64(i)] >> 32)] = notes[uint64(i)] & 0xFFFFFFFF


@inline
def undo_tables(
    journal: Journal, table: np.ndarray, slots: np.ndarray, followers: np.ndarray
) -> None:
    counts = journal.counts
    for i in range(counts.buckets - 1, -1, -1):
        store(
            table, journal.bucket_starts[uint64(i)], load(journal.buckets, i * BUCKET, BUCKET_LANES)
        )
    _put_back(journal.slots, counts.slots, slots)
    _put_back(journal.followers, counts.followers, followers)
    counts.buckets = counts.slots = counts.followers = counts.sets = 0


@inline
def undo_weights(
    journal: Journal, weights: np.ndarray, first: np.ndarray, set_lanes: Width
) -> None:
    """Before `undo_tables`."""
    for start in journal.sets[: journal.counts.sets]:
        store(weights, start, load(first, start, set_lanes))
