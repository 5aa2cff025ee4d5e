"""Options that several commands share."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from offcoder.archive import SUFFIX
from offcoder.cli import callbacks

if TYPE_CHECKING:
    from concurrent.futures import Executor

Decorator = Callable[[Any], Any]
HIGHEST_LEVEL = 11
"""As in `codecs/presets.py`, which imports NumPy and so would slow `--help`."""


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


def spec(flag: str, kind: str, text: str, multiple: bool = False, **more: Any) -> Decorator:
    return click.option(
        flag,
        f"--{kind}",
        f"{kind}s" if multiple else kind,
        metavar="SPEC",
        multiple=multiple,
        shell_complete=callbacks.completer(kind),
        help=f"{text} Can be repeated." if multiple else text,
        **more,
    )


def file_arguments(name: str, metavar: str, required: bool = False) -> Decorator:
    return click.argument(
        name,
        nargs=-1,
        required=required,
        metavar=metavar,
        type=click.Path(readable=False),
        callback=callbacks.with_wildcards_expanded,
    )


LEVEL_FLAGS = {f"-{n}": n for n in range(1, HIGHEST_LEVEL + 1)} | {
    "-0": 1,
    "--fast": 1,
    "--best": 9,
}
level_flags = together(
    *(
        click.option(flag, "preset", flag_value=level, type=int, default=None, hidden=True)
        for flag, level in LEVEL_FLAGS.items()
    ),
    click.option("--extreme", is_flag=True, expose_value=False, hidden=True),
)
files = file_arguments("files", "[FILE]...")
common = together(
    click.option(
        "--plugin",
        metavar="FILE.py",
        multiple=True,
        expose_value=False,
        callback=callbacks.load_plugins,
        help="Load the estimators and models that this file defines.",
    ),
    click.option(
        "-q",
        "--quiet",
        count=True,
        expose_value=False,
        callback=callbacks.quieten,
        help="No progress or notices, only errors.",
    ),
)


def _formats(*names: str) -> Decorator:
    return click.option(
        "--format",
        "form",
        type=click.Choice(names, case_sensitive=False),
        default="table",
        help="JSON and CSV have every field, at full precision.",
    )


table = _formats("table", "json", "csv")
table_or_markup = _formats("table", "json", "csv", "markdown", "latex")
unit = click.option(
    "--unit",
    type=click.Choice(["bits", "nats"], case_sensitive=False),
    default="bits",
    help="Of lengths and regret. Default: bits.",
)
scale = click.option(
    "--scale",
    type=click.Choice(["linear", "log", "symlog"], case_sensitive=False),
    default="linear",
    help="Of the plot's values. Default: linear.",
)
plot = click.option(
    "--plot", metavar="OUT", callback=callbacks.check_plot, help="Draw a figure: PNG, SVG, PDF..."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
threads = click.option(
    "-T",
    "--threads",
    type=click.IntRange(0, 1024),
    metavar="N",
    help="Default, or 0: the usable cores, fewer if memory is short.",
)
workers = together(threads, scheduler)
recursive = together(
    click.option("-r", "--recursive", is_flag=True, help="Take the files in folders."),
    click.option(
        "--exclude",
        metavar="PATTERN",
        multiple=True,
        help="With -r: leave out such files and folders.",
    ),
)
recompress = click.option(
    "--recompress", is_flag=True, help="Take the contents of .gz, .bz2, .xz and .zst files."
)
destination = together(
    click.option(
        "-o", "--output", metavar="OUT", type=click.Path(readable=False), help="Write here."
    ),
    click.option("-c", "--stdout", "--to-stdout", is_flag=True, help="Write to standard output."),
    click.option("-f", "--force", is_flag=True, help="Replace an existing output."),
    click.option("--rm", is_flag=True, help="Remove the source once the output is safe on disk."),
    click.option("-k", "--keep", is_flag=True, help="Keep the source, as is the default."),
    click.option("-S", "--suffix", metavar=".SUF", default=SUFFIX, help=f"In place of {SUFFIX}."),
    recursive,
)
verbose = click.option("-v", "--verbose", count=True, help="Show sizes, bits per byte and speed.")
memory_limit = click.option(
    "-M",
    "--memory-limit",
    "--memlimit",
    "memory_limit",
    type=Size(),
    help="Refuse a block that needs more memory. Default: 8GiB.",
)
limits = together(
    memory_limit,
    click.option(
        "--output-limit",
        type=Size(),
        help="Refuse larger contents. Default: the free space, for a file.",
    ),
    click.option(
        "--work-limit",
        type=click.IntRange(0),
        metavar="SECONDS",
        help="Refuse more work than this beyond what the sizes account for. Default: 30.",
    ),
)
model_path = click.option(
    "--model-path",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False),
    help="Where the archive's network lies, if that is not one of offcoder's list.",
)
dictionary = click.option(
    "-D",
    "--dictionary",
    metavar="NAME.ofd",
    type=click.Path(readable=False),
    callback=callbacks.load_dictionary,
    help="Start from this dictionary, which `offcoder train` made.",
)
salvage = click.option(
    "--salvage",
    is_flag=True,
    help="Write what a damaged archive still holds, and say what is lost.",
)
ALPHABETS = "bytes (default), bits, seen, words, chars or tokens."
alphabet = spec("-a", "alphabet", ALPHABETS)
alphabets = spec("-a", "alphabet", ALPHABETS, multiple=True)


def levels(highest: int, help: str) -> Any:
    option = click.option("--level", type=click.IntRange(1, highest), metavar="N", help=help)
    return together(option, level_flags)


level = levels(
    HIGHEST_LEVEL, "Or -1 (fast) to -9 (small); -10 and -11 download a network. Default: 6."
)
compression = together(
    level,
    spec("-m", "model", "For study, in place of a level: `offcoder list` has the models."),
    spec("-e", "estimator", "For study: what estimates the probabilities."),
    spec("-x", "conversion", "For study: how that is made to predict."),
    alphabet,
    click.option(
        "--block-size", type=Size(), help="Default: 16MiB; 192MiB at -8 and -9; 1MiB at -11."
    ),
)
methods = together(
    spec("-e", "estimator", "An estimator.", multiple=True),
    spec("-x", "conversion", "A conversion.", multiple=True),
    spec("-m", "model", "A model.", multiple=True),
)
combinations = together(methods, alphabet)
encoding = click.option("--encoding", metavar="NAME", help="Of the files, if that is not UTF-8.")
alphabet_size = click.option(
    "--alphabet-size",
    type=int,
    metavar="D",
    help="Leave room for so many symbols, so that runs with different texts compare.",
)
frozen = click.option("--frozen", is_flag=True, help="Learn nothing after --train.")
training = together(
    click.option(
        "--train", metavar="FILE", type=click.Path(readable=False), help="Learn from this first."
    ),
    frozen,
    encoding,
    alphabet_size,
)


@contextlib.contextmanager
def connected(
    address: str | None, threads: int | None
) -> Iterator[tuple[int | None, "Executor | None"]]:
    """The library's `threads` and `executor` for these options."""
    if address is None:
        yield threads, None
        return
    from offcoder.adapters.dask import DaskExecutor

    cluster = DaskExecutor(address, click.get_current_context().meta[callbacks.PLUGINS])
    try:
        yield threads or cluster.threads, cluster
    finally:
        cluster.shutdown(wait=False, cancel_futures=True)
