"""The worker threads. They are daemon threads, so a stuck one never keeps the process alive."""

import threading
from functools import partial

from csconsole.engine.job import execute
from csconsole.engine.results import failure_from
from csconsole.engine.run import Run
from csconsole.engine.runtime import Runtime
from csconsole.engine.strand import Replaced
from csconsole.store import leases, queue
from csconsole.store.leases import Claim, Ending
from csconsole.store.sql import Sql
from csconsole.watch import kill_switch


class Pool:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._rota = queue.Rota()
        self._size = 0
        self._concurrency: dict[str, int] = {}
        self._runs: dict[int, Run | None] = {}  # by worker number; None while it is idle
        self._changed = threading.Condition()
        self._nudged = False

    @property
    def runs(self) -> dict[int, Run | None]:
        return dict(sorted(self._runs.copy().items()))

    def follow_config(self) -> None:
        """A worker that is one too many leaves when its job has ended."""
        config = self._runtime.config.latest
        sites = config.sites.items()
        self._concurrency = {name: site.concurrency for name, site in sites if site.concurrency}
        with self._changed:
            self._size = config.engine.workers
            for number in range(1, self._size + 1):
                if number not in self._runs:
                    self._runs[number] = None
                    name = f"worker {number}"
                    threading.Thread(
                        target=self._work, args=[number], name=name, daemon=True
                    ).start()
        self.wake_all()

    def nudge(self) -> None:
        """There may be work. One idle worker looks, and nudges the next if it finds any."""
        with self._changed:
            self._nudged = True
            self._changed.notify()

    def wake_all(self) -> None:
        with self._changed:
            self._nudged = True
            self._changed.notify_all()

    def _work(self, number: int, run: Run | None = None, ending: Ending | None = None) -> None:
        while True:
            claim = self._next_claim(number, run, ending)
            self._runs[number] = run = Run(self._runtime, claim) if claim else None
            if run is None:
                if self._wait_for_work(number):
                    continue
                return
            self.nudge()
            try:
                # After a time-out, the watchdog's new thread goes on as this worker.
                ending = execute(run, on_timeout=partial(self._work, number, run))
            except Replaced:
                return

    def _next_claim(self, number: int, run: Run | None, ending: Ending | None) -> Claim | None:
        persist = self._runtime.persist
        try:
            return persist(self._end_and_claim, number, run, ending)
        except Exception as error:  # a fault of the engine's own ends the job, not its worker
            if run is None:
                raise
            persist(leases.end, run.lease, failure_from(error))
            return self._next_claim(number, None, None)

    def _end_and_claim(
        self, sql: Sql, now: float, number: int, run: Run | None, ending: Ending | None
    ) -> Claim | None:
        runtime = self._runtime
        if run and ending and leases.end(sql, now, run.lease, ending):
            kill_switch.after_job(sql, now, runtime.config.latest, run.claim, ending)
        if self._must_leave(number) or runtime.store.trouble:
            return None
        return queue.claim(sql, now, runtime.process_id, self._rota, self._concurrency)

    def _wait_for_work(self, number: int) -> bool:
        """False if this worker is to leave."""
        with self._changed:
            self._changed.wait_for(lambda: self._nudged or self._must_leave(number))
            if self._must_leave(number):
                del self._runs[number]
                return False
            self._nudged = False
            return True

    def _must_leave(self, number: int) -> bool:
        return self._runtime.stopping.is_set() or number > self._size
