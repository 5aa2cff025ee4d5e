"""A trained n-gram model."""

import functools
from collections.abc import Iterable, Sequence
from math import log2
from pathlib import Path
from typing import Any

import numpy as np

from offcoder.alphabets.vocabulary import words_of
from offcoder.buffers import Buffer
from offcoder.spec import whole_number
from offcoder.trained import files
from offcoder.trained.ngrams import model_file
from offcoder.trained.ngrams.lexicon import Reader
from offcoder.trained.ngrams.model_file import Parts
from offcoder.trained.ngrams.scoring import BITS_FOR_A_LOG, Scorer
from offcoder.trained.ngrams.table import unpacked
from offcoder.trained.scores import Score, Scoring, length_bits, score_of, scores_of
from offcoder.trained.texts import Text, as_bytes

END_OF_TEXT = b"</s>"


class NgramModel(Scoring):
    """From `offcoder.train` or `offcoder.load`. It never changes, so threads can share it."""

    def __init__(self, parts: Parts, identity: str | None = None, path: Path | None = None) -> None:
        self.parts, self._alphabet = parts, model_file.alphabet_of(parts.about)
        self._identity, self.path = identity, path
        self.reads_utf8, self._has_code = self._alphabet.reads_utf8, len(parts.side.gaps) > 0
        self._idle: list[Scorer] = []

    @classmethod
    def from_bytes(cls, contents: Buffer, path: Path | None = None) -> "NgramModel":
        parts = model_file.read(contents)
        return cls(
            parts, bytes(contents[len(model_file.START) : model_file.CHECKED_FROM]).hex(), path
        )

    @functools.cached_property
    def id(self) -> str:  # type: ignore[override]
        return self._identity or bytes(model_file.write(self.parts)[1]).hex()

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order."""
        return self.parts.table.orders["count"].tolist()  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        alphabet, *names = self.parts.about
        described = ", ".join(filter(None, [*names, alphabet]))
        return f"<offcoder.NgramModel {described}: {sum(self.counts):,} n-grams>"

    def __bytes__(self) -> bytes:
        return b"".join(model_file.write(self.parts))

    def contents_for(self, path: Path) -> Iterable[Buffer]:
        if not files.is_arpa(path):
            return model_file.write(self.parts)
        from offcoder.trained.ngrams.arpa_writing import arpa_file

        return arpa_file(self.parts, path)

    def _scorer(self, data: bytes) -> Scorer:
        self._alphabet.kinds(data)
        try:
            return self._idle.pop()
        except IndexError:
            return Scorer(*self.parts[1:])

    def score(self, text: Text) -> Score:
        scorer = self._scorer(data := as_bytes(text))
        log, seen_log, symbols, unseen, side_log = scorer.one(data)
        self._idle.append(scorer)
        bits = BITS_FOR_A_LOG * log
        code = bits + self._side_bits(side_log, symbols, log2) if self._has_code else None
        return score_of(bits, BITS_FOR_A_LOG * seen_log, int(symbols), int(unseen), code, len(data))

    def score_batch(self, texts: Sequence[bytes]) -> Iterable[Score]:
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        scorer = self._scorer(data := b"".join(texts))
        log, seen_log, symbols, unseen, side_log = scorer.many(data, sizes.cumsum()).T
        self._idle.append(scorer)
        bits = BITS_FOR_A_LOG * log
        code = bits + self._side_bits(side_log, symbols, np.log2) if self._has_code else None
        return scores_of(bits, BITS_FOR_A_LOG * seen_log, symbols, unseen, code, sizes)

    def _side_bits(self, side_log: Any, symbols: Any, log2: Any) -> Any:
        """Without `</s>`, a code must also say how many symbols there are."""
        length = 0 if self._alphabet.has_gaps else length_bits(symbols, log2)
        return BITS_FOR_A_LOG * side_log + length

    def most_likely(self, text: Text, count: int = 10) -> list[tuple[Any, float]]:
        """The tokens that are likeliest to follow `text`, and their probabilities.

        They are `str` if `text` is. `</s>` is the end of the text or of its line.
        """
        count, data = whole_number("count", count, 0, 1 << 62), as_bytes(text)
        lexicon = self.parts.lexicon
        symbols = Reader(lexicon, self._alphabet).symbols(data + b"x" * _opens_a_line(data, self))
        context = symbols[: len(symbols) - lexicon.has_gaps - _opens_a_line(data, self)].tolist()
        logs = self._next_logs(context)[: lexicon.opening]
        ranked = np.argsort(-logs, kind="stable")
        ranked = ranked[ranked != lexicon.unknown][:count]
        words = iter(words_of(lexicon.words, ranked[ranked < lexicon.unknown]))
        tokens: list[Any] = [next(words) if i < lexicon.unknown else END_OF_TEXT for i in ranked]
        if isinstance(text, str):
            tokens = [token.decode("utf-8", "surrogateescape") for token in tokens]
        return list(zip(tokens, (10 ** logs[ranked]).tolist(), strict=True))

    def _next_logs(self, context: list[int]) -> np.ndarray:
        table = self.parts.table
        logs = unpacked(table, 0).probabilities.astype(np.float64)
        for length in range(1, min(len(table.orders), len(context) + 1)):
            rows = range(len(logs))
            for k, symbol in enumerate(context[-length:]):
                among = unpacked(table, k, rows.start, rows.stop)
                if symbol not in among.symbols:
                    break
                row = int(among.symbols.searchsorted(symbol))
                rows, weight = range(*among.starts[row : row + 2].tolist()), among.backoffs[row]
            else:
                extensions = unpacked(table, length, rows.start, rows.stop)
                logs += weight
                logs[extensions.symbols] = extensions.probabilities
        return logs


def _opens_a_line(data: bytes, model: NgramModel) -> bool:
    """Then a token after it is needed to make the reader start that line."""
    return model.parts.lexicon.has_lines and data.rstrip(b" \t").endswith((b"\n", b"\r"))
