"""`offcoder train`"""

import io
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

import offcoder
from offcoder.cli import console, options, outputs
from offcoder.cli.inputs import opened, with_folders_opened
from offcoder.system import progress


@click.command()
@options.file_arguments("names", "SAMPLE...", required=True)
@click.option(
    "-o",
    "--output",
    metavar="NAME.ofd",
    required=True,
    type=click.Path(readable=False, path_type=Path),
    help="Write here.",
)
@click.option("--lines", is_flag=True, help="Each line is a sample, not each file.")
@click.option("-f", "--force", is_flag=True, help="Replace an existing output.")
@options.level
@options.common
def train(
    names: Sequence[str],
    output: Path,
    lines: bool,
    force: bool,
    level: int | None,
    preset: int | None,
) -> None:
    """Make a dictionary from files or folders, for small records or a file's next version.

    It holds the text of its samples, and so is as private as they are.
    """
    files = list(with_folders_opened(names, lambda name: not name.endswith(".ofd")))
    outputs.check_is_no_input(output, outputs.statuses(files))
    is_private = outputs.are_private(files)
    with outputs.output(output, None, force, is_private) as write, console.progress_bar("training"):
        dictionary = offcoder.train(_samples(files, lines), level or preset)
        write(bytes(dictionary))
    if progress.log.isEnabledFor(logging.WARNING) and not outputs.is_stream(output):
        outputs.write_stdout(f"{console.shown(str(output))}: {_report(dictionary)}\n".encode())


def _report(dictionary: "offcoder.Dictionary") -> str:
    summary, held = (
        f"{len(bytes(dictionary)):,} bytes, known as {dictionary.id}",
        dictionary.held_out,
    )
    if not held:
        return f"{summary}\nToo few samples were short, so none was held out. See --lines."
    return (
        f"{summary}\n{held.samples:,} samples of {held.bytes:,} bytes were held out. They pack "
        f"into {held.packed_bytes:,} bytes, and take {held.bytes_without:,} without the "
        f"dictionary: a gain of {held.bytes_without / held.packed_bytes:.1f} times."
    )


def _samples(files: Sequence[str], lines: bool) -> Iterator[bytes]:
    from offcoder.trained.dictionary_training import KEPT_OF_FILES

    for name in files:
        with opened(name) as file:
            if lines:
                # Latin-1 keeps every byte, and the text layer knows each kind of line end.
                text = io.TextIOWrapper(file, "latin-1")
                while line := text.readline(KEPT_OF_FILES):
                    yield line.removesuffix("\n").encode("latin-1")
            else:
                yield file.read(KEPT_OF_FILES)
