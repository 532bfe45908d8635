"""The hourly pass that drops what has grown old."""

import re
import shutil
import time
from collections.abc import Callable, Iterator

from csconsole.engine.runtime import Runtime
from csconsole.store import retention
from csconsole.store.jobs import matching
from csconsole.store.operator import uploads
from csconsole.store.sql import Sql
from csconsole.store.waits import sent_events
from csconsole.store.watch import counters, outbox, output_series
from csconsole.values.states import ProcessState
from csconsole.watch.drift.norms import SMALLEST_BASELINE
from csconsole.watch.report import DAY_SECONDS

PRUNE_EVERY_SECONDS = 3600


class Pruning:
    def __init__(self, runtime: Runtime, pid_exists: Callable[[int], bool]) -> None:
        self._runtime = runtime
        self._pid_exists = pid_exists
        self._due_at = 0.0
        self._began_at = 0.0  # Ages count to here, so that a pass ends on a busy engine too.
        self._batches: Iterator[bool] = iter(())

    def tick(self) -> None:
        """One full batch at most, so that jobs never queue behind a long transaction."""
        now = self._runtime.clock.now()
        if not next(self._batches, False) and now >= self._due_at:
            self._due_at = now + PRUNE_EVERY_SECONDS
            self._began_at = time.time()
            self._batches = self._one_pass()
            next(self._batches, False)

    def _one_pass(self) -> Iterator[bool]:
        """Yields after each batch that may have more behind it.

        The config is read for each batch, so that raising a limit stops a pass that is under way.
        """
        store = self._runtime.store
        while store.persist(retention.prune, self._outputs_before()):
            yield True
        while (before := self._failures_before()) and store.persist(
            retention.prune_failures, before
        ):
            yield True
        self._prune_agent_folders()
        yield from self._prune_processes()
        cursor = retention.Cursor()
        while further := store.persist(retention.prune_calls, self._outputs_before(), cursor):
            cursor = further
            yield True
        while (
            store.persist(retention.prune_engine_events, self._outputs_before())
            == retention.BATCH_ROWS
        ):
            yield True
        while store.persist(sent_events.prune, self._outputs_before()):
            yield True
        while self._runtime.persist(uploads.prune):
            yield True
        self._runtime.persist(_prune_watching, self._outputs_before())

    def _prune_agent_folders(self) -> None:
        """A `claude_agent` that failed has left its folder, whose name begins with its job's id."""
        store = self._runtime.store
        for folder in (store.path.parent / "agents").glob("*-*"):
            named = re.fullmatch(r"([0-9]{1,18})-[0-9a-f]{12}", folder.name)
            if named and store.peek(matching.any_pruned, [int(named[1])]):
                shutil.rmtree(folder, ignore_errors=True)

    def _prune_processes(self) -> Iterator[bool]:
        store, after_id = self._runtime.store, 0
        while old := store.peek(retention.old_processes, self._outputs_before(), after_id):
            # A process that was only declared dead may wake up, and then needs its row.
            gone = [
                row
                for row in old
                if row["state"] != ProcessState.DIED or not self._pid_exists(row["pid"])
            ]
            store.persist(retention.drop_processes, [row["id"] for row in gone])
            if len(old) < retention.BATCH_ROWS:
                return
            after_id = old[-1]["id"]
            yield True

    def _outputs_before(self) -> float:
        days = self._runtime.config.latest.engine.keep_outputs_days
        return self._began_at - days * DAY_SECONDS

    def _failures_before(self) -> float | None:
        days = self._runtime.config.latest.engine.keep_failed_days
        return None if days is None else self._began_at - days * DAY_SECONDS


def _prune_watching(sql: Sql, now: float, before: float) -> None:
    outbox.prune(sql, now)
    counters.prune(sql)
    output_series.prune(sql, before, SMALLEST_BASELINE)
