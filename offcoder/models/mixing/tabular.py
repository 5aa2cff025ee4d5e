"""Features for lines, fields and records of one length, which the strong recipes add."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64
from offcoder.kernels.memory import Record
from offcoder.models.mixing import features as f
from offcoder.models.mixing.features import KIND, LINE_END, NEWLINE, PADDING, SPACE, Past
from offcoder.models.mixing.journal import Notes

WIDEST_ROW = PADDING // 2
VOTES_TO_WIN = 8
SEPARATES = f.byte_table({",;|\t": 1}, np.zeros(256))


@inline
def _guess_record_length(place: Record, byte: int) -> None:
    """A byte that recurs twice at the same distance votes for that distance."""
    gap = place.position - place.last_seen[byte]
    if gap == place.last_gap[byte] and 2 < gap <= WIDEST_ROW:
        place.votes += 1 if gap == place.candidate else -1
        if place.votes <= 0:
            place.candidate, place.votes = gap, 1
        elif place.votes > VOTES_TO_WIN:
            place.record_length, place.votes = gap, VOTES_TO_WIN
    place.last_seen[byte], place.last_gap[byte] = place.position, gap


@inline
def observe_tabular(followers: np.ndarray, journal: Notes, past: Past, byte: int) -> None:
    place, features = past.place, past.place.features
    features[f.BYTE_2] = (place.last_8 >> 8) & 255
    ends_token = SEPARATES[byte] or KIND[byte] in (SPACE, LINE_END)
    features[f.TOKEN] = 0 if ends_token else f.extended(features[f.TOKEN], byte)
    features[f.FIELD] = (features[f.FIELD] + SEPARATES[byte]) * (byte != NEWLINE)
    if byte == NEWLINE:
        place.previous_line, place.line = place.line, place.position
    above = place.previous_line + place.position - place.line
    features[f.ABOVE] = past.history[above] if above < place.line else 0
    pair = (place.last_8 >> 8) & 0xFFFF
    journal.note_follower(followers, pair)
    followers[pair] = (followers[pair] << 8) | byte
    features[f.FOLLOWERS] = followers[place.last_8 & 0xFFFF]
    _guess_record_length(place, byte)
    above = place.position - place.record_length
    features[f.RECORDS_ABOVE] = past.history[above] | (
        int64(past.history[above - place.record_length]) << 8
    )


class Tabular(NamedTuple):
    followers: np.ndarray
    """For each pair of bytes."""

    def observe_more(self, journal: Notes, past: Past, byte: int) -> None:
        observe_tabular(self.followers, journal, past, byte)
