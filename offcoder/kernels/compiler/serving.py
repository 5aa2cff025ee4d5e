"""The compiler's process: it answers requests on its standard input until it has been idle."""

import contextlib
import gc
import importlib
import os
import pickle
import re
import sys
import threading

from offcoder.kernels.target import compiler_digest
from offcoder.kernels.workers import REPLY

IDLE_SECONDS = 5
"""Long enough to serve the next kernel of the same job without starting Numba again."""


def _root_cause(error: Exception) -> str:
    """Numba wraps an error in a page for each step that led to it."""
    innermost = str(error).partition("During:")[0].rpartition("Failed in ")[2]
    place = re.search(r"During: .* at (.*)", str(error))
    return " ".join(
        f"{type(error).__name__}: {innermost[:600]} {place[1] if place else ''}".split()
    )


def serve() -> None:
    gc.disable()  # a fifth of the time, for a process that does not live long
    requests, replies = os.fdopen(0, "rb"), os.fdopen(1, "wb")
    sys.stdout = sys.stderr
    digest = compiler_digest()
    with contextlib.suppress(Exception):  # it comes again, and is then the reply
        importlib.import_module("offcoder.kernels.compiler.emitting")
    while True:
        (idle := threading.Timer(IDLE_SECONDS, os._exit, [0])).start()
        try:
            request = pickle.load(requests)
        except EOFError:
            os._exit(0)
        idle.cancel()
        reply: tuple[bytes | None, str]
        try:
            from offcoder.kernels.compiler.emitting import compile_kernel

            reply = compile_kernel(*request), digest if compiler_digest() == digest else "replaced"
        except Exception as error:
            reply = None, _root_cause(error)
        replies.write(REPLY + pickle.dumps(reply))
        replies.flush()
