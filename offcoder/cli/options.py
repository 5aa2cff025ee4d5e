"""Options that several commands share."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import click

from offcoder.cli import console

Decorator = Callable[[Any], Any]
PLOT_KINDS = (".png", ".svg")
PLUGINS = "offcoder.plugins"


class Size(click.ParamType):
    name = "size"

    def convert(self, value: Any, parameter: Any, context: Any) -> int:
        if match := re.fullmatch(
            r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", str(value).strip().lower()
        ):
            return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))
        self.fail(f"{value!r} is not a size such as 4096, 64k, 16MiB or 2G", parameter, context)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _load_plugins(context: click.Context, _: Any, paths: Sequence[str]) -> None:
    context.meta[PLUGINS] = paths
    if context.resilient_parsing:
        return
    # Results go straight to descriptor 1. What a user's code prints must not land among them.
    context.with_resource(contextlib.redirect_stdout(sys.stderr))
    if paths:
        from offcoder.estimators.plugins import load_plugin

        for path in paths:
            load_plugin(path)


def _quieten(_: click.Context, __: Any, quiet: int) -> None:
    if quiet:
        console.be_quiet()


def _check_plot(context: click.Context, _: Any, name: str | None) -> Path | None:
    if name is None or context.resilient_parsing:
        return None
    if Path(name).suffix.lower() not in PLOT_KINDS:
        raise click.BadParameter(f"{name!r} must end in {' or '.join(PLOT_KINDS)}")
    if not Path(name).parent.is_dir():
        raise click.ClickException(f"{Path(name).parent}: no such folder")
    import offcoder.analysis.plots  # noqa: F401  (a missing extra shows before the work)

    return Path(name)


def _completer(kind: str) -> Callable[[Any, Any, str], list[str]]:
    def complete(_: Any, __: Any, start: str) -> list[str]:
        from offcoder.cli.listing import registries

        return [name for name in registries()[kind] if name.startswith(start)]

    return complete


def spec(flag: str, kind: str, text: str, multiple: bool = False, **more: Any) -> Decorator:
    return click.option(
        flag,
        f"--{kind}",
        kind + "s" * multiple,
        metavar="NAME" if kind == "alphabet" else "SPEC",
        multiple=multiple,
        shell_complete=_completer(kind),
        help=text + " Can be repeated." * multiple,
        **more,
    )


def level_flags(name: str) -> Decorator:
    return together(
        *(
            click.option(f"-{level}", name, flag_value=level, type=int, default=None, hidden=True)
            for level in range(1, 10)
        )
    )


files = click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(readable=False))
common = together(
    click.option(
        "--plugin",
        metavar="FILE.py",
        multiple=True,
        expose_value=False,
        callback=_load_plugins,
        help="Load the estimators that this file defines.",
    ),
    click.option(
        "-q",
        "--quiet",
        count=True,
        expose_value=False,
        callback=_quieten,
        help="No progress or notices, only errors.",
    ),
)
table = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv"], case_sensitive=False),
    default="table",
    help="JSON and CSV have every field, at full precision.",
)
plot = click.option("--plot", metavar="OUT", callback=_check_plot, help="Draw a PNG or SVG figure.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
workers = together(
    click.option(
        "-T",
        "--threads",
        type=click.IntRange(0, 1024),
        metavar="N",
        help="Default, or 0: the usable cores, fewer if memory is short.",
    ),
    scheduler,
)
destination = together(
    click.option(
        "-o", "--output", metavar="OUT", type=click.Path(readable=False), help="Write here."
    ),
    click.option("-c", "--stdout", is_flag=True, help="Write to standard output."),
    click.option("-f", "--force", is_flag=True, help="Replace an existing output."),
    click.option("--rm", is_flag=True, help="Remove the source once the output is safe on disk."),
    click.option(
        "-k", "--keep", is_flag=True, expose_value=False, help="As in xz; changes nothing."
    ),
)
verbose = click.option("-v", "--verbose", count=True, help="Show sizes, bits per byte and speed.")
memory_limit = click.option(
    "--memory-limit", type=Size(), help="Refuse an archive that needs more. Default: 8GiB."
)
alphabet = spec("-a", "alphabet", "bytes (default), bits, seen or words.")
compression = together(
    click.option(
        "--level",
        type=click.IntRange(1, 9),
        metavar="N",
        help="Or -1 (fast) to -9 (small). Default: 6.",
    ),
    level_flags("preset"),
    spec("-m", "model", "Default: mixing; with -e, -x or -a, order:k=0."),
    spec("-e", "estimator", "Default: kt."),
    spec("-x", "conversion", "Default: n1."),
    alphabet,
    click.option("--block-size", type=Size(), default="16MiB", help="Default: 16MiB."),
)
combinations = together(
    spec("-e", "estimator", "An estimator.", multiple=True),
    spec("-x", "conversion", "A conversion.", multiple=True),
    spec("-m", "model", "A model.", multiple=True),
    alphabet,
)


@contextlib.contextmanager
def connected(
    address: str | None, threads: int | None
) -> Iterator[tuple[int | None, Executor | None]]:
    """The library's `threads` and `executor` for these options."""
    if address is None:
        yield threads, None
        return
    from offcoder.adapters.dask import DaskExecutor

    cluster = DaskExecutor(address, click.get_current_context().meta[PLUGINS])
    try:
        yield threads or cluster.threads, cluster
    finally:
        cluster.shutdown(wait=False, cancel_futures=True)
