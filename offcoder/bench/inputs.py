"""What a benchmark runs on: corpora, synthetic sources, Python's own texts, files and folders."""

import argparse
import inspect
from pathlib import Path
from typing import NamedTuple

from offcoder.bench import corpora
from offcoder.bench.synthetic import SOURCES
from offcoder.errors import OffcoderError
from offcoder.spec import Spec
from offcoder.system.progress import log

PYTHON = "python"
DEFAULT = (PYTHON, *SOURCES)


class Sample(NamedTuple):
    name: str
    source: Path | bytes
    size: int
    entropy: float | None = None

    def read(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()


def _file(path: Path, name: str | None = None) -> Sample:
    return Sample(name or str(path), path, path.stat().st_size)


def _python_texts() -> list[Sample]:
    from pydoc_data.topics import topics

    texts = {
        "python/manual": "".join(topics.values()),
        "python/argparse.py": inspect.getsource(argparse),
    }
    return [Sample(name, data := text.encode(), len(data)) for name, text in texts.items()]


def find_samples(name: str, corpus_dir: Path | None) -> list[Sample]:
    """A known name comes before a path of the same spelling, which can be given as ./name."""
    known, corpus = corpora.manifests(), name.lower()
    if corpus in known:
        if terms := known[corpus][0].terms:
            log.warning(terms)
        return [
            _file(
                corpora.local_copy(corpus, file, corpus_dir)
                if corpus_dir
                else corpora.download(corpus, file),
                f"{corpus}/{file.name}",
            )
            for file in known[corpus]
        ]
    if corpus == PYTHON:
        return _python_texts()
    if corpus.partition(":")[0] in SOURCES:
        spec = Spec.parse(name)
        data, entropy = SOURCES[spec.name](**spec.arguments(SOURCES[spec.name]))
        return [Sample(str(spec), data, len(data), entropy)]
    path = Path(name)
    if path.is_file():
        return [_file(path, name)]
    if path.is_dir():
        if found := [_file(inner) for inner in sorted(path.rglob("*")) if inner.is_file()]:
            return found
        raise OffcoderError("the folder has no files")
    raise OffcoderError(
        f"no such file, folder or corpus; valid: {', '.join([*sorted(known), *DEFAULT])}"
    )
