"""`offcoder train`"""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click

import offcoder
from offcoder.cli import console, options, outputs
from offcoder.cli.inputs import READ_BYTES, with_folders_opened
from offcoder.cli.samples import Samples, named_in_errors
from offcoder.system import progress
from offcoder.trained.files import is_arpa
from offcoder.trained.texts import TextInParts


@click.command()
@options.file_arguments("names", "SAMPLE...", required=True)
@click.option(
    "-o",
    "--output",
    metavar="NAME.ofd",
    required=True,
    type=click.Path(readable=False, path_type=Path),
    help="Write here. For a model, NAME.arpa or NAME.arpa.gz makes an ARPA file.",
)
@click.option("--lines", is_flag=True, help="Each line is a sample, not each file.")
@click.option("-f", "--force", is_flag=True, help="Replace an existing output.")
@options.levels(9, "Of a dictionary. Or -1 (fast) to -9 (small). Default: 6.")
@options.spec("-m", "model", "ngram:n=N makes a model that scores, not a dictionary.")
@options.spec("-e", "estimator", "Default: fitted-discounts.")
@options.spec("-x", "conversion", "Default: n1.")
@options.alphabet
@click.option("--min-count", type=int, metavar="K", help="Drop the n-grams that occur less often.")
@options.alphabet_size
@options.encoding
@click.option("-M", "--memory-limit", type=options.Size(), help="For a model. Default: 8GiB.")
@options.common
def train(
    names: Sequence[str],
    output: Path,
    lines: bool,
    force: bool,
    level: int | None,
    preset: int | None,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Make a dictionary, or with -m an n-gram model, from files or folders.

    A dictionary packs small records or a file's next version. Either holds text of its samples, and
    so is as private as they are.
    """
    from offcoder.alphabets.registry import find_alphabet

    files = list(
        with_folders_opened(
            names, lambda name: not name.endswith(".ofd") and not is_arpa(Path(name))
        )
    )
    alphabet, is_model = find_alphabet(settings["alphabet"]), settings["model"] is not None
    if is_arpa(output) and not (is_model and alphabet.has_gaps):
        raise click.UsageError("an ARPA file holds n-grams of tokens: use -m ngram -a tokens")
    outputs.check_is_no_input(output, outputs.statuses(files))
    texts = _texts(files, Samples(encoding, alphabet.reads_utf8), lines, is_model)
    is_private = outputs.are_private(files)
    with outputs.output(output, None, force, is_private) as write, console.progress_bar("training"):
        trained = offcoder.train(texts, level or preset, **settings)
        for piece in trained.contents_for(output):
            write(piece)
    if progress.log.isEnabledFor(logging.WARNING) and not outputs.is_stream(output):
        report = _of_model(trained) if is_model else _of_dictionary(trained)
        outputs.write_stdout(f"{console.shown(str(output))}: {report}\n".encode())


def _of_model(model: "offcoder.NgramModel") -> str:
    return ", ".join(f"{count:,} {n}-grams" for n, count in enumerate(model.counts, 1))


def _of_dictionary(dictionary: "offcoder.Dictionary") -> str:
    summary = f"{len(bytes(dictionary)):,} bytes, known as {dictionary.id}"
    if not (held := dictionary.held_out):
        return f"{summary}\nToo few samples were short, so none was held out. See --lines."
    return (
        f"{summary}\n{held.samples:,} samples of {held.bytes:,} bytes were held out. They pack "
        f"into {held.packed_bytes:,} bytes, and take {held.bytes_without:,} without the "
        f"dictionary: a gain of {held.bytes_without / held.packed_bytes:.1f} times."
    )


def _texts(files: Sequence[str], samples: Samples, lines: bool, is_model: bool) -> Iterator[Any]:
    from offcoder.trained.dictionary_training import KEPT_OF_FILES

    def parts(name: str) -> Iterator[bytes]:
        with named_in_errors(name):
            yield from samples.parts(name)

    for name in files:
        if lines:
            with named_in_errors(name):
                yield from samples.lines(name, -1 if is_model else KEPT_OF_FILES)
        elif is_model:
            yield TextInParts(parts(name))
        else:
            yield b"".join(islice(parts(name), KEPT_OF_FILES // READ_BYTES))
