"""`run`: one job, now, in this process. It stays owned as it waits, so no engine adopts it."""

import time
from collections.abc import Callable

from csconsole.engine.runners.runner import outcome_of
from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.store.jobs import leases
from csconsole.values.records import LeasedJob


def run_to_the_end(
    runtime: Runtime,
    job_id: int,
    skip_waits: bool = False,
    journal_for: Callable[[Runtime, LeasedJob], StoreJournal] = StoreJournal,
) -> None:
    """Run a job that this process owns, through its backoffs, until it ends or is held."""
    while not runtime.stopping.is_set():
        isolated = runtime.config.latest.isolated_pipelines
        job = runtime.persist(leases.take, job_id, runtime.process_id, isolated)
        if job is None:
            return
        journal = journal_for(runtime, job)
        outcome = outcome_of(runtime.runner, journal.job, journal)
        if outcome is None:
            return
        runtime.persist(leases.end, job.lease, outcome, keep_owner=True)
        if outcome.wake_at and not skip_waits:
            runtime.stopping.wait(outcome.wake_at - time.time())
