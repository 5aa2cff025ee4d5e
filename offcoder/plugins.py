"""Loading the user's estimators and models, from files and from installed packages."""

import functools
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import xxhash

from offcoder.errors import EstimatorError
from offcoder.registry import DEFINED, Scope, privately
from offcoder.system import forks
from offcoder.system.progress import log

GROUPS = "offcoder.estimators", "offcoder.models"
Sources = tuple[tuple[str, bytes], ...]
"""The name and the contents of each plugin file."""


def described(error: Exception) -> str:
    """An error in the user's code, with the line of that code where it began."""
    ours = str(Path(__file__).parent)
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return " ".join(f"{type(error).__name__}: {error}{place}".split())


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file for the estimators and models that it defines."""
    source, folder = Path(path).read_bytes(), str(Path(path).resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    run_source(os.fspath(path), source)


def run_source(file_name: str, source: bytes) -> None:
    module = ModuleType(f"offcoder_plugin_{xxhash.xxh3_64_hexdigest(source)}")
    module.__file__ = file_name
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, file_name, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise EstimatorError(f"the plugin {file_name} failed: {described(error)}") from error


@functools.lru_cache(4)
def definitions_of(sources: Sources) -> Scope:
    """What these files define, kept apart from all other definitions."""
    scope: Scope = {}
    with privately(scope):
        for file_name, source in sources:
            run_source(file_name, source)
    return scope


@functools.cache
def load_installed() -> None:
    """Import every module in the entry-point groups. A broken one does not stop the others."""
    with forks.postponed:
        from importlib.metadata import entry_points

    installed = entry_points()
    for entry in (entry for group in GROUPS for entry in installed.select(group=group)):
        try:
            with privately(DEFINED):  # for everyone, whoever asks first
                entry.load()
        except Exception as error:
            log.warning("the installed plugin %r failed to load: %r", entry.name, error)


def summary_of(function: Any) -> str:
    """What `offcoder list` shows for the user's function or class."""
    import inspect

    return (inspect.getdoc(function) or "The user's").splitlines()[0].rstrip(".")
