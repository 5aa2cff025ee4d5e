"""Decoding the blocks of a file in order, in parallel and within limits."""

import contextlib
import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from offcoder.archive.blocks import Pieces, decode_block
from offcoder.archive.format import Frame
from offcoder.archive.limits import Budget, chosen_limits
from offcoder.archive.walking import Walker
from offcoder.errors import LimitError, OffcoderError
from offcoder.models.codec import BlockCodec, Settings, Supplies
from offcoder.models.dictionary_codec import checked_dictionary
from offcoder.system import progress
from offcoder.system.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor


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
        self._supplies = Supplies(folder, checked_dictionary(dictionary))
        self.pipeline()  # refuses a wrong number of threads now

    def budget(self) -> Budget:
        return Budget(self.limits, self._supplies)

    def pipeline(self) -> Pipeline[bytes]:
        return Pipeline(self._threads, self._executor, self.limits.memory)

    def job(self, codec: BlockCodec, frame: Frame, payload: bytes, awaited: bool = False) -> Job:
        return Job(
            decode_block,
            (codec, frame, payload, self.limits.memory),
            size=len(payload),
            memory=codec.memory(frame.length) if frame.coded_size else frame.length,
            awaited=awaited
            or (codec.runs_alone(frame.length, frame.offset) and not self._executor),
        )

    def survey(self, file: Any) -> tuple[int, int]:
        """Refuse at once a seekable file that is past a limit. Give its blocks and their bytes.

        The count stops at any other fault, which `read_file` reports after the blocks before it.
        """
        start, budget, blocks = file.tell(), self.budget(), 0
        try:
            for item in Walker(file).survey():
                if isinstance(item, Frame):
                    budget.admit(item)
                    blocks += 1
        except LimitError:
            raise
        except OffcoderError:
            pass
        finally:
            file.seek(start)
        return blocks, budget.output

    def read_file(
        self, file: Any, frame: Frame | None = None, first_alone: bool = False
    ) -> Generator[bytes, None, None]:
        """The checked contents of each block, from the start or from the payload of `frame`."""
        walker, budget, pieces = Walker(file), self.budget(), Pieces()
        items = walker.walk(frame)
        with contextlib.closing(self.pipeline()) as pipeline:
            while True:
                try:
                    item = next(items, None)
                    if isinstance(item, Frame):
                        codec, payload = budget.admit(item), walker.read(item.payload_size)
                    elif isinstance(item, Settings):
                        budget.codec(item)
                except (OffcoderError, OSError):
                    yield from pipeline.drain()  # the blocks before the fault are still good
                    raise
                if isinstance(item, Frame) and item.run_start is None:
                    yield from pipeline.feed(self.job(codec, item, payload, first_alone))
                    first_alone = False
                    continue
                if isinstance(item, Frame | None) or not walker.can_seek:
                    yield from pipeline.drain()  # a pipe may now stay silent for long
                if isinstance(item, Frame):
                    yield pieces.decode(codec, item, payload)
                elif item is None:
                    if walker.is_unfinished:
                        progress.log.warning(
                            "the archive's writer has not closed it; all that it flushed is here"
                        )
                    return
