"""The `offcoder` command: choosing a subcommand, and turning every failure into one line."""

import ctypes
import gc
import os
import re
import signal
import sys
from typing import NoReturn

import click

import offcoder
from offcoder.cli import console, outputs
from offcoder.cli.bench import bench
from offcoder.cli.bernoulli import bernoulli
from offcoder.cli.compare import compare
from offcoder.cli.compress import compress
from offcoder.cli.decompress import decompress, test
from offcoder.cli.info import info
from offcoder.cli.listing import listing
from offcoder.cli.regret import regret
from offcoder.cli.xz_form import xz_form
from offcoder.errors import OffcoderError, SettingsError

M_MMAP_THRESHOLD = -3
OWN_OPTIONS = ("-h", "--help", "-V", "--version")


class _Commands(click.Group):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        if args and re.fullmatch(r"-\de", args[0]):
            raise click.UsageError(
                "-e names an estimator here, not xz's extreme: -9 is the smallest"
            )
        if args:
            plain = args[0] not in (*self.commands, *OWN_OPTIONS)
        else:
            plain = not context.resilient_parsing and not os.isatty(0)
        return super().parse_args(context, [str(xz_form.name), *args] if plain else args)


@click.group(
    "offcoder",
    cls=_Commands,
    commands=[
        compress,
        decompress,
        test,
        info,
        compare,
        regret,
        bernoulli,
        bench,
        listing,
        xz_form,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
    no_args_is_help=False,
)
@click.version_option(offcoder.__version__, "-V", "--version", message="%(prog)s %(version)s")
@click.pass_context
def commands(context: click.Context) -> None:
    """Compress with any offline probability estimator, and measure its regret.

    \b
    Without a command it works as xz does, but keeps the source:
      offcoder FILE           write FILE.ofc
      offcoder -d FILE.ofc    restore FILE
      tar -I offcoder -cf tree.tar.ofc tree
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _die(number: int, _: object = None) -> NoReturn:
    """Clean up and end by the signal, without waiting for kernels or threads."""
    outputs.remove_unfinished()
    console.restore()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)


def _return_freed_blocks() -> None:
    """Stop glibc from keeping freed buffers in each thread's heap, where they add up by chance."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 2 << 20)


def _run() -> int:
    try:
        return commands.main(prog_name="offcoder", standalone_mode=False) or 0
    except click.ClickException as error:
        console.say(error.format_message())
        return error.exit_code
    except (OffcoderError, OSError, MemoryError) as error:
        console.say(console.describe(error))
        return 2 if isinstance(error, SettingsError) else 1


def main() -> NoReturn:
    for name in "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _die)
    console.start_logging()
    _return_freed_blocks()
    try:
        status = _run()
    except outputs.ReaderGone:
        _die(getattr(signal, "SIGPIPE", signal.SIGTERM))
    gc.freeze()  # collecting Numba's many objects would only slow the exit
    sys.exit(status)
