"""Runs the sending and collecting of batches, on a thread that exists only while there are any."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from csconsole.engine.runtime import Runtime
from csconsole.store.batches import batches
from csconsole.store.database import Store
from csconsole.store.sql import Sql, Unavailable

if TYPE_CHECKING:
    from csconsole.engine.batches.rounds import Rounds

LOOK_SECONDS = 0.5


class BatchService:
    def __init__(self, runtime: Runtime) -> None:
        self.are_ours: Callable[[], bool] = lambda: True  # In a cluster, one machine sends them.
        self._runtime = runtime
        self._store = runtime.store
        self._rounds: Rounds | None = None
        self._thread: threading.Thread | None = None
        self._is_woken = False  # since the thread last began to look
        self._lock = threading.Lock()

    def start(self) -> None:
        """Take up what the last engine has left."""
        if self._runtime.store.patient.read(batches.any_unfinished):
            self.wake()

    def begin_afresh(self, store: Store) -> None:
        """For a machine that has just got the services. What it knew of batches is out of date."""
        with self._lock:
            self._store, self._rounds = store, None

    def finish_creating(self, until: float) -> None:
        """To stop in the middle would leave a batch unconfirmed. The time is monotonic."""
        while self._rounds and self._rounds.sender.is_creating and time.monotonic() < until:
            time.sleep(0.02)

    def has_work(self, sql: Sql) -> bool:
        """Whether any request can still move without a person or a new day."""
        return batches.any_unfinished(sql) and self.rounds().has_work(sql)

    def join(self, until: float) -> bool:
        """Whether the thread has ended by that monotonic time."""
        if thread := self._thread:
            thread.join(max(0.0, until - time.monotonic()))
        return not (thread and thread.is_alive())

    def rounds(self) -> "Rounds":
        from csconsole.engine.batches.rounds import Rounds

        with self._lock:
            self._rounds = self._rounds or Rounds(self._runtime, self._store)
            return self._rounds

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
                has_more = self.are_ours() and self.rounds().tick()
            with self._lock:
                if not (has_more or self._is_woken):
                    self._thread = None
                    return
            poll_seconds = runtime.config.latest.provider.batch_poll_seconds
            runtime.stopping.wait(min(LOOK_SECONDS, poll_seconds))
