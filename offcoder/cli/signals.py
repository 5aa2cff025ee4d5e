"""Ending by a signal, with no unfinished file left behind."""

import contextlib
import os
import signal
from typing import NoReturn

from offcoder.cli import console
from offcoder.system import whole_files

ENDING = "INT TERM HUP QUIT BREAK XCPU ALRM VTALRM PROF USR1 USR2 IO PWR"
"""Those that end a program unless it answers them."""
SIGPIPE = getattr(signal, "SIGPIPE", 13)


def _die(number: int, _: object = None) -> NoReturn:
    """Without waiting for kernels or threads. Nothing that fails here may let the program go on."""
    try:
        whole_files.remove_unfinished()
        console.restore()
    finally:
        if os.name == "posix":  # on Windows a raised signal ends in status 3
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        os._exit(128 + number)


def die_as_the_reader_did() -> NoReturn:
    _die(SIGPIPE)


def clean_up_on_signals() -> None:
    for name in ENDING.split():
        number = getattr(signal, f"SIG{name}", None)
        if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _die)
    _warn_before_the_cpu_limit()


def _warn_before_the_cpu_limit() -> None:
    """`ulimit -t` makes both limits equal, and the hard one kills without a SIGXCPU."""
    with contextlib.suppress(ImportError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_CPU)
        if soft == hard != resource.RLIM_INFINITY and hard > 1:
            resource.setrlimit(resource.RLIMIT_CPU, (hard - 1, hard))
