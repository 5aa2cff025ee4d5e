"""Command lines that click would take, and that cannot have been meant."""

import os
from collections import Counter
from collections.abc import Collection, Sequence

import click

LIKENESS = 0.75
ONE_OPTION = {"preset": "level"}
"""`-9` is `--level 9`."""


def refuse_repeats(command: click.Command, context: click.Context, arguments: list[str]) -> None:
    """Of an option with one value, click would keep the last and drop the others."""
    with click.Context(command, context, resilient_parsing=True) as own:
        _, _, given = command.make_parser(own).parse_args(list(arguments))
    single = [
        option
        for option in given
        if isinstance(option, click.Option)
        and not (option.multiple or option.count)
        and (not option.is_flag or option.name in ONE_OPTION)
    ]
    for name, times in Counter(ONE_OPTION.get(str(o.name), o.name) for o in single).items():
        if times > 1:
            flag = next((o.opts[0] for o in single if o.name == name), f"--{name}")
            raise click.UsageError(f"{flag} is given {times} times, and takes one value")


def refuse_misplaced_command(files: Sequence[str], commands: Collection[str]) -> None:
    """Without a command, all arguments are files. A missing first one may be meant as a command."""
    if files and not os.path.lexists(files[0]):
        if files[0] in commands:
            raise click.UsageError(
                f"there is no file {files[0]!r}; a command comes first: offcoder {files[0]} ..."
            )
        import difflib

        for near in difflib.get_close_matches(files[0].lower(), commands, 1, LIKENESS):
            raise click.UsageError(
                f"there is no file or command {files[0]!r}; did you mean `offcoder {near}`?"
            )
