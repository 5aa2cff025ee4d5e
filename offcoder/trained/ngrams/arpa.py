"""Reading an ARPA file, as KenLM or SRILM would."""

import codecs
import re
from typing import IO, NamedTuple, NoReturn

import numpy as np

from offcoder.alphabets.vocabulary import (
    ABSENT,
    Vocabulary,
    add,
    enlarged,
    number_of,
    vocabulary_of,
    words_of,
)
from offcoder.errors import DamagedError, SettingsError
from offcoder.kernels.jit import inline, int64, kernel, outlined, uint64
from offcoder.kernels.memory import Record, record, record_type
from offcoder.system import progress
from offcoder.trained.ngrams.lexicon import lexicon_of
from offcoder.trained.ngrams.model_file import AS_KENLM, LONGEST_ORDER, About, Parts, alphabet_of
from offcoder.trained.ngrams.scoring import SPELLING_OPENING, Side
from offcoder.trained.ngrams.table import LOWEST, MISSING, Level, free_of_cost, packed, rows_of

MARKS = b"<unk>", b"</s>", b"<s>"
"""In the order of their symbols."""
SPELLS_A_MARK = rb"\\*<(unk|UNK|/?s)>"
OUR_COMMENT = b"# offcoder, alphabet "
NO_UNKNOWN = -100.0
"""KenLM's log10 probability for an unseen word, where a model has none."""
READ_BYTES, LONGEST_LINE, MOST_BEFORE_DATA = 1 << 22, 1 << 26, 1 << 20
POWERS = 10.0 ** np.arange(-300, 301)
NEWLINE, BACKSLASH, PLUS, MINUS, POINT, ZERO, LOWER_E, LOWER_I = b"\n\\+-.0ei"
IS_BLANK = np.array([byte in b" \t\r" for byte in range(256)])
DONE = record_type(position=np.int64, line=np.int64, rows=np.int64)
MORE, SECTION_ENDS, FULL, BAD_PROBABILITY, TOO_FEW, BAD_BACKOFF, NO_UNIGRAM = range(7)
FAULTS = {
    BAD_PROBABILITY: "it does not start with a log probability, which is at most 0",
    TOO_FEW: "it has too few words",
    BAD_BACKOFF: "it has too many words, or a back-off weight that is no number",
    NO_UNIGRAM: "it has a word that is no unigram",
}


class _Rows(NamedTuple):
    grams: np.ndarray
    probabilities: np.ndarray
    backoffs: np.ndarray
    lines: np.ndarray


@inline
def _next_field(data: np.ndarray, position: int) -> tuple[int, int]:
    """Empty at the end of the line."""
    while IS_BLANK[uint64(data[uint64(position)])]:
        position += 1
    stop = position
    while data[uint64(stop)] != NEWLINE and not IS_BLANK[uint64(data[uint64(stop)])]:
        stop += 1
    return position, stop


@inline
def _digits(data: np.ndarray, position: int, value: float) -> tuple[float, int]:
    while ZERO <= data[uint64(position)] <= ZERO + 9:
        value, position = 10 * value + (int64(data[uint64(position)]) - ZERO), position + 1
    return value, position


@outlined
def _number(data: np.ndarray, start: int, stop: int) -> float:
    """NaN if it is none."""
    sign = -1.0 if data[start] == MINUS else 1.0
    start += data[start] == MINUS or data[start] == PLUS
    if sign < 0 and (data[start] | 32) == LOWER_I and stop - start in (3, 8):
        return LOWEST  # -inf
    value, position = _digits(data, start, 0.0)
    count, exponent = position - start, 0
    if data[position] == POINT:
        value, after = _digits(data, position + 1, value)
        count, exponent, position = count + after - position - 1, position + 1 - after, after
    if (data[position] | 32) == LOWER_E:
        is_negative = data[position + 1] == MINUS
        first = position + 1 + (is_negative or data[position + 1] == PLUS)
        power, position = _digits(data, first, 0.0)
        count, exponent = (
            count * (position > first),
            exponent + int64(min(power, 999.0)) * (1 - 2 * is_negative),
        )
    value *= POWERS[min(max(exponent, -300), 300) + 300]
    return sign * value if count and position == stop and value < 1e30 else np.nan


@kernel
def _parse(data: np.ndarray, words: Vocabulary, done: Record, out: _Rows) -> int:
    """`data` ends with a line's end. Unigrams add to the words."""
    while done.position < len(data) and done.rows < len(out.lines):
        start, stop = _next_field(data, done.position)
        if data[start] == BACKSLASH:
            return SECTION_ENDS
        if start < stop:
            row, log = done.rows, _number(data, start, stop)
            if not log <= 0:
                return BAD_PROBABILITY
            for k in range(out.grams.shape[1]):
                start, stop = _next_field(data, stop)
                if start == stop:
                    return TOO_FEW
                is_unigram = out.grams.shape[1] == 1
                number = (
                    add(words, data, start, stop)
                    if is_unigram
                    else number_of(words, data, start, stop)
                )
                if number == ABSENT:
                    return FULL if is_unigram else NO_UNIGRAM
                out.grams[row, k] = number
            start, stop = _next_field(data, stop)
            weight = _number(data, start, stop) if start < stop else 0.0
            start, stop = _next_field(data, stop)
            if start < stop or weight != weight:
                return BAD_BACKOFF
            out.probabilities[row], out.backoffs[row], out.lines[row] = log, weight, done.line
            done.rows += 1
        done.position, done.line = stop + 1, done.line + 1
    return MORE


def _fail(line: int, fault: str) -> NoReturn:
    raise DamagedError(f"line {line:,} of the ARPA file: {fault}")


class _Text:
    """A file's lines, for Python and for the kernel."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._data, self.done = file, b"", record(DONE)
        self.done["line"], self.words = 1, vocabulary_of([])

    def _has_more(self) -> bool:
        if self.done["position"] == len(self._data):
            self._data = self._file.read(READ_BYTES) + self._file.readline(LONGEST_LINE)
            self._data += b"\n" * (self._data[-1:] not in b"\n")
            self.done["position"] = 0
        return bool(self._data)

    def line(self) -> bytes | None:
        """The next that is not blank."""
        while self._has_more():
            start = int(self.done["position"])
            self.done["position"] = stop = self._data.index(b"\n", start) + 1
            self.done["line"] += 1
            if line := self._data[start:stop].removeprefix(codecs.BOM_UTF8).strip():
                return line
        return None

    def fail(self, fault: str) -> NoReturn:
        _fail(int(self.done["line"]) - 1, fault)

    def section(self, n: int, count: int) -> _Rows:
        batches, status = [_new_rows(0, n)], MORE
        while status != SECTION_ENDS and self._has_more():
            out, self.done["rows"] = _new_rows(1 << 16, n), 0
            status = _parse(np.frombuffer(self._data, np.uint8), self.words, self.done, out)
            batches.append(_Rows(*(column[: self.done["rows"]] for column in out)))
            if status == FULL:
                self.words = enlarged(self.words, len(self._data))
            elif status in FAULTS:
                _fail(int(self.done["line"]), FAULTS[status])
            progress.report(
                f"reading {n}-grams",
                int(self.done["line"] - batches[1].lines[:1].sum()),
                max(count, 1),
            )
        rows = _Rows(*map(np.concatenate, zip(*batches, strict=True)))
        if (found := len(rows.lines)) != count:
            fault = "the section ends" if status == SECTION_ENDS else "the file is cut short"
            self.fail(f"{fault} after {found:,} {n}-grams, and the header has {count:,}")
        return rows


def _new_rows(count: int, n: int) -> _Rows:
    probabilities, backoffs = np.empty((2, count), np.float32)
    return _Rows(np.empty((count, n), np.int32), probabilities, backoffs, np.empty(count, np.int64))


def _header(text: _Text) -> tuple[str, list[int], bytes | None]:
    """The alphabet, the number of n-grams of each order, and the line after those."""
    alphabet, skipped, counts = AS_KENLM, 0, list[int]()
    while (line := text.line()) != b"\\data\\":
        if line is None or (skipped := skipped + len(line)) > MOST_BEFORE_DATA:
            raise DamagedError("neither a model that `offcoder train` made, nor an ARPA file")
        if line.replace(b"\0", b"").endswith(b"\\data\\") and b"\0" in line:
            text.fail("it is UTF-16, not UTF-8")
        if line.startswith(OUR_COMMENT):
            alphabet = line.removeprefix(OUR_COMMENT).decode(errors="replace")
    while found := re.fullmatch(
        rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", (line := text.line()) or b""
    ):
        if int(found[1]) != len(counts) + 1 or len(counts) == LONGEST_ORDER:
            text.fail(f"the orders must count from 1, up to {LONGEST_ORDER}")
        counts.append(int(found[2]))
    if not counts:
        text.fail("`ngram 1=COUNT` must follow \\data\\")
    return alphabet, counts, line


def _unigrams(
    rows: _Rows, spellings: list[bytes], is_ours: bool
) -> tuple[list[bytes], np.ndarray, Level]:
    """The words, the symbol of each spelling, and the level. The marks come after the words."""
    if len(spellings) < len(rows.lines):
        again = np.flatnonzero(rows.grams[:, 0] != np.arange(len(rows.lines)))[0]
        _fail(int(rows.lines[again]), "this unigram stands twice")
    marks = [*MARKS] if b"<unk>" in spellings else [b"<UNK>", *MARKS[1:]]
    words = [word for word in spellings if word not in marks]
    numbers = {word: number for number, word in enumerate([*words, *marks])}
    symbols = np.array([numbers[word] for word in spellings], np.int32)
    probabilities, backoffs = np.zeros((2, len(numbers)), np.float32)
    probabilities[len(words) :] = NO_UNKNOWN, LOWEST, LOWEST
    probabilities[symbols], backoffs[symbols] = rows.probabilities, rows.backoffs
    if is_ours:
        words = [word[1:] if re.fullmatch(SPELLS_A_MARK, word) else word for word in words]
    return (
        words,
        symbols,
        Level(np.arange(len(numbers), dtype=np.int32), probabilities, backoffs, symbols[:0]),
    )


def _extend(levels: list[Level], rows: _Rows, symbols: np.ndarray) -> None:
    """Add the level of the next order."""
    contexts = symbols[rows.grams[:, 0]]
    for k in range(1, len(levels)):
        contexts = rows_of(
            levels[k - 1].starts, levels[k].symbols, contexts, symbols[rows.grams[:, k]]
        )
    for row in np.flatnonzero(contexts == MISSING)[:1]:
        _fail(int(rows.lines[row]), "its context is no n-gram of the order before")
    last = symbols[rows.grams[:, -1]]
    order = (keys := (contexts.astype(np.int64) << 32) | last).argsort(kind="stable")
    for row in order[1:][np.diff(keys[order]) == 0][:1]:
        _fail(int(rows.lines[row]), "this n-gram stands twice")
    sizes = np.bincount(contexts, minlength=len(levels[-1].symbols))
    levels[-1] = levels[-1]._replace(starts=np.append(0, sizes.cumsum()).astype(np.int32))
    levels.append(Level(last[order], rows.probabilities[order], rows.backoffs[order], last[:0]))


def read_arpa(file: IO[bytes]) -> Parts:
    text, levels = _Text(file), list[Level]()
    alphabet, counts, line = _header(text)
    for n, count in enumerate(counts, 1):
        if line != b"\\%d-grams:" % n:
            text.fail(f"\\{n}-grams: must come next" if line else "the file is cut short")
        rows = text.section(n, count)
        if n == 1:
            words, symbols, unigrams = _unigrams(rows, words_of(text.words), alphabet != AS_KENLM)
            levels.append(unigrams)
        else:
            _extend(levels, rows, symbols)
        line = text.line()
    if line != b"\\end\\":
        text.fail("\\end\\ must come next" if line else "the file is cut short")
    levels[-1] = levels[-1]._replace(backoffs=levels[-1].backoffs[:0])
    about = About(alphabet, f"ngram:n={len(counts)}")
    try:
        lexicon = lexicon_of(alphabet_of(about), vocabulary_of(words), vocabulary_of([]))
    except SettingsError as error:
        raise DamagedError(f"the comment before \\data\\ is damaged: {error}") from None
    if not lexicon.has_gaps:
        raise DamagedError("the comment before \\data\\ names an alphabet that has no tokens")
    no_side = Side(np.zeros(0, np.float32), free_of_cost(SPELLING_OPENING + 1))
    return Parts(about, lexicon, packed(levels), no_side)
