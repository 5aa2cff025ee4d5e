"""What decides machine code apart from the kernel itself: the CPU, the checks and the compiler."""

import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import NamedTuple

import xxhash

PACKAGE = Path(__file__).parent.parent


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    checks_bounds: bool
    compiler: str


def origin() -> Path:
    """The package's folder, or the one file that holds it: a frozen program, or a zip file."""
    if getattr(sys, "frozen", False):
        return Path(sys.executable)
    return Path(getattr(__spec__.loader, "archive", PACKAGE))


def compiler_digest() -> str:
    """Of our compiler and its libraries' versions, as they are on disk now."""
    import llvmlite
    import numpy as np

    digest = xxhash.xxh3_128(f"{llvmlite.__version__} {np.__version__}".encode())
    sources = sorted(Path(__file__).with_name("compiler").glob("*.py"))
    if origin() != PACKAGE:
        status, sources = origin().stat(), []
        digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    # Importing Numba, or reading its metadata, would take longer than all the rest of a warm start.
    if (numba := importlib.util.find_spec("numba")) and numba.origin:
        sources += filter(Path.is_file, [Path(numba.origin).with_name("_version.py")])
    for path in sources:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@functools.cache
def current_target() -> Target:
    """This machine, or what Numba's variables ask for in its place."""
    import llvmlite.binding as llvm

    cpu = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if cpu else _host_features()
    cpu = cpu or llvm.get_host_cpu_name()
    return Target(llvm.get_process_triple(), cpu, features, checks_bounds(), compiler_digest())


def _host_features() -> str:
    import llvmlite.binding as llvm
    import numpy as np

    try:
        features = str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system; the CPU's name then implies them
        features = ""
    # On ARM it lists only a few, and may not know the name. NumPy has asked the system.
    found = getattr(np._core._multiarray_umath, "__cpu_features__", {})  # type: ignore[attr-defined]
    return ",".join(filter(None, [features, "+dotprod" if found.get("ASIMDDP") else ""]))
