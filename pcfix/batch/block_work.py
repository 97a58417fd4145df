"""The work on one streamed file's blocks, which may go on beside the reading and writing of files."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from pcfix.batch.executors.base import Advance, Executor
from pcfix.streaming.blocks import Block, work_on_block

POLL_SECONDS = 0.02


class Abandoned(BaseException):
    """Ends the work from within its progress callback. It is no Exception, so that nothing takes it for a failure."""


class BlockWork:
    """Computes and saves blocks in turn: on the thread of `lane` while the context lasts, or else before it begins.

    However it ends, each block that was computed is saved.
    """

    def __init__(
        self, shares: dict[Block, float], executor: Executor, advance: Advance, lane: ThreadPoolExecutor | None
    ) -> None:
        self.shares, self.executor, self.advance, self.lane = shares, executor, advance, lane
        self.unsaved, self.is_abandoned = set(shares), threading.Event()
        self.running: Future[None] | None = None
        self.seconds = self.seconds_waited = 0.0

    def __enter__(self) -> Self:
        if self.lane:
            self.running = self.lane.submit(self._run)
        else:
            self._run()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self.is_abandoned.set()
        if self.running and not self.running.cancel():
            wait([self.running])

    def wait_for(self, blocks: Iterable[Block]) -> None:
        """Returns once they are saved. Raises what ended the work, if that came first."""
        start = time.perf_counter()
        for block in blocks:
            while self.running and block in self.unsaved:
                if wait([self.running], POLL_SECONDS).done:
                    self.running.result()
        self.seconds_waited += time.perf_counter() - start

    def _run(self) -> None:
        start, saving = time.perf_counter(), None
        with ThreadPoolExecutor(1) as saver:
            for block, result in self.executor.map(work_on_block, self.shares, self._advance):
                if isinstance(result, Exception):
                    raise result
                before, saving = saving, saver.submit(self._save, block, result)
                del result  # it would stay in memory all through the next block
                if before:
                    before.result()
                self._advance(0)
        if saving:
            saving.result()
        self.seconds = time.perf_counter() - start

    def _save(self, block: Block, result: bytes) -> None:
        block.finish(result)
        self.unsaved.remove(block)

    def _advance(self, share: float) -> None:
        if self.is_abandoned.is_set():
            raise Abandoned
        self.advance(share)
