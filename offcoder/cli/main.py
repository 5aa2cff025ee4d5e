"""The `offcoder` command: choosing a subcommand, and turning every failure into one line."""

import ctypes
import gc
import importlib
import os
import sys
from typing import Any, NoReturn

import click

import offcoder
from offcoder.cli import console, outputs, signals
from offcoder.cli.commands import COMMANDS
from offcoder.cli.usage import refuse_repeats
from offcoder.cli.xz_habits import without_extreme
from offcoder.errors import OffcoderError, SettingsError

M_MMAP_THRESHOLD = -3
YOUNG_OBJECTS = 100_000
"""More than the imports make, so that starting needs no collection."""
OWN_OPTIONS = ("-h", "--help", "-V", "--version")
XZ_FORM = "\0"
"""The name of the command without a name. No file can have it."""
CODING = XZ_FORM, "compress", "decompress", "compare", "explain"
PLACES = COMMANDS | {XZ_FORM: "xz_form:xz_form"}


class _Commands(click.Group):
    """Each command is imported when it is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in PLACES:
            return None
        module, command = PLACES[name].split(":")
        found: click.Command = getattr(importlib.import_module(f"offcoder.cli.{module}"), command)
        return found

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"] and not os.path.lexists("help"):
            args = [*args[1:2], "--help"]
        if args:
            plain = args[0] not in (*COMMANDS, *OWN_OPTIONS)
        else:
            plain = not context.resilient_parsing and not console.is_terminal(0)
        if plain or args[:1] == ["compress"]:
            args = without_extreme(args)
        return super().parse_args(context, [XZ_FORM, *args] if plain else args)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(context, args)
        if command and not context.resilient_parsing:
            refuse_repeats(command, context, rest)
            if name in CODING and not {"-h", "--help"} & set(rest):
                _start_compilers_on_a_first_run()
                # From deep in other imports, Python maps and unmaps its stack a thousand times.
                importlib.import_module("numpy")
        return name, command, rest


@click.group(
    "offcoder",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
    no_args_is_help=False,
)
@click.version_option(offcoder.__version__, "-V", "--version", message="%(prog)s %(version)s")
@click.pass_context
def commands(context: click.Context) -> None:
    """Compress text, logs and tables, search the archives, and compare estimators.

    \b
    Without a command it works as xz does, but keeps the source:
      offcoder FILE           write FILE.ofc
      offcoder -d FILE.ofc    restore FILE
      tar -I offcoder -cf tree.tar.ofc tree
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def _start_compilers_on_a_first_run() -> None:
    from offcoder.kernels import cache

    if cache.is_empty():
        from offcoder.kernels import workers

        workers.start_early()


def _return_freed_blocks() -> None:
    """Stop glibc from keeping freed buffers in each thread's heap, where they add up by chance."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 2 << 20)


def _run() -> int:
    try:
        return (
            commands.main(None, "offcoder", standalone_mode=False, windows_expand_args=False) or 0
        )
    except click.ClickException as error:
        console.say(error.format_message())
        return error.exit_code
    except (OffcoderError, OSError, MemoryError) as error:
        console.say(console.describe(error))
        return 2 if isinstance(error, SettingsError) else 1


def main() -> NoReturn:
    gc.set_threshold(YOUNG_OBJECTS)
    signals.clean_up_on_signals()
    console.start_logging()
    _return_freed_blocks()
    try:
        status = _run()
    except outputs.ReaderGone:
        signals.die_as_the_reader_did()
    gc.freeze()  # collecting would only slow the exit
    sys.exit(status)
