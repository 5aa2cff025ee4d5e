"""What the shared options do as they are parsed: loading, checking and completing values."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import offcoder
from offcoder.cli import console
from offcoder.cli.names import registries

PLUGINS = "offcoder.plugins"
PROTECTED = "offcoder.protected"
"""The files that no output may replace, and that `--rm` may not remove."""


def load_plugins(context: click.Context, _: Any, paths: Sequence[str]) -> None:
    context.meta[PLUGINS] = paths
    if context.resilient_parsing:
        return
    # Results go straight to descriptor 1. What a user's code prints must not land among them.
    context.with_resource(contextlib.redirect_stdout(sys.stderr))
    if paths:
        from offcoder.plugins import load_plugin

        for path in paths:
            load_plugin(path)


def load_dictionary(context: click.Context, _: Any, path: str | None) -> Any:
    if path is None or context.resilient_parsing:
        return None
    context.meta[PROTECTED] = [path]
    try:
        return offcoder.Dictionary.load(path)
    except offcoder.OffcoderError as error:
        raise click.ClickException(console.describe(error, path)) from None


def quieten(_: click.Context, __: Any, quiet: int) -> None:
    if quiet:
        console.be_quiet()


def check_plot(context: click.Context, _: Any, name: str | None) -> Path | None:
    if name is None or context.resilient_parsing:
        return None
    from offcoder.analysis.plots import file_kinds  # a missing extra shows before the work

    if Path(name).suffix[1:].lower() not in file_kinds():
        raise click.BadParameter(f"{name!r} must end in one of {', '.join(file_kinds())}")
    if not Path(name).parent.is_dir():
        raise click.ClickException(f"{Path(name).parent}: no such folder")
    return Path(name)


def completer(kind: str) -> Callable[[Any, Any, str], list[str]]:
    def complete(_: Any, __: Any, start: str) -> list[str]:
        return [name for name in registries()[kind] if name.startswith(start)]

    return complete


def with_wildcards_expanded(_: click.Context, __: Any, names: Sequence[str]) -> Sequence[str]:
    """A Windows shell leaves `*` and `?` to the program. No name there can have them."""
    if os.name != "nt":
        return names
    import glob

    patterns = {name: name.replace("[", "[[]") for name in names if {"*", "?"} & set(name)}
    found = {name: sorted(glob.glob(pattern)) for name, pattern in patterns.items()}  # noqa: PTH207
    return [each for name in names for each in found.get(name) or [name]]
