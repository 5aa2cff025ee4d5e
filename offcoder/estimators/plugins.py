"""Loading the user's estimators, from files and from installed packages."""

import functools
import os
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import xxhash

from offcoder.errors import EstimatorError
from offcoder.progress import log

GROUP = "offcoder.estimators"


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file for the estimators that it defines."""
    run_source(os.fspath(path), Path(path).read_bytes())


def run_source(file_name: str, source: bytes) -> None:
    module = ModuleType(f"offcoder_plugin_{xxhash.xxh3_64_hexdigest(source)}")
    module.__file__ = file_name
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, file_name, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise EstimatorError(f"the plugin {file_name} failed: {error!r}") from error


@functools.cache
def load_installed() -> None:
    """Import every module in the entry-point group. A broken one does not stop the others."""
    for entry in entry_points(group=GROUP):
        try:
            entry.load()
        except Exception as error:
            log.warning("the installed estimator %r failed to load: %r", entry.name, error)
