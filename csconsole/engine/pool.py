"""The worker threads. They are daemon threads, so a stuck one never keeps the process alive."""

import threading
import time
from contextlib import suppress
from functools import partial
from typing import Protocol

from csconsole.engine.execution.context import ThreadAbandoned
from csconsole.engine.execution.results import failure_from
from csconsole.engine.isolation import Isolation
from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.store import conditions, events
from csconsole.store.batches import requests
from csconsole.store.jobs import crash_counts, leases
from csconsole.store.sql import Sql
from csconsole.store.waits import limits, step_waits
from csconsole.text import describe
from csconsole.values.records import BATCH, HANDED_BACK, LeasedJob, Outcome
from csconsole.watch import kill_switch

FAILING = "workers"


class Workers(Protocol):
    """Those that lease their own jobs, or in a cluster those that are handed them."""

    isolation: Isolation

    @property
    def runs(self) -> dict[int, StoreJournal | None]: ...
    def follow_config(self) -> None: ...
    def wake_all(self) -> None: ...


class Pool:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.isolation = Isolation(runtime)
        self._size = 0
        self._runs: dict[int, StoreJournal | None] = {}  # by worker number; None while it is idle
        self._changed = threading.Condition()
        self._idle = 0
        self._nudges = 0  # how many workers have yet to look for work
        self._failing = True  # The last engine may have left that alarm.

    @property
    def runs(self) -> dict[int, StoreJournal | None]:
        return dict(sorted(self._runs.copy().items()))

    def follow_config(self) -> None:
        """Start or stop workers to match the config. A surplus worker first finishes its job."""
        size = self._runtime.workers
        if self._size != size < self._runtime.config.latest.engine.workers:
            said = (
                f"Only {size:,} workers run, as this machine has too little memory for more, or "
                "allows too few threads (`ulimit -u`, or systemd's TasksMax)."
            )
            self._runtime.persist(events.add, "warning", said)
        with self._changed:
            self._size = size
            for number in range(1, self._size + 1):
                if number not in self._runs:
                    self._runs[number] = None
                    name = f"worker {number}"
                    threading.Thread(
                        target=self._work, args=[number], name=name, daemon=True
                    ).start()
        self.wake_all()

    def nudge(self, workers: int = 1) -> None:
        """Wake this many idle workers to look for a job. Each that finds one wakes more."""
        with self._changed:
            self._nudges = max(self._nudges, min(self._nudges + workers, self._idle), 1)
            self._changed.notify(workers)

    def wake_all(self) -> None:
        with self._changed:
            self._nudges = max(self._nudges, 1)
            self._changed.notify_all()

    def _work(
        self, number: int, job: LeasedJob | None = None, outcome: Outcome | None = None
    ) -> None:
        while True:
            was_idle, asked_at = job is None, time.perf_counter()
            job = self._next_job(number, job, outcome)
            if job is None:
                self._runs[number] = None
                if self._wait_for_work(number):
                    continue
                return
            self._runs[number] = journal = StoreJournal(self._runtime, job)
            journal.worker.admitted_at = asked_at
            # Doubling brings hundreds of idle workers to a new backlog within a few commits.
            self.nudge(2 if was_idle else 1)
            try:
                # After a time-out, the watchdog's new thread goes on as this worker.
                outcome = self._runtime.runner.run(job, journal, partial(self._work, number, job))
            except ThreadAbandoned:
                return

    def _next_job(
        self, number: int, last: LeasedJob | None, outcome: Outcome | None
    ) -> LeasedJob | None:
        """Store how the last run ended, and lease the next job. No error here ends the worker."""
        try:
            job = self._runtime.store.persist_routine(
                lambda sql: self._end_and_lease(sql, time.time(), number, last, outcome),
                starts_work=True,
            )
        except Exception as error:
            with suppress(Exception):  # The worker must outlive a second error too.
                self._recover(last, outcome, error)
            return None
        if self._failing:
            self._failing = False
            self._runtime.persist(conditions.clear, FAILING, "The workers take jobs again.")
        return job

    def _recover(self, job: LeasedJob | None, outcome: Outcome | None, error: Exception) -> None:
        """Storing the outcome or taking the next lease has failed. Try the first alone to see
        which.
        """
        persist = self._runtime.persist
        if job and outcome:
            try:
                persist(store_outcome, self._runtime, self.isolation, job, outcome)
            except Exception as own_error:
                failure = failure_from(own_error)
                persist(leases.end, job.lease, HANDED_BACK if failure.is_shortage else failure)
                return
        self._failing = True
        message = f"The workers cannot take a job, and keep trying: {describe(error)}"
        persist(conditions.report, FAILING, message, alarm=True)

    def _end_and_lease(
        self, sql: Sql, now: float, number: int, job: LeasedJob | None, outcome: Outcome | None
    ) -> LeasedJob | None:
        runtime = self._runtime
        if job and outcome:
            store_outcome(sql, now, runtime, self.isolation, job, outcome)
        if self._must_leave(number) or runtime.store.trouble:
            return None
        return self.isolation.lease_next(sql, now, runtime.process_id)

    def _wait_for_work(self, number: int) -> bool:
        """False if this worker is to leave."""
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._nudges or self._must_leave(number))
            self._idle -= 1
            if self._must_leave(number):
                del self._runs[number]
                return False
            self._nudges -= 1
            return True

    def _must_leave(self, number: int) -> bool:
        return self._runtime.stopping.is_set() or number > self._size


def store_outcome(
    sql: Sql, now: float, runtime: Runtime, isolation: Isolation, job: LeasedJob, outcome: Outcome
) -> None:
    outcome = isolation.after_run(sql, now, job, outcome)
    if outcome.waits_for == BATCH:
        # Or its pipeline would stay isolated, and run one job at a time, for as long as it waits.
        crash_counts.clear(sql, job.lease)
        if not requests.is_waiting(sql, job.id):
            outcome = HANDED_BACK  # Its answers came while it ran, and woke nobody.
    limits.after_run(sql, now, runtime.config.latest.limits, job.id, job.isolated)
    if step_waits.end_run(sql, now, job.lease, outcome):
        kill_switch.after_job(sql, now, runtime.config.latest, job, outcome)
