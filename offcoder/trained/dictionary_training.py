"""Making a dictionary from any amount of samples, in bounded memory and time."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
import xxhash

from offcoder.archive.writing import compress
from offcoder.buffers import Buffer, byte_view
from offcoder.codecs.presets import checked_level
from offcoder.coder.interval import ENCODE
from offcoder.errors import InputError
from offcoder.models.common.decisions import byte_counts
from offcoder.models.mixing.priming import LONGEST_RECORD, Learnt, Primed
from offcoder.models.mixing.records import Records
from offcoder.models.mixing.reusing import used_sets, weights_by_set
from offcoder.system import progress
from offcoder.trained import dictionary_file as stored
from offcoder.trained.dictionary import Dictionary, HeldOut
from offcoder.trained.texts import as_bytes

RECIPE_OF_LEVEL = dict(zip(range(1, 10), (5, 5, 5, 5, 5, 5, 2, 2, 3), strict=True))
DRAWN_BYTES = 4 << 20
"""Of records, drawn evenly from all. Those that are not kept still train the weights."""
KEPT_BYTES = 1 << 20
KEPT_OF_FILES = 16 << 20
"""A sample that is too long for a record is a file. Files are kept whole, in order, up to this."""
HELD_OUT_ONE_IN, MOST_HELD_OUT = 20, 500
LEAST_WEIGHT = 0.05
"""A set of weights that has moved less is not worth storing."""


def _drawn(samples: Iterable[Buffer | str]) -> tuple[list[bytes], list[bytes]]:
    """Records in a shuffled order that is the same everywhere, and files."""
    heap: list[tuple[int, bytes]] = []
    files, size, room, least = [], 0, KEPT_OF_FILES, 0
    for number, sample in enumerate(samples):
        if (
            len(view := byte_view(as_bytes(sample) if isinstance(sample, str) else sample))
            > LONGEST_RECORD
        ):
            files += [bytes(view[:room])] if room > 0 else []
            room -= len(view) + 1
        elif view and (priority := xxhash.xxh3_64_intdigest(b"", number)) >= least:
            heapq.heappush(heap, (priority, bytes(view)))
            size += len(view) + 1
            while size > DRAWN_BYTES:
                least, dropped = heapq.heappop(heap)
                size -= len(dropped) + 1
    return [sample for _, sample in sorted(heap, reverse=True)], files


def _record_end(samples: list[bytes]) -> int:
    """The rarest byte. A line feed if it can be, so that a file of lines reads as records."""
    counts = byte_counts(np.frombuffer(b"".join(samples), np.uint8))
    return int(counts.argmin()) if counts[ord("\n")] else ord("\n")


def _learnt(model: Primed, others: list[bytes]) -> Learnt:
    """Learn from the model's text, and then from each other record as if it were the next."""
    records = Records(model)
    for done, record in enumerate(others, 1):
        records.convert(ENCODE, record, keeps_learnt=True)
        progress.report("training", done, len(others))
    mixer = model.pool.take().engine.mixer
    sets = used_sets(mixer)
    weights = weights_by_set(mixer)[sets]
    matters = np.abs(weights).max(axis=1) > LEAST_WEIGHT
    return Learnt(mixer.maps, sets[matters], weights[matters].clip(-6e4, 6e4))


def train_dictionary(samples: Iterable[Buffer | str], level: int | None) -> Dictionary:
    level = checked_level(level, max(RECIPE_OF_LEVEL))
    records, files = _drawn(samples)
    if not records and not files:
        raise InputError("there is nothing to train on: no sample has a byte")
    held_out = records[: min(len(records) // HELD_OUT_ONE_IN, MOST_HELD_OUT)]
    records = records[len(held_out) :]
    sizes = accumulate(len(record) + 1 for record in records)
    count = bisect_right(list(sizes), KEPT_BYTES)
    end = _record_end(kept := files + records[:count])
    model = Primed(RECIPE_OF_LEVEL[level], bytes([end]).join([*kept, b""]), end, None)
    dictionary = Dictionary(stored.write(model, _learnt(model, records[count:])))
    if held_out:
        packed = list(map(dictionary.pack, held_out))
        assert list(map(dictionary.unpack, packed)) == held_out
        plain = [compress(record, level) for record in held_out]
        dictionary.held_out = HeldOut(
            len(held_out), *(sum(map(len, each)) for each in (held_out, packed, plain))
        )
    return dictionary
