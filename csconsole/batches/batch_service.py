"""The engine's `Batches`. The rest of this folder is loaded, and its thread runs, only on need."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from csconsole.engine.execution.journal import Entry
from csconsole.engine.runtime import Runtime, SaveEntry
from csconsole.llm.client import BatchQueue
from csconsole.llm.failures import InBatch
from csconsole.llm.messages import Request
from csconsole.store.batches import batches, requests
from csconsole.store.database import Store
from csconsole.store.sql import Sql, Unavailable
from csconsole.values.records import LeasedJob

if TYPE_CHECKING:
    from csconsole.batches.batch_loop import BatchLoop

LOOK_SECONDS = 0.5


class BatchService:
    def __init__(self, runtime: Runtime) -> None:
        self.are_ours: Callable[[], bool] = lambda: True
        self._runtime = runtime
        self._store = runtime.store
        self._loop: BatchLoop | None = None
        self._thread: threading.Thread | None = None
        self._is_woken = False  # since the thread last began to look
        self._lock = threading.Lock()

    def start(self) -> None:
        if self._runtime.store.retrying_reads.read(batches.any_unfinished):
            self.wake()

    def begin_afresh(self, store: Store) -> None:
        with self._lock:
            self._store, self._loop = store, None

    def finish_creating(self, until: float) -> None:
        while self._loop and self._loop.sender.is_creating and time.monotonic() < until:
            time.sleep(0.02)

    def has_work(self, sql: Sql) -> bool:
        return batches.any_unfinished(sql) and self._loaded().has_work(sql)

    def join(self, until: float) -> bool:
        if thread := self._thread:
            thread.join(max(0.0, until - time.monotonic()))
        return not (thread and thread.is_alive())

    def queue_for(
        self, job: LeasedJob, code: str, request: Request, entry: Entry, slot: str
    ) -> BatchQueue:
        from csconsole.batches.pending import BatchedCall

        limits = {"max_tokens": request.max_tokens, "effort": request.effort}
        context = {"turns": dict(entry.turns), "limits": limits}
        return BatchedCall(self._loaded().pending, job, code, slot, context)

    def take_answer(
        self, job: LeasedJob, request: Request, entry: Entry, slot: str, save: SaveEntry
    ) -> dict[str, Any] | None:
        if not (
            stored := self._runtime.store.peek(requests.in_slot, job.id, entry.step.path, slot)
        ):
            return None
        if stored["answer"] is None:
            raise InBatch
        from csconsole.batches.pending import take_answer

        return take_answer(self._runtime, job, stored, request, entry, slot, save)

    def _loaded(self) -> "BatchLoop":
        from csconsole.batches.batch_loop import BatchLoop

        with self._lock:
            self._loop = self._loop or BatchLoop(self._runtime, self._store)
            return self._loop

    def wake(self) -> None:
        with self._lock:
            self._is_woken = True
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="batches", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        runtime = self._runtime
        while not runtime.stopping.is_set():
            with self._lock:
                self._is_woken = False
            has_more = False
            with suppress(Unavailable):
                has_more = self.are_ours() and self._loaded().tick()
            with self._lock:
                if not (has_more or self._is_woken):
                    self._thread = None
                    return
            poll_seconds = runtime.config.latest.provider.batch_poll_seconds
            runtime.stopping.wait(min(LOOK_SECONDS, poll_seconds))
