"""A process that freezes between an admission and its work begins nothing when it wakes."""

import time

import pytest

from csconsole.engine.store_journal import StoreJournal
from csconsole.llm.providers.transport import Transport
from csconsole.store import processes
from csconsole.store.jobs import leases
from csconsole.values.records import STALE_SECONDS

CODE = """
    @pipeline
    def step(job):
        job.step("work", note, "began")

    @pipeline
    def ask(job):
        job.ask("write", role="writer", prompt="Write.")

    @pipeline
    def once(job):
        job.once("post", lambda key: note("began"))
"""


@pytest.mark.parametrize(
    ("pipeline", "owner", "method", "ending", "begun"),
    [
        ("step", leases, "admit", "done", 1),
        ("ask", Transport, "_new_route", "done", 1),
        ("once", StoreJournal, "_write", "quarantined", 0),
    ],
)
def test_work_does_not_begin_under_a_lease_that_was_lost_meanwhile(
    sandbox, simulator, monkeypatch, pipeline, owner, method, ending, begun
):
    sandbox.write(CODE, engine={"workers": 1})
    engine_id, original = sandbox.start().runtime.process_id, getattr(owner, method)

    def freeze_after(*arguments, **options):
        monkeypatch.setattr(owner, method, original)
        result = original(*arguments, **options)
        sandbox.store.write(processes.retire, time.time(), engine_id, 3)
        time.sleep(STALE_SECONDS)
        return result

    monkeypatch.setattr(owner, method, freeze_after)
    sandbox.wait_until(sandbox.enqueue(pipeline), ending)
    assert len(sandbox.notes) + len(simulator.ledger) == begun
