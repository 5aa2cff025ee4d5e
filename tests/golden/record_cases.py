"""Golden dictionaries with their records and archives, and flushed archives."""

import hashlib
import json

import offcoder
from golden.inputs import FOLDER, TEXT, contents

LINES = (contents("medley") + contents("little-babble")).split(b"\n")
CASES = {
    "dictionary-6": (LINES[:80:2], 6),
    "dictionary-9": (LINES[:9], 9),
    "dictionary-file": ([contents("long"), *LINES[:9]], 6),
}
"""The samples and the level. A trainer may change; what a stored dictionary does may not."""
RECORDS = [
    b"",
    LINES[1],
    TEXT,
    b"\0\n\0\n" * 9,
    contents("noise")[:9],
    contents("long")[999:70_000],
]


MODELS_OF_1_1_0 = {1: "sorting:form=1", 2: "sorting:form=2", 3: "mixing:recipe=7"}
MODELS_OF_1_1_0 |= {6: "mixing:recipe=2", 8: "mixing:recipe=4,far=1", 9: "mixing:recipe=6,far=1"}
"""What its levels stood for."""


def flushed(records, **options):
    compressor = offcoder.Compressor(**options)
    pieces = [compressor.compress(record) + compressor.sync() for record in records]
    return b"".join(pieces) + compressor.flush()


def made(dictionary):
    """Each stored thing, and how to read it."""

    def decompress(archive):
        return offcoder.decompress(archive, dictionary=dictionary)

    options = {"dictionary": dictionary} if dictionary else {"model": MODELS_OF_1_1_0[6]}
    yield flushed(RECORDS, **options), decompress, b"".join(RECORDS)
    for record in RECORDS if dictionary else ():
        yield dictionary.pack(record), dictionary.unpack, record
        yield offcoder.compress(record, dictionary=dictionary), decompress, record


def digest(name):
    dictionary = offcoder.Dictionary.load(FOLDER / f"good-{name}.ofd") if name in CASES else None
    found = hashlib.sha256()
    for stored, read, original in made(dictionary):
        assert read(stored) == original
        found.update(json.dumps(stored.hex()).encode())
    return found.hexdigest()[:32]


NAMES = ["flushed", *CASES]
FLUSHED_LEVELS = 1, 3, 6, 9
PIECES = [TEXT[:300], contents("noise")[:9], TEXT[200:600]]


def flushed_path(level):
    return FOLDER / f"good-flushed-{level}.ofc"


def check_flushed(level):
    archive = flushed_path(level).read_bytes()
    assert flushed(PIECES, model=MODELS_OF_1_1_0[level]) == archive
    assert offcoder.decompress(archive) == b"".join(PIECES)


def write_missing():
    for level in FLUSHED_LEVELS:
        if not flushed_path(level).exists():
            flushed_path(level).write_bytes(flushed(PIECES, model=MODELS_OF_1_1_0[level]))
    for name, (samples, level) in CASES.items():
        if not (path := FOLDER / f"good-{name}.ofd").exists():
            offcoder.train(samples, level).save(path)
