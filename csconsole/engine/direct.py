"""`run`: one job, now, in this process. It stays owned as it waits, so no engine adopts it."""

import time
from collections.abc import Callable

from csconsole.engine.runners.runner import outcome_of
from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.store.jobs import leases, queue
from csconsole.store.waits import limits, step_waits
from csconsole.values.records import LeasedJob
from csconsole.values.states import WAITS

LOOK_SECONDS = 0.1


def run_to_the_end(
    runtime: Runtime,
    job_id: int,
    skip_waits: bool = False,
    journal_for: Callable[[Runtime, LeasedJob], StoreJournal] = StoreJournal,
) -> None:
    """Run a job that this process owns, through its waits, until it ends or is held."""
    while not runtime.stopping.is_set():
        isolated = runtime.config.latest.isolated_pipelines
        job = runtime.persist(leases.take, job_id, runtime.process_id, isolated)
        if job is None:
            return
        journal = journal_for(runtime, job)
        outcome = outcome_of(runtime.runner, journal.job, journal)
        if outcome is None:
            return
        if names := runtime.config.latest.limits:
            runtime.persist(limits.after_run, names, job_id, job.isolated)
        runtime.persist(step_waits.end_run, job.lease, outcome, keep_owner=True)
        if outcome.reason in WAITS:
            if skip_waits:  # A rehearsal has ended each wait that it could, and nothing will come.
                return
            store = runtime.store.retrying_reads
            while store.peek(queue.is_in_a_wait, job_id, time.time()):
                if runtime.stopping.wait(LOOK_SECONDS):
                    return
        elif outcome.wake_at and not skip_waits:
            runtime.stopping.wait(outcome.wake_at - time.time())
