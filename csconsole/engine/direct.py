"""`run`: one job, now, in this process. It stays owned as it waits, so no engine adopts it."""

import threading
import time
from contextlib import suppress
from queue import SimpleQueue

from csconsole.engine.execution.context import ThreadAbandoned
from csconsole.engine.execution.job import execute
from csconsole.engine.execution.run import Run
from csconsole.engine.runtime import Runtime
from csconsole.store.jobs import leases
from csconsole.store.jobs.leases import Outcome


def run_to_the_end(runtime: Runtime, job_id: int) -> None:
    """Run a job that this process owns, through its backoffs, until it ends or is held."""
    while not runtime.stopping.is_set():
        claim = runtime.persist(leases.take, job_id, runtime.process_id)
        if claim is None:
            return
        outcome = _execute_aside(Run(runtime, runtime.store.peek(leases.with_steps, claim)))
        if outcome is None:
            return
        runtime.persist(leases.end, claim.lease, outcome, keep_owner=True)
        if outcome.wake_at:
            runtime.stopping.wait(outcome.wake_at - time.time())


def _execute_aside(run: Run) -> Outcome | None:
    """On a thread that can be left behind, should it hang."""
    outcomes: SimpleQueue[Outcome | None] = SimpleQueue()

    def work() -> None:
        with suppress(ThreadAbandoned):
            outcomes.put(execute(run, on_timeout=outcomes.put))

    threading.Thread(target=work, name="run", daemon=True).start()
    return outcomes.get()
