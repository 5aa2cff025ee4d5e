"""The dictionary file, byte by byte. `docs/format.md` specifies it."""

import zlib

import numpy as np
import xxhash

from offcoder import varint
from offcoder.archive.format import DICTIONARY_ID_BYTES
from offcoder.errors import DamagedError, OffcoderError
from offcoder.models.mixing.building import weight_sets
from offcoder.models.mixing.engine import INPUTS
from offcoder.models.mixing.histories import STATES
from offcoder.models.mixing.priming import Learnt, Primed
from offcoder.models.mixing.recipes import RECIPES
from offcoder.trained.files import DICTIONARY, MAGIC, NGRAM_MODEL

HEAD_BYTES = len(MAGIC) + 1 + DICTIONARY_ID_BYTES
MOST_TEXT = 17 << 20
MOST_BYTES = 32 << 20
"""Of the file, and of its body."""
DAMAGED = "the dictionary is damaged"


def _id_of(body: bytes) -> bytes:
    return xxhash.xxh3_128_digest(body)[:DICTIONARY_ID_BYTES]


def stored_id(stored: bytes) -> bytes:
    return stored[HEAD_BYTES - DICTIONARY_ID_BYTES : HEAD_BYTES]


def write(model: Primed, learnt: Learnt) -> bytes:
    numbers = model.recipe, model.record_end, len(model.text), len(learnt.sets)
    arrays = learnt.maps.astype("<i8"), learnt.sets.astype("<u4"), learnt.weights.astype("<f2")
    body = b"".join(
        [*map(varint.encode, numbers), model.text, *(part.tobytes() for part in arrays)]
    )
    return MAGIC + bytes([DICTIONARY]) + _id_of(body) + zlib.compress(body)


def _body(stored: bytes) -> bytes:
    if not stored.startswith(MAGIC):
        raise DamagedError("not an offcoder dictionary; `offcoder train` makes one from any file")
    if stored.startswith(MAGIC + bytes([NGRAM_MODEL])):
        raise OffcoderError("this is an n-gram model, which scores: only a dictionary compresses")
    if stored[len(MAGIC) : len(MAGIC) + 1] > bytes([DICTIONARY]):
        raise OffcoderError("the dictionary is damaged or needs a newer offcoder")
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(memoryview(stored)[HEAD_BYTES:], MOST_BYTES)
    except zlib.error:
        raise DamagedError(DAMAGED) from None
    if (
        not inflater.eof
        or inflater.unused_data
        or stored[len(MAGIC) : HEAD_BYTES] != bytes([DICTIONARY]) + _id_of(body)
    ):
        raise DamagedError(f"{DAMAGED} or cut short")
    return body


def read(stored: bytes) -> Primed:
    cursor = varint.Cursor(body := _body(stored))
    number, record_end, length, count = (varint.decode(cursor.read) for _ in range(4))
    if number not in RECIPES or not RECIPES[number].can_rewind:
        raise OffcoderError("the dictionary is damaged or needs a newer offcoder")
    recipe, text = RECIPES[number], cursor.read(length)
    maps = np.frombuffer(cursor.read(8 * STATES * recipe.lanes), "<i8")
    sets = np.frombuffer(cursor.read(4 * count), "<u4")
    weights = np.frombuffer(cursor.read(2 * count * INPUTS * recipe.lanes), "<f2")
    corrections = maps.view("<f4")[1::2]
    is_finite = np.isfinite(weights).all() and (np.abs(corrections) < np.inf).all()
    fits = record_end < 256 and length <= MOST_TEXT and sets.max(initial=0) < weight_sets(recipe)
    if cursor.position != len(body) or not (is_finite and fits and ((maps & (1 << 31)) == 0).all()):
        raise DamagedError(DAMAGED)
    if (np.diff(sets.astype(np.int64)) <= 0).any():
        raise DamagedError(DAMAGED)
    return Primed(
        number, text, record_end, Learnt(maps, sets, weights.reshape(count, INPUTS * recipe.lanes))
    )
