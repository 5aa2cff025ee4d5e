"""`offcoder [-d | -t | -l] [FILE]...`: the form that xz has, and that `tar -I` calls."""

from typing import Any

import click

from offcoder.cli import options
from offcoder.cli.commands import COMMANDS
from offcoder.cli.compress import run_compress
from offcoder.cli.decompress import run_decompress
from offcoder.cli.usage import refuse_misplaced_command

COMPRESSION = ("level", "preset", "model", "estimator", "conversion", "alphabet", "block_size")
DECOMPRESSION = ("output_limit", "work_limit", "model_path", "salvage")


class _Unnamed(click.Command):
    def format_usage(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("offcoder", " ".join(self.collect_usage_pieces(context)))


def _action(name: str, *flags: str, text: str) -> options.Decorator:
    """The last one given counts."""
    return click.option(*flags, "action", flag_value=name, default=None, help=text)


def _without(given: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key not in keys}


@click.command(cls=_Unnamed, hidden=True)
@options.files
@_action("compress", "-z", "--compress", text="Compress (the default).")
@_action("decompress", "-d", "--decompress", "--uncompress", text="Decompress.")
@_action("test", "-t", "--test", text="Decode and check, and write nothing.")
@_action("list", "-l", "--list", text="Show what `offcoder info` does.")
@options.destination
@options.recompress
@options.compression
@options.limits
@options.model_path
@options.salvage
@options.dictionary
@options.workers
@options.verbose
@options.common
def xz_form(action: str | None, **given: Any) -> int:
    """Compress each FILE to FILE.ofc, or with -d restore it."""
    refuse_misplaced_command(given["files"], COMMANDS)
    if action == "list":
        from offcoder.cli.info import run_info

        return run_info(given["files"], "table", given["recursive"], given["exclude"])
    if action == "test":
        given |= {"discard": True, "output": None, "rm": False}
    if action in ("decompress", "test"):
        return run_decompress(**_without(given, COMPRESSION))
    if given["salvage"]:
        raise click.UsageError("--salvage goes with -d")
    return run_compress(**_without(given, DECOMPRESSION))
