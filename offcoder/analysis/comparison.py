"""Every chosen method on one text after another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis.combinations import Combination, Refusal, Workable, attempts, separated
from offcoder.analysis.measure import Measurement, measure_text
from offcoder.analysis.segments import cuts_of, measure_segments
from offcoder.analysis.text import Reading, Text, TextReader, size_of
from offcoder.codecs.resolving import resolve
from offcoder.errors import AlphabetError, InputError, OffcoderError
from offcoder.printable import printable
from offcoder.spec import Spec
from offcoder.system.parallel import Job, Pipeline

EVERY_METHOD = Combination("every method", "", "")


class Method(NamedTuple):
    """The same in every file, though what a conversion fills in for its keys may not be."""

    model: str | None
    estimator: str | None
    conversion: str | None
    alphabet: str | None
    train: str | None


class Outcome(NamedTuple):
    method: Method
    measurement: Measurement
    segment_bits: np.ndarray | None
    combination: Combination
    text: Text
    where: tuple[str, ...]
    """The alphabet and the training text, if there are several."""


class _Setting(NamedTuple):
    """One alphabet, after one training text or none."""

    reader: TextReader
    train: str | None
    where: tuple[str, ...]


class _Task(NamedTuple):
    setting: _Setting
    text: Text
    combination: Workable
    cuts: np.ndarray | None


class Comparison:
    def __init__(
        self,
        estimators: Sequence[str],
        conversions: Sequence[str],
        models: Sequence[str],
        readings: Sequence[Reading],
        trainings: Mapping[str | None, Any],
        frozen: bool,
    ) -> None:
        """`trainings` are texts by name. Each of them and each reading has rows of its own."""
        self._attempts = partial(
            attempts, estimators=estimators, conversions=conversions, models=models
        )
        readings, self._settings = _without_repeats(readings), []
        for reading in readings:
            for name, train in (trainings or {None: None}).items():
                where = [f"on {reading.alphabet}"] * (len(readings) > 1)
                where += [f"after {name}"] * (len(trainings) > 1)
                reader = _trained_reader(reading, name, train, frozen)
                self._settings.append(_Setting(reader, name, tuple(where)))
        self._attempts_by_fixed_alphabet = {
            reading.alphabet: self._attempts(alphabet.largest, reading.alphabet)
            for reading in readings
            if reading.alphabet and (alphabet := find_alphabet(reading.alphabet)).fixed
        }
        if len(self._attempts_by_fixed_alphabet) == len(readings):
            # If nothing works, this says so before any file is read.
            separated(
                [found for each in self._attempts_by_fixed_alphabet.values() for found in each]
            )

    def plan(self, data: Any, with_segments: bool = False) -> list[_Task | Refusal]:
        """What there is to do for `data`."""
        return [each for s in self._settings for each in self._planned(s, data, with_segments)]

    def _planned(
        self, setting: _Setting, data: Any, with_segments: bool
    ) -> Iterator[_Task | Refusal]:
        reading, split, cuts = setting.reader.reading, None, None
        try:
            if with_segments:
                split = reading.split(data)
                cuts = cuts_of(split, size_of(data), len(reading.contents(data)))
            text = setting.reader.text(data, split)
        except OffcoderError as error:
            yield Refusal(EVERY_METHOD, error, setting.where)
            return
        alphabet = reading.alphabet
        known = self._attempts_by_fixed_alphabet.get(alphabet or "")
        for found in known or self._attempts(text.d, alphabet):
            if isinstance(found, Refusal):
                yield found._replace(where=setting.where)
            else:
                yield _Task(setting, text, found, cuts)

    def run(
        self, plan: list[_Task | Refusal], name: str | None, pipeline: Pipeline[Any]
    ) -> tuple[list[Outcome], list[Refusal]]:
        """The shortest code comes first. A model skips an alphabet only if it takes another."""
        tasks, refusals = separated(plan)
        results = list(pipeline.run(_job(task, len(tasks) == 1) for task in tasks))
        outcomes, failures = separated(
            [self._outcome(task, result, name) for task, result in zip(tasks, results, strict=True)]
        )
        working = {outcome.combination.model for outcome in outcomes}
        return sorted(outcomes, key=_length), [
            refusal
            for refusal in refusals + failures
            if not (
                isinstance(refusal.error, AlphabetError) and refusal.combination.model in working
            )
        ]

    def _outcome(self, task: _Task, result: Any, name: str | None) -> Outcome | Refusal:
        (reader, train, where), text, combination, _ = task
        if isinstance(result, OffcoderError):
            return Refusal(combination, result, where)
        (found, segment_bits), alphabet = result, reader.reading.alphabet
        conversion = combination.conversion_as_asked
        method = Method(found.model, found.estimator, conversion, alphabet, train)
        found = replace(found, alphabet=alphabet, train=train, file=name)
        return Outcome(method, found, segment_bits, combination, text, where)


def _without_repeats(readings: Sequence[Reading]) -> list[Reading]:
    by_full_spec = {r.alphabet and find_alphabet(r.alphabet).full_spec: r for r in readings}
    return [
        reading._replace(alphabet=reading.alphabet and str(Spec.parse(reading.alphabet)))
        for reading in by_full_spec.values()
    ]


def _trained_reader(reading: Reading, name: str | None, train: Any, frozen: bool) -> TextReader:
    try:
        return TextReader(reading, train, frozen)
    except InputError as error:
        raise InputError(f"{printable(name)}: {error}" if name else str(error)) from None


def _length(outcome: Outcome) -> tuple[float, float]:
    """Only bits per byte compare between alphabets."""
    rate, coded = outcome.measurement.bits_per_byte, outcome.measurement.coded_bits
    return inf if rate is None else rate, inf if coded is None else coded


def _job(task: _Task, is_alone: bool) -> Job:
    _, text, combination, cuts = task
    length = len(text.symbols) + (0 if text.train is None else len(text.train))
    codec = resolve(model=combination.model)
    needs = codec.memory(length) + (16 if cuts is None else 24) * length, codec.threads(0)
    return Job(_attempt, (text, combination, cuts), text.size or 0, *needs, is_alone, is_light=True)


def _attempt(
    text: Text, combination: Combination, cuts: np.ndarray | None
) -> tuple[Measurement, np.ndarray | None] | OffcoderError:
    try:
        if cuts is None:
            return measure_text(text, *combination), None
        return measure_segments(text, combination, cuts)
    except OffcoderError as error:
        return error
