"""Starting a process that compiles, wherever this Python runs."""

import contextlib
import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from offcoder.errors import OffcoderError

SERVING = "offcoder.kernels.compiler.serving"
PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {SERVING} as s; s.serve()"
AS_WORKER = "--offcoder-compiler"
"""A program that PyInstaller has built with our hook becomes a worker when it is given this."""
APART: dict[str, Any] = {"start_new_session": True}
"""Ctrl-C is for the caller to answer."""
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}


def _commands() -> Iterator[list[str]]:
    if getattr(sys, "frozen", False):
        if getattr(sys, "offcoder_has_hook", False):
            yield [sys.executable, AS_WORKER]
        return
    # In a server or an application that embeds Python, `sys.executable` may be that program.
    name = "python.exe" if os.name == "nt" else "bin/python{}.{}".format(*sys.version_info)
    pythons = (
        [sys.executable] if Path(sys.executable or "").name.lower().startswith("python") else []
    )
    pythons += [str(Path(prefix, name)) for prefix in (sys.exec_prefix, sys.base_exec_prefix)]
    flags = ["-P"] + ["-E"] * sys.flags.ignore_environment + ["-s"] * sys.flags.no_user_site
    paths = [*sys.path, Path(__file__).parents[2]]  # an editable install is not on the path
    for python in dict.fromkeys(pythons):
        yield [python, *flags, "-c", PROGRAM, *map(str, paths)]


def start_worker(environment: dict[str, str]) -> "subprocess.Popen[bytes] | _Forked":
    for command in _commands():
        with contextlib.suppress(OSError):
            return subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment,
                **APART,
            )
    if not hasattr(os, "fork"):
        raise OffcoderError(f"there is no Python beside {sys.executable!r} to compile kernels with")
    return _Forked(environment)


class _Forked:
    """As `Popen`, for a Python that cannot start another: one that is emulated, or embedded."""

    def __init__(self, environment: dict[str, str]) -> None:
        requests, replies = os.pipe(), os.pipe()
        self._number = os.fork()
        if not self._number:
            try:
                os.setsid()
                os.dup2(requests[0], 0)
                os.dup2(replies[1], 1)
                os.dup2(replies[1], 2)
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))
                os.environ.clear()
                os.environ.update(environment)
                importlib.import_module(SERVING).serve()
            except BaseException as error:
                os.write(2, repr(error).encode())
            finally:
                os._exit(1)
        os.close(requests[0])
        os.close(replies[1])
        self.stdin, self.stdout = os.fdopen(requests[1], "wb", 0), os.fdopen(replies[0], "rb", 0)

    def kill(self) -> None:
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(self._number, os.WNOHANG) == (0, 0):
                os.kill(self._number, signal.SIGKILL)

    def wait(self) -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._number, 0)
