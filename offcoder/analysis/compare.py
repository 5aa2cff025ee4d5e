"""`offcoder.compare`: many methods on one text, or on several."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offcoder.analysis.comparison import Comparison
from offcoder.analysis.files import count_not_empty, files_of, read_contents
from offcoder.analysis.pooling import Pool
from offcoder.analysis.text import Reading, is_bytes, refuse, size_of
from offcoder.errors import InputError
from offcoder.registry import spec_of
from offcoder.spec import Named
from offcoder.system import progress
from offcoder.system.parallel import Pipeline
from offcoder.tables.results import Results

if TYPE_CHECKING:
    from concurrent.futures import Executor


def compare(
    data: Any,
    estimators: Named | Sequence[Named] = (),
    conversions: str | Sequence[str] = (),
    models: Named | Sequence[Named] = (),
    alphabet: str | Sequence[str] = "bytes",
    *,
    alphabet_size: int | None = None,
    train: Any = None,
    frozen: bool = False,
    encoding: str | None = None,
    pool: bool = False,
    unit: str = "bits",
    threads: int | None = None,
    executor: "Executor | None" = None,
) -> Results[Any]:
    """A `Measurement` of `data` under each combination. The shortest code comes first.

    `data` is bytes, a str or symbols; a dict of those by name; or the `Path` of a file or a folder,
    or a list of paths. So is `train`: each training text has rows of its own, and a folder is one.
    With `pool` there is one `Pooled` for each method, over all the texts. `unit` is the table's.

    A combination that cannot work is left out with a warning, unless it is the only one.
    """
    results, texts = Results[Any](unit=unit), _texts(data, pool)
    are_symbols = any(not _has_bytes(text) for text in texts.values())
    if pool and are_symbols:
        raise InputError("pooling is by the byte: give bytes, a str or paths, and not symbols")
    readings = [
        Reading(None if are_symbols and name == "bytes" else name, alphabet_size, encoding, refuse)
        for name in _specs("alphabet", alphabet) or ["bytes"]
    ]
    comparison = Comparison(
        _specs("estimator", estimators),
        _specs("conversion", conversions),
        _specs("model", models),
        readings,
        {} if train is None else {name: _read(text) for name, text in _named(train).items()},
        frozen,
    )
    pooled = Pool(sum(map(_is_known_not_empty, texts.values()))) if pool else None
    for name, text in texts.items():
        plan = comparison.plan(text := _read(text), bool(pooled and pooled.needs_segments))
        outcomes, refusals = comparison.run(plan, name, Pipeline(threads, executor))
        for refusal in refusals:
            progress.log.warning("%s", refusal if name is None else f"{name}: {refusal}")
        results.extend(outcome.measurement for outcome in outcomes)
        if pooled:
            pooled.add(size_of(text), outcomes)
    return pooled.rows(unit) if pooled else results


def _specs(kind: str, given: Any) -> list[Any]:
    several = [given] if isinstance(given, str) or callable(given) or given is None else given
    if kind not in ("estimator", "model"):
        return list(several)
    return [spec_of(kind, each) for each in several]


def _all_are(kind: Any, given: Any) -> bool:
    is_list = isinstance(given, list | tuple) and bool(given)
    return is_list and all(isinstance(each, kind) for each in given)


def _named(given: Any) -> dict[str | None, Any]:
    if isinstance(given, Mapping):
        return {str(name): text for name, text in given.items()}
    if isinstance(given, os.PathLike):
        given = [given]
    elif not (isinstance(given, Sequence) or _has_bytes(given) or hasattr(given, "__array__")):
        given = list(given)  # it is read once for each training text, and may give paths
    if _all_are(os.PathLike, given):
        return {os.fsdecode(path): path for path in given}
    return {None: given}


def _texts(data: Any, pool: bool) -> dict[str | None, Any]:
    """With a folder's files in its place. Unless they are pooled, bytes in a list are tokens."""
    if pool and _all_are(bytes, data):
        data = dict(enumerate(data))
    texts: dict[str | None, Any] = {}
    for name, text in _named(data).items():
        if isinstance(text, os.PathLike) and Path(text).is_dir():
            texts |= {file: Path(file) for file in files_of(os.fsdecode(text))}
        else:
            texts[name] = text
    if not texts:
        raise InputError("there is no text to compare on")
    return texts


def _has_bytes(text: Any) -> bool:
    return isinstance(text, str | os.PathLike) or is_bytes(text)


def _is_known_not_empty(text: Any) -> bool:
    return bool(
        count_not_empty([os.fsdecode(text)]) if isinstance(text, os.PathLike) else size_of(text)
    )


def _read(text: Any) -> Any:
    if not isinstance(text, os.PathLike):
        return text
    return b"".join(map(read_contents, files_of(os.fsdecode(text))))
