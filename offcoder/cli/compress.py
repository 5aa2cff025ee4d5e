"""`offcoder compress`"""

import contextlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import offcoder
from offcoder.archive.contents import contents_of, file_of
from offcoder.cli import console, options
from offcoder.cli.inputs import CHANGED, READ_BYTES, Input
from offcoder.cli.transfer import Pieces, Transfer
from offcoder.system import progress


@click.command()
@options.files
@options.destination
@options.recompress
@options.compression
@options.memory_limit
@options.dictionary
@options.workers
@options.verbose
@options.common
def compress(**given: Any) -> int:
    """Compress each FILE to FILE.ofc, or standard input to standard output."""
    return run_compress(**given)


def run_compress(
    files: Sequence[str],
    level: int | None,
    preset: int | None,
    model: str | None,
    estimator: str | None,
    conversion: str | None,
    alphabet: str | None,
    block_size: int | None,
    memory_limit: int | None,
    dictionary: Any,
    threads: int | None,
    scheduler: str | None,
    **destination: Any,
) -> int:
    from offcoder.archive.framing import State
    from offcoder.codecs.resolving import takes_level
    from offcoder.system.parallel import Threads

    transfer = Transfer(compressing=True, **destination)
    transfer.check_usage(files)
    chosen: dict[str, Any] = {
        "level": level or preset,
        "model": model,
        "estimator": estimator,
        "conversion": conversion,
        "alphabet": alphabet,
        "block_size": block_size,
        "dictionary": dictionary,
        "memory_limit": memory_limit,
    }
    codec = offcoder.Compressor(**chosen).assembler.codec
    settings = codec.method
    if transfer.rm and codec.needs:
        raise click.ClickException(f"--rm is refused: decoding would need {codec.needs}")
    is_chosen = model or estimator or conversion or alphabet
    if chosen["level"] and is_chosen and not takes_level(model):
        progress.log.warning("the level has no effect here: the model is %s", settings.model)
    if transfer.verbose and is_chosen:
        used = settings.model, settings.estimator, settings.conversion, settings.alphabet
        console.say("model {}, estimator {}, conversion {}, alphabet {}".format(*used))

    written = [State()]
    taken: Any = contents_of if transfer.recompress else contextlib.nullcontext
    with options.connected(scheduler, threads) as (threads, executor):

        def convert(source: Input, _: Path | None) -> Pieces:
            compressor = offcoder.Compressor(**chosen, threads=threads, executor=executor)
            if transfer.stdout or transfer.output == console.STANDARD:
                compressor.assembler.start_anew(written[0])  # a reader takes them all as one file
            try:
                pieces = _unpacked(source) if transfer.recompress else source.pieces()
                yield from map(compressor.compress, pieces)
                yield compressor.flush()
                written[0] = compressor.assembler.state
            finally:
                compressor.abandon()

        def verify(source: Path, output: Path) -> None:
            archive = offcoder.open(
                output,
                threads=threads,
                executor=executor,
                model_path=codec.externals.model_path,
                dictionary=dictionary,
                memory_limit=memory_limit,
            )
            with archive, source.open("rb") as file, taken(file) as original:
                while (piece := archive.read(READ_BYTES)) == original.read(READ_BYTES):
                    if not piece:
                        return
            raise offcoder.OffcoderError(CHANGED)

        return transfer.run(
            files,
            convert,
            1 if memory_limit or codec.threads(0) is Threads.ALL else threads,
            verify,
        )


def _unpacked(source: Input) -> Pieces:
    with contents_of(file_of(source.pieces())) as contents:
        yield from iter(partial(contents.read, READ_BYTES), b"")
