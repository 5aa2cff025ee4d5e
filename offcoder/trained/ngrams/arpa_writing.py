"""A table as an ARPA file."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from offcoder.alphabets.vocabulary import Vocabulary, vocabulary_of, words_of
from offcoder.archive.contents import compressed_as
from offcoder.buffers import Buffer
from offcoder.errors import SettingsError
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.system import progress
from offcoder.trained.ngrams.arpa import MARKS, OUR_COMMENT, SPELLS_A_MARK
from offcoder.trained.ngrams.model_file import AS_KENLM, Parts
from offcoder.trained.ngrams.table import Table, unpacked

DECIMALS, UNITS = 7, 10_000_000
LARGEST, NUMBER_BYTES = 999.0, 13
ROWS_AT_ONCE = 1 << 15
TAB, NEWLINE, SPACE, MINUS, POINT, ZERO = b"\t\n -.0"


@inline
def _put_number(out: np.ndarray, position: int, value: float) -> int:
    units = int64(min(LARGEST, abs(np.float64(value))) * UNITS + 0.5)
    if value < 0 and units:
        out[position], position = MINUS, position + 1
    digits = 1 + (units >= 10 * UNITS) + (units >= 100 * UNITS)
    for i in range(digits + DECIMALS, -1, -1):
        if i == digits:
            out[uint64(position + i)] = POINT
        else:
            out[uint64(position + i)], units = ZERO + uint64(units) % uint64(10), units // 10
    return position + digits + 1 + DECIMALS


@kernel
def _format(
    grams: np.ndarray,
    probabilities: np.ndarray,
    backoffs: np.ndarray,
    words: Vocabulary,
    out: np.ndarray,
) -> int:
    position = 0
    for row in range(grams.shape[1]):
        position = _put_number(out, position, min(np.float64(probabilities[row]), 0.0))
        for k in range(len(grams)):
            out[position], position = SPACE if k else TAB, position + 1
            for i in range(words.edges[grams[k, row]], words.edges[grams[k, row] + 1]):
                out[uint64(position)], position = words.letters[uint64(i)], position + 1
        if len(backoffs):
            out[position] = TAB
            position = _put_number(out, position + 1, np.float64(backoffs[row]))
        out[position], position = NEWLINE, position + 1
    return position


def _text(table: Table, words: Vocabulary, comment: bytes) -> Iterator[Buffer]:
    counts, lengths = table.orders["count"].tolist(), np.diff(words.edges)
    counts += [0] * (len(counts) == 1)  # KenLM reads no model of unigrams alone
    yield comment + b"\\data\\\n"
    yield b"".join(b"ngram %d=%d\n" % each for each in enumerate(counts, 1))
    shorter: list[tuple[np.ndarray, np.ndarray]] = []
    for k, count in enumerate(counts):
        yield b"\n\\%d-grams:\n" % (k + 1)
        if k == len(table.orders):
            break
        level = unpacked(table, k)
        backoffs = level.backoffs[: count * (k + 1 < len(counts))]
        for part in progress.even_slices(f"writing {k + 1}-grams", count, ROWS_AT_ONCE):
            rows, columns = np.arange(part.start, part.stop, dtype=np.int32), [level.symbols[part]]
            for symbols, starts in reversed(shorter):
                rows = (starts.searchsorted(rows, "right") - 1).astype(np.int32)
                columns.insert(0, symbols.take(rows, mode="clip"))
            grams = np.array(columns)
            size = lengths[grams].sum() + grams.size + 2 * NUMBER_BYTES * len(rows)
            out = np.empty(size, np.uint8)
            yield out[: _format(grams, level.probabilities[part], backoffs[part], words, out)].data
        shorter.append((level.symbols, level.starts))
    yield b"\n\\end\\\n"


def arpa_file(parts: Parts, path: Path) -> Iterator[Buffer]:
    """A comment names the alphabet. A word that spells a mark, such as `<s>`, gets a backslash."""
    if not parts.lexicon.has_gaps:
        raise SettingsError(f"an ARPA file holds tokens, not {parts.about.alphabet}: use -a tokens")
    words, comment = words_of(parts.lexicon.words), b""
    if parts.about.alphabet != AS_KENLM:
        words = [b"\\" + word if re.fullmatch(SPELLS_A_MARK, word) else word for word in words]
        comment = OUR_COMMENT + parts.about.alphabet.encode() + b"\n"
    return compressed_as(path, _text(parts.table, vocabulary_of([*words, *MARKS]), comment))
