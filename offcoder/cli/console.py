"""Standard error: messages, and a progress bar on terminals."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from offcoder.errors import MemoryLimitError, OffcoderError, SettingsError
from offcoder.printable import printable
from offcoder.system import progress

STANDARD = "-"
LABEL_WIDTH = 28
SHOW_CURSOR = b"\x1b[?25h\n"
_bars: list[Any] = []
_held: ContextVar[list[str] | None] = ContextVar("held messages", default=None)


def shown(name: str) -> str:
    return "(stdin)" if name == STANDARD else printable(name)


def is_terminal(descriptor: int) -> bool:
    """Windows says of any character device that it is one, even of NUL."""
    if os.name != "nt" or not os.isatty(descriptor):
        return os.isatty(descriptor)
    with open(descriptor, "wb" if descriptor else "rb", buffering=0, closefd=False) as stream:
        return type(stream) is not io.FileIO


def say(message: str, prefix: str = "offcoder: ") -> None:
    if (held := _held.get()) is None:
        release([prefix + printable(message)])
    else:
        held.append(prefix + printable(message))


@contextmanager
def holding() -> Iterator[list[str]]:
    """Gather what would be said, and show no progress."""
    token = _held.set(lines := list[str]())
    try:
        yield lines
    finally:
        _held.reset(token)


def release(lines: list[str]) -> None:
    for line in lines if sys.stderr else ():
        with suppress(OSError):  # a message that cannot be shown stops no work
            print(line, file=sys.stderr)


def describe(error: BaseException, subject: str | None = None) -> str:
    if isinstance(error, OSError) and error.strerror:
        names = [shown(os.fsdecode(name)) for name in (subject, error.filename) if name is not None]
        return ": ".join([*dict.fromkeys(names), error.strerror])
    message = "out of memory" if isinstance(error, MemoryError) else str(error)
    if isinstance(error, MemoryLimitError):
        message = message.replace(error.KEYWORD, "--memory-limit")
    return message if subject is None else f"{shown(subject)}: {message}"


def complain(error: BaseException, name: str) -> int:
    """Say what went wrong with a file, and return the exit status for that."""
    say(describe(error, name))
    return 2 if isinstance(error, SettingsError) else 1


def each_file(names: Iterable[str], work: Callable[[str], None]) -> int:
    """Work on every file whatever becomes of the others, and return the exit status."""
    status = 0
    for name in names:
        try:
            work(name)
        except (OffcoderError, OSError, MemoryError) as error:
            status = max(status, complain(error, name))
    return status


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def start_logging() -> None:
    progress.log.addHandler(_Handler())
    progress.log.propagate = False
    progress.log.setLevel(logging.INFO if is_terminal(2) else logging.WARNING)


def be_quiet() -> None:
    progress.log.setLevel(logging.ERROR)
    os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1", HF_HUB_VERBOSITY="error")


@contextmanager
def progress_bar(subject: str, size: int | None = None) -> Iterator[None]:
    """Show the library's progress. `size` is the total of what it reports without one."""
    if not progress.log.isEnabledFor(logging.INFO) or _held.get() is not None:
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(24), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
    subject = subject if len(subject) <= LABEL_WIDTH else f"...{subject[3 - LABEL_WIDTH :]}"
    label = bars.TextColumn("{task.description}", markup=False)
    with bars.Progress(
        label, *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(printable(subject), total=size)

        def watch(activity: str, done: int, total: int) -> None:
            text = printable(f"{subject}: {activity}" if total else subject)
            bar.update(task, description=text, completed=done, total=total or size)

        _bars.append(bar)
        try:
            with progress.watching(watch):
                yield
        finally:
            _bars.pop()


def restore() -> None:
    """Leave the terminal usable, from a signal handler."""
    if _bars:
        os.write(2, SHOW_CURSOR)
