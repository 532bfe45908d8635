"""Pipelines that call a model, and ways to watch them while the provider fails."""

from collections import Counter

from tests.support.billing import is_probe, rows
from tests.support.measuring import enqueue_many
from tests.support.waiting import wait_for

PIPELINES = """
    @pipeline
    def one(job, prompt: str = "Write.", role: str = "writer", max_tokens: int = 200):
        return job.ask("ask", role=role, prompt=prompt, max_tokens=max_tokens)

    @pipeline
    def judged(job):
        return job.step("text", lambda: "Text.", checks=[checks.rubric("Is true")])

    @pipeline
    def many(job):
        return job.map("each", lambda child, n: one(child, f"Item {n} of {job.id}."), range(30))

    @pipeline
    def plain(job):
        return job.step("add", lambda: 1 + 1)
"""
ONE_ATTEMPT = {"max_attempts": 1}  # so that any attempt wrongly counted fails its job


def start(sandbox, jobs=1, pipeline="one", **config):
    sandbox.write(PIPELINES, **config)
    enqueue_many(sandbox, pipeline, jobs)
    return sandbox.start()


def states(sandbox):
    counted = rows(sandbox, "SELECT status, reason, count(*) AS jobs FROM jobs GROUP BY 1, 2")
    return Counter({(row["status"], row["reason"]): row["jobs"] for row in counted})


def wait_for_all(sandbox, status="done", reason=None):
    wait_for(
        lambda: set(states(sandbox)) == {(status, reason)}, lambda: states(sandbox), timeout=180
    )


def conditions(sandbox):
    return {each.name: each.alarm for each in sandbox.status().conditions}


def news_of(sandbox, condition):
    return [e.kind for e in sandbox.events() if (e.data or {}).get("condition") == condition]


def real_calls(simulator):
    return [entry for entry in simulator.ledger if not is_probe(entry)]


def failing(simulator, *replies):
    """Real calls get these, and then the last for ever. Probes are answered."""
    left = list(replies)
    simulator.respond = lambda asked: (
        "Yes" if is_probe(asked) else left.pop(0) if len(left) > 1 else left[0]
    )
