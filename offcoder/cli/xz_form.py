"""`offcoder [-d | -t] [FILE]...`: the form that xz has, and that `tar -I` calls."""

from typing import Any

import click

from offcoder.cli import options
from offcoder.cli.compress import run_compress
from offcoder.cli.decompress import run_decompress

COMPRESSION = ("level", "preset", "model", "estimator", "conversion", "alphabet", "block_size")


class _Unnamed(click.Command):
    def format_usage(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("offcoder", " ".join(self.collect_usage_pieces(context)))


# No file can have this name.
@click.command("\0", cls=_Unnamed, hidden=True)
@options.files
@click.option("-d", "--decompress", is_flag=True, help="Decompress.")
@click.option("-t", "--test", is_flag=True, help="Decode and check, and write nothing.")
@click.option("-z", "--compress", is_flag=True, expose_value=False, help="Compress (the default).")
@options.destination
@options.compression
@options.memory_limit
@options.workers
@options.verbose
@options.common
def xz_form(decompress: bool, test: bool, memory_limit: int | None, **given: Any) -> int:
    """Compress each FILE to FILE.ofc, or with -d restore it."""
    if not decompress and not test:
        return run_compress(**given)
    kept = {key: value for key, value in given.items() if key not in COMPRESSION}
    if test:
        kept |= {"discard": True, "output": None, "rm": False}
    return run_decompress(memory_limit=memory_limit, **kept)
