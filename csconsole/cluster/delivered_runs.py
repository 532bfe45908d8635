"""A machine's workers in a cluster: each run that is delivered to it gets a thread."""

import itertools
import threading
import time
from concurrent.futures import Future

from csconsole.engine.execution.results import failure_from
from csconsole.engine.isolation import Isolation
from csconsole.engine.pool import store_outcome
from csconsole.engine.runners.runner import outcome_of
from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.store.jobs import leases
from csconsole.values.records import Lease


class DeliveredRuns:
    def __init__(self, runtime: Runtime) -> None:
        self.isolation = Isolation(runtime)
        self._runtime = runtime
        self._journals: dict[int, StoreJournal] = {}  # by worker number
        self._begun: dict[Lease, Future[None]] = {}
        self._lock = threading.Lock()

    @property
    def runs(self) -> dict[int, StoreJournal | None]:
        workers = 0 if self._runtime.stopping.is_set() else self._runtime.workers
        idle = dict.fromkeys(range(1, workers + 1))
        return {**idle, **self._journals.copy()}

    def follow_config(self) -> None:
        """The machine's heartbeat says how many workers it has."""

    def wake_all(self) -> None:
        """No thread waits for work."""

    def start(self, lease: Lease, is_isolated: bool) -> Future[None]:
        """A lease names one process, so this alone keeps a second delivery from running."""
        with self._lock:
            if lease not in self._begun:
                threading.Thread(target=self._work, args=[lease, is_isolated], daemon=True).start()
                self._begun[lease] = Future()
                self._begun[lease].set_running_or_notify_cancel()
            return self._begun[lease]

    def _work(self, lease: Lease, is_isolated: bool) -> None:
        try:
            self._run(lease, is_isolated)
        finally:
            with self._lock:
                self._begun.pop(lease).set_result(None)

    def _run(self, lease: Lease, is_isolated: bool) -> None:
        runtime = self._runtime
        store, owner = runtime.store.retrying_reads, runtime.process_id
        job = store.read(leases.delivered, time.time(), lease, owner, is_isolated)
        if job is None:
            return
        journal = StoreJournal(runtime, job)
        with self._lock:
            number = next(free for free in itertools.count(1) if free not in self._journals)
            self._journals[number] = journal
        try:
            if outcome := outcome_of(runtime.runner, job, journal):
                runtime.persist(store_outcome, runtime, self.isolation, job, outcome)
        except Exception as error:
            runtime.persist(leases.end, lease, failure_from(error))
        finally:
            del self._journals[number]
