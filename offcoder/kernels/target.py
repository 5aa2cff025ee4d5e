"""What decides machine code apart from the kernel itself: the CPU, the checks and the compiler."""

import functools
import importlib.util
import os
from pathlib import Path
from typing import NamedTuple

import llvmlite
import numpy as np
import xxhash


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    checks_bounds: bool
    compiler: str


def compiler_digest() -> str:
    """Of our compiler's source and its libraries' versions, as they are on disk now."""
    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin, "Numba is not installed"
    digest = xxhash.xxh3_128(f"{llvmlite.__version__} {np.__version__}".encode())
    # Importing Numba, or reading its metadata, would take longer than all the rest of a warm start.
    paths = [Path(numba.origin).with_name("_version.py")]
    for path in paths + sorted(Path(__file__).with_name("compiler").glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def current_target() -> Target:
    """This machine, or what Numba's variables ask for in its place."""
    import llvmlite.binding as llvm

    cpu = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if cpu else _host_features()
    checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")
    cpu = cpu or llvm.get_host_cpu_name()
    return Target(llvm.get_process_triple(), cpu, features, checks_bounds, compiler_digest())


def _host_features() -> str:
    import llvmlite.binding as llvm

    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system; the CPU's name then implies them
        return ""
