"""Decoding the blocks of a file in order, in parallel and within limits."""

import contextlib
import os
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

from offcoder.archive.blocks import BlockDecoder, decode_portably
from offcoder.archive.format import BETWEEN_ARCHIVES, BlockHeader, Place
from offcoder.archive.limits import Budget, chosen_limits
from offcoder.archive.walking import Item, Walker
from offcoder.codecs.base import Codec, Externals
from offcoder.codecs.resolving import Portable, checked_dictionary
from offcoder.errors import LimitError, OffcoderError
from offcoder.system import locks, progress
from offcoder.system.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor

ABANDONED = "the archive's writer has not closed it; all that it flushed is here"


class Decoding:
    """How blocks are decoded: on what, and within what limits. `memlimit` is `lzma`'s name."""

    def __init__(
        self,
        *,
        memory_limit: int | None = None,
        output_limit: int | None = None,
        work_limit: int | None = None,
        threads: int | None = None,
        executor: "Executor | None" = None,
        model_path: str | os.PathLike[str] | None = None,
        dictionary: Any = None,
        memlimit: int | None = None,
    ) -> None:
        memory_limit = memlimit if memory_limit is None else memory_limit
        self.limits = chosen_limits(memory_limit, output_limit, work_limit)
        self._threads, self._executor = threads, executor
        folder = None if model_path is None else os.path.abspath(model_path)  # noqa: PTH100
        self.externals = Externals(folder, checked_dictionary(dictionary))
        self.has_default_workers = threads is None and executor is None
        if not self.has_default_workers:
            self.pipeline()  # refuses a wrong number of threads now

    def budget(self) -> Budget:
        return Budget(self.limits, self.externals)

    def pipeline(self) -> Pipeline[bytes]:
        return Pipeline(self._threads, self._executor, self.limits.memory)

    def survey(self, file: Any) -> int:
        """Refuse at once a seekable file that is past a limit. Give the size of its contents.

        The count stops at any other fault, which decoding reports after the blocks before it.
        """
        start, budget = file.tell(), self.budget()
        try:
            for _ in Walker(file).survey(budget.admit):
                pass
        except LimitError:
            raise
        except OffcoderError:
            pass
        finally:
            file.seek(start)
        return budget.output

    def read_file(
        self, file: Any, place: Place = BETWEEN_ARCHIVES, first_alone: bool = False
    ) -> Generator[bytes, None, None]:
        """The checked contents, a stretch at a time, and b"" whenever there is no more for now."""
        walker, budget = Walker(file, place, lambda: locks.has_writer(file)), self.budget()
        has_warned = False
        blocks = self.decoded(walker.walk(budget.admit), budget, not walker.can_seek, first_alone)
        with contextlib.closing(blocks):
            for contents in blocks:
                if not contents and walker.has_met_abandoned and not has_warned:
                    has_warned = True
                    progress.log.warning(ABANDONED)
                yield contents

    def decoded(
        self,
        items: Iterator[Item | None],
        budget: Budget,
        may_wait: bool = False,
        first_alone: bool = False,
    ) -> Generator[bytes, None, None]:
        """The contents of `items`, which `budget` has admitted, and b"" for each None.

        With `may_wait` the items come from a pipe, which can stay silent for long after any mark.
        With `first_alone`, nothing is read ahead until the first block has been taken.
        """
        run, held = BlockDecoder(self.limits.memory), list[Job]()
        with contextlib.closing(self.pipeline()) as pipeline:

            def finished() -> Iterator[bytes]:
                """A block is held back until it is known whether another can run beside it."""
                if held:
                    yield from pipeline.feed(held.pop()._replace(awaited=True))
                yield from pipeline.drain()

            while True:
                try:
                    item = next(items)
                    if item and item.after.method:
                        codec = budget.codec(item.after.method)
                except (OffcoderError, OSError):
                    yield from finished()  # the blocks before the fault are still good
                    raise
                if not item:
                    yield from finished()
                    yield b""
                elif not item.block:
                    yield from finished() if may_wait else ()
                elif item.block.run_start is not None:
                    yield from finished()
                    yield from run.decode(codec, item.block, bytes(item.payload))
                else:
                    yield from pipeline.feed(held.pop()) if held else ()
                    held.append(self._job(codec, item.block, bytes(item.payload)))
                    yield from finished() if first_alone else ()
                    first_alone = False

    def _job(self, codec: Codec, block: BlockHeader, payload: bytes) -> Job:
        return Job(
            decode_portably,
            (Portable.of(codec), block, payload, self.limits.memory),
            size=len(payload),
            memory=codec.memory(block.length) if block.coded_size else block.length,
            threads=codec.threads(block.length),
            is_gradual=True,
        )
