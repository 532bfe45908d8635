import pytest

from csconsole.demo.simulator import default_answer
from tests.support.billing import zone_at_noon

PIPELINES = """
@pipeline
def one(job: Job, n: int = 0):
    return job.ask("say", role="writer", prompt=f"Row {n}", max_tokens=100)

@pipeline
def picky(job: Job, n: int):
    wanted = [checks.words(5, 9)]
    return job.ask("say", role="writer", prompt=f"Row {n}", max_tokens=100, checks=wanted)
"""


def echo(asked):
    """Each answer names its question, so that one in the wrong job shows."""
    return default_answer(asked) if asked.schema else f"Re: {asked.prompt.splitlines()[0]}"


@pytest.fixture
def shop(sandbox, simulator):
    """Every pipeline of it uses batches. `shop.rows(N)` queues that many jobs."""

    def rows(number, pipeline="one", first=0):
        inputs = [({"n": n}, None) for n in range(first, first + number)]
        return sandbox.workspace.actions.enqueue(pipeline, inputs).ids

    simulator.respond = echo
    sandbox.write(
        PIPELINES,
        engine={"timezone": zone_at_noon()},
        provider={"batch_poll_seconds": 0.02},
        pipelines={"one": {"batch": True}, "picky": {"batch": True}},
        kill_switch={"drift": False},
    )
    sandbox.rows = rows
    return sandbox
