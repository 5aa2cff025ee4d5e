"""The disk cache of compiled kernels.

Numba's own cache misses an edit to a file that a kernel inlines, raises when no folder can be
written, and can swap two signatures that two processes compile at once. This one keeps a file
for each signature, in a folder named after all the source.
"""

import contextlib
import functools
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import caching, compiler, serialize

from offcoder.progress import log

PACKAGE = Path(__file__).parent.parent
COMPILED_FOLDERS = (
    "kernels",
    "coder",
    "estimators",
    "conversions",
    "models",
    "analysis",
    "archive",
)
COMPILING = "compiling kernels; later runs load them from a cache"


def fingerprint(package: Path) -> str:
    digest = xxhash.xxh3_64(
        f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK}".encode()
    )
    for folder in COMPILED_FOLDERS:
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _user_cache() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("offcoder")


@functools.cache
def _places() -> tuple[Path, ...]:
    name = f"kernels-{fingerprint(PACKAGE)}"
    if numba.config.CACHE_DIR:
        return (Path(numba.config.CACHE_DIR, "offcoder", name),)
    return PACKAGE / "__pycache__" / name, _user_cache() / name


@functools.cache
def _announce() -> None:
    log.info(COMPILING)


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _file_name(self, signature: Any, codegen: Any) -> str:
        target = repr((signature, codegen.magic_tuple())).encode()
        return f"{self._name}-{xxhash.xxh3_128_hexdigest(target)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for folder in _places():
            with contextlib.suppress(OSError):
                stored = (folder / self._file_name(signature, context.codegen())).read_bytes()
                if xxhash.xxh3_64_digest(stored[8:]) == stored[:8]:
                    return compiler.CompileResult._rebuild(context, *pickle.loads(stored[8:]))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        for folder in _places():
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as staging:
                    staged = Path(staging, "kernel")
                    staged.write_bytes(xxhash.xxh3_64_digest(payload) + payload)
                    staged.replace(folder / self._file_name(signature, result.codegen))
                return
