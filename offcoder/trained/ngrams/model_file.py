"""The file of an n-gram model, byte by byte. `docs/format.md` specifies it."""

import json
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xxhash

from offcoder.alphabets.base import Alphabet
from offcoder.alphabets.pieces import GAP, LETTER
from offcoder.alphabets.registry import find_alphabet
from offcoder.alphabets.tokens import Tokens
from offcoder.alphabets.vocabulary import Vocabulary, indexed
from offcoder.buffers import Buffer
from offcoder.errors import DamagedError, SettingsError
from offcoder.trained.files import MAGIC, NGRAM_MODEL
from offcoder.trained.ngrams.lexicon import GAP_KINDS, SIDES, UNUSUAL, Lexicon, lexicon_of
from offcoder.trained.ngrams.scoring import SPELLING_OPENING, Side
from offcoder.trained.ngrams.table import Table, layout

START = MAGIC + bytes([NGRAM_MODEL, 0, 0, 0])
CHECKED_FROM = len(START) + 16
SIZE = struct.Struct("<Q")
LONGEST_ORDER = 32
DAMAGED = "the model is damaged or cut short"
AS_KENLM = "kenlm"
"""In place of an alphabet, for a model that another tool has made."""
KENLM_KINDS = np.array(
    [GAP if byte in b"\0\t\n\v\f\r " else LETTER for byte in range(256)], np.uint8
)


class _KenlmTokens(Tokens):
    """Only ASCII's white space separates, so a no-break space can be part of a word."""

    reads_utf8 = False

    def kinds(self, data: bytes) -> np.ndarray:
        return KENLM_KINDS


class About(NamedTuple):
    alphabet: str
    model: str | None
    estimator: str | None = None
    conversion: str | None = None


def alphabet_of(about: About) -> Alphabet:
    return _KenlmTokens("space") if about.alphabet == AS_KENLM else find_alphabet(about.alphabet)


class Parts(NamedTuple):
    about: About
    lexicon: Lexicon
    table: Table
    side: Side


def _sections(parts: Parts) -> Iterator[Buffer]:
    about, lexicon, table, side = parts
    yield json.dumps(about._asdict()).encode()
    for vocabulary in lexicon.words, lexicon.usual_gaps:
        edges = vocabulary.edges[: vocabulary.usage["words"] + 1]
        yield from (np.diff(edges).astype("<u4"), vocabulary.letters[: edges[-1]])
    for each in table, side.speller:
        yield from (each.orders["count"].copy(), each.backoffs, each.rows)
    yield side.gaps


def write(parts: Parts) -> list[Buffer]:
    """The bytes of the file, in pieces."""
    pieces: list[Buffer] = []
    for section in _sections(parts):
        view = np.frombuffer(section, np.uint8).data
        pieces += [SIZE.pack(len(view)), view, bytes(-len(view) % 8)]
    digest = xxhash.xxh3_128()
    for piece in pieces:
        digest.update(piece)
    return [START, digest.digest(), *pieces]


def read(contents: Buffer) -> Parts:
    """The arrays stay in `contents`. A file with the right checksum is still not trusted."""
    data = np.frombuffer(contents, np.uint8)
    if data[:CHECKED_FROM].tobytes() != START + xxhash.xxh3_128_digest(data[CHECKED_FROM:].data):
        raise DamagedError(DAMAGED)
    position = CHECKED_FROM

    def section(dtype: Any = np.uint8) -> np.ndarray:
        nonlocal position
        (size,) = SIZE.unpack_from(data.data, position)
        start, position = position + SIZE.size, position + SIZE.size + size + -size % 8
        _require(position <= len(data))
        return data[start : start + size].view(dtype)

    def vocabulary() -> Vocabulary:
        lengths, letters = section("<u4"), section()
        edges = np.append(0, lengths.cumsum(dtype=np.int64))
        _require(edges[-1] == len(letters))
        return indexed(letters, edges, len(lengths))

    def table(symbols: int) -> Table:
        counts, backoffs, rows = section("<i8").tolist(), section("<f4"), section()
        _require(0 < len(counts) <= LONGEST_ORDER and counts[0] == symbols and len(backoffs) > 0)
        _require(0 <= min(counts) <= max(counts) < 1 << 31)
        orders, size = layout(counts, len(backoffs))
        _require(size == len(rows))
        return Table(orders, rows, backoffs)

    try:
        about = About(**json.loads(section().tobytes()))
        lexicon = lexicon_of(alphabet := alphabet_of(about), vocabulary(), vocabulary())
        found, speller = table(lexicon.opening + 1), table(SPELLING_OPENING + 1)
        gaps = section("<f4")
    except SettingsError as error:
        raise DamagedError(f"the model is damaged or needs a newer offcoder: {error}") from None
    except (ValueError, TypeError, OverflowError, RecursionError, struct.error):
        raise DamagedError(DAMAGED) from None
    _require(len(gaps) in (0, SIDES * SIDES * GAP_KINDS) and position == len(data))
    _require(lexicon.usual_gaps.usage["words"] <= UNUSUAL)
    _require(not alphabet.fixed or lexicon.unknown == 256)
    return Parts(about, lexicon, found, Side(gaps, speller))


def _require(is_sound: object) -> None:
    if not is_sound:
        raise DamagedError(DAMAGED)
