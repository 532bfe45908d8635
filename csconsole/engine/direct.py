"""`run`: one job, now, in this process. It stays owned as it waits, so no engine adopts it."""

import threading
import time
from contextlib import suppress
from queue import SimpleQueue

from csconsole.engine.job import execute
from csconsole.engine.run import Run
from csconsole.engine.runtime import Runtime
from csconsole.engine.strand import Replaced
from csconsole.store import leases
from csconsole.store.leases import Ending


def run_to_the_end(runtime: Runtime, job_id: int) -> None:
    """Run a job that this process owns, through its backoffs, until it ends or is held."""
    while not runtime.stopping.is_set():
        claim = runtime.persist(leases.take, job_id, runtime.process_id)
        if claim is None:
            return
        ending = _execute_aside(Run(runtime, runtime.store.peek(leases.with_steps, claim)))
        if ending is None:
            return
        runtime.persist(leases.end, claim.lease, ending, keep_owner=True)
        if ending.wake_at:
            runtime.stopping.wait(ending.wake_at - time.time())


def _execute_aside(run: Run) -> Ending | None:
    """On a thread that can be left behind, should it hang."""
    endings: SimpleQueue[Ending | None] = SimpleQueue()

    def work() -> None:
        with suppress(Replaced):
            endings.put(execute(run, on_timeout=endings.put))

    threading.Thread(target=work, name="run", daemon=True).start()
    return endings.get()
