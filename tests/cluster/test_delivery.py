"""Which machine gets which job, and what holds across all of them."""

import base64
import json
import math
import time
from collections import Counter

from csconsole.demo.simulator import Fault
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def whole(job, word: str = "hello"):
        text = job.ask("write", role="writer", prompt=word, max_tokens=100)
        sizes = job.map("sizes", lambda child, n: child.step("do", lambda: n * 2), [1, 2])
        job.once("post", lambda key: note(f"posted {job.key}"))
        return [bool(text), sizes]

    @pipeline
    def held(job):
        job.step("wait", lambda: (note(f"on {ME}"), gate("door")))

    @pipeline
    def where(job):
        return job.step("where", lambda: note(f"{job.site} {job.key}") and ME)
"""


def test_jobs_spread_over_the_machines_and_temporal_sees_only_ids(cluster, temporal_server):
    cluster.write(CODE)
    operator = cluster.operator
    cluster.start("a", "b")
    held = [operator.enqueue("held") for _ in range(5)]
    operator.wait_at("door", times=4)
    assert Counter(operator.notes) == {"on a": 2, "on b": 2, "at door": 4}
    wait_for(lambda: [each.busy for each in cluster.machines()] == [2, 2])
    assert operator.job(held[-1]).status == "queued"
    shown = json.loads(operator.cli("status", "--json").stdout)
    assert (len(shown["workers"]), shown["healthy"]) == (4, True)
    assert sorted(each["services"] for each in shown["machines"]) == [False, True]

    operator.open("door")
    job_id = operator.enqueue("whole", {"word": "confidential"}, key="secret-key")
    assert operator.wait_until(job_id, "done").result == [True, [2, 4]]
    assert operator.notes.count("posted secret-key") == 1
    (run,) = wait_for(lambda: temporal_server.ask("workflow", "list", "-q", "WorkflowType='whole'"))
    workflow_id = run["execution"]["workflowId"]
    assert workflow_id.startswith(f"job-{job_id}.1@")
    history = temporal_server.ask("workflow", "show", "--workflow-id", workflow_id)
    started = history["events"][0]["workflowExecutionStartedEventAttributes"]
    (payload,) = started["input"]["payloads"]
    sent = json.loads(base64.b64decode(payload["data"]))
    assert sent.keys() == {"task_queue", "heartbeat_seconds", "job_id", "fence", "is_isolated"}


def test_limits_and_pauses_hold_across_machines(cluster):
    cluster.write(CODE, pipelines={"held": {"concurrency": 2}}, sites={"one": {"concurrency": 1}})
    operator = cluster.operator
    cluster.start("a", "b")
    operator.workspace.actions.pause("paused")
    waiting = operator.enqueue("where", site="paused")
    for site in ("one", "one", "two", "two"):
        operator.enqueue("held", site=site)
    operator.wait_at("door", times=2)
    operator.wait_until(operator.enqueue("where"), "done")  # so workers were free meanwhile
    assert sorted(job.site for job in operator.jobs(status="running")) == ["one", "two"]
    assert operator.job(waiting).status == "queued"


def test_rejections_on_different_machines_add_up_to_a_trip(cluster):
    rejected = """
        @pipeline
        def rejected(job):
            job.step("meet", lambda: (note(f"on {ME}"), gate("door")))
            job.ask("write", role="writer", prompt="Write.", checks=[lambda text: "No."])
    """
    cluster.write(rejected, engine={"workers": 1}, kill_switch={"rejections": 2})
    operator = cluster.operator
    cluster.start("a", "b")
    operator.enqueue("rejected"), operator.enqueue("rejected")
    operator.wait_at("door", times=2)
    operator.open("door")
    assert [pause.cause for pause in wait_for(lambda: operator.status().pauses)] == ["rejections"]


def test_sites_take_turns_and_priorities_hold(cluster):
    cluster.write(CODE, engine={"workers": 1})
    operator = cluster.operator
    for site, key, priority in (("x", "1", 0), ("x", "2", 0), ("x", "3", 9), ("y", "4", 0)):
        last = operator.enqueue("where", site=site, key=key, priority=priority)
    cluster.start("a")
    wait_for(lambda: operator.status().counts["done"] == last)
    assert operator.notes == ["x 3", "y 4", "x 1", "x 2"]


def test_a_job_goes_only_to_a_machine_with_its_queue_and_its_pipeline(cluster):
    extra = """
        @pipeline
        def extra(job):
            return ME
    """
    cluster.write(CODE, pipelines={"where": {"queue": "gpu"}})
    operator = cluster.operator
    cluster.start("a")
    on_gpu = [operator.enqueue("where") for _ in range(3)]
    newer = cluster.machine("newer", extra).enqueue("extra")

    def notices():
        return " ".join(each.message for each in operator.status().conditions)

    wait_for(lambda: 'serves the queue "gpu"' in notices() and "has that pipeline" in notices())
    assert 'No machine serves "gpu"' in operator.cli("check").stderr
    cluster.start("gpu", flags=["--queue", "gpu"])
    assert {operator.wait_until(job_id, "done").result for job_id in on_gpu} == {"gpu"}
    (odd,) = cluster.start("newer")
    assert operator.wait_until(newer, "done").result == "newer"
    wait_for(lambda: f"but pid {odd.pid} on" in notices() and "wait" not in notices(), notices)
    odd.terminate()
    wait_for(lambda: not notices(), notices)


def test_a_429_on_one_machine_holds_the_others(cluster, simulator):
    cluster.write(CODE)
    operator = cluster.operator
    cluster.start("a", "b")
    simulator.script(Fault.rate_limited(retry_after=600))
    operator.wait_until(operator.enqueue("whole"), "queued", "rate_limit")
    noted_at = time.time()
    # Each machine looks at the others once a second, and its heartbeat shows when it last did.
    wait_for(lambda: min(cluster.last_looks()) > noted_at + 2)
    for _ in range(4):
        operator.enqueue("whole")
    wait_for(lambda: len(operator.jobs(reason="rate_limit")) == 5, operator.jobs)
    assert len(simulator.ledger) == 1


def test_an_isolated_pipeline_and_a_batch_work_on_any_machine(cluster):
    tables = {"where": {"isolate": True}, "whole": {"batch": True}}
    cluster.write(CODE, pipelines=tables, provider={"batch_poll_seconds": 0.1})
    operator = cluster.operator
    cluster.start("a", "b")
    jobs = [operator.enqueue(name) for name in ("where", "where", "whole", "whole", "whole")]
    for job_id in jobs:
        operator.wait_until(job_id, "done")
    started = [event.message for event in operator.events("started") if event.job_id == jobs[0]]
    assert started == ["Started in a process of its own."]
    assert {event.job_id for event in operator.events("waiting")} == set(jobs[2:])


def test_reload_moves_every_machine_and_broken_code_is_named(cluster):
    cluster.write(CODE)
    daemons = cluster.start("a", "b")
    (old,) = {each.code for each in cluster.machines()}
    for name in "ab":
        with (cluster.machine(name).folder / "pipelines.py").open("a") as file:
            file.write("\n# edited\n")
    reloaded = cluster.operator.cli("reload")
    (new,) = {each.code for each in cluster.machines()}
    assert (reloaded.returncode, new in reloaded.stderr, new != old) == (0, True, True)
    assert {each.pid for each in cluster.machines()} == {daemon.pid for daemon in daemons}
    (cluster.machine("b").folder / "pipelines.py").write_text("def broken(")
    refused = cluster.operator.cli("reload")
    assert (refused.returncode, f"In pid {daemons[1].pid} on" in refused.stderr) == (2, True)


def test_a_drain_ends_and_a_lone_engine_stands_by(cluster):
    cluster.write(CODE, pipelines={"held": {"queue": "gpu"}})
    operator = cluster.operator
    jobs = [operator.enqueue(name) for name in ("whole", "held")]
    assert cluster.machine("a").cli("--daemon", "--drain").returncode == 0
    assert [operator.job(job_id).status for job_id in jobs] == ["done", "queued"]
    assert (operator.status().engine, cluster.machines()) == ("stopped", [])

    cluster.start("a")
    lone = cluster.machine("lone")
    del lone.config["cluster"]
    lone.configure()
    standby = lone.spawn("--daemon")
    wait_for(lambda: "Waiting to take over" in standby.log(), standby.log)
    assert "Stop it first" in lone.cli("move", "back.sqlite3").stderr


def test_a_drain_waits_for_its_own_queues_alone(cluster, simulator):
    simulator.batches.seconds = math.inf
    tables = {"where": {"queue": "gpu"}, "whole": {"batch": True}}
    cluster.write(CODE, pipelines=tables, provider={"batch_poll_seconds": 0.1})
    operator, actions = cluster.operator, cluster.operator.workspace.actions
    cluster.start("a")
    actions.enqueue("held", [({}, None)], not_before=time.time() + 30 * 86_400)
    operator.enqueue("held")
    operator.wait_until(operator.enqueue("whole"), "queued", "batch")
    operator.wait_at("door")
    (own,) = actions.enqueue("where", [({}, None)], not_before=time.time() + 4).ids
    assert cluster.machine("gpu").cli("--daemon", "--queue", "gpu", "--drain").returncode == 0
    assert operator.job(own).status == "done"
    drained = operator.workspace.hosting.drained_by_another  # what a drain that stands by asks
    assert (drained(["gpu"]), drained()) == (True, False)


def test_idle_machines_make_no_action_that_temporal_bills(cluster, temporal_server):
    def after_looks(number):
        """Each machine looks at the services' workflow once a second."""
        label = 'operation="DescribeWorkflowExecution",service_name="frontend"'
        goal = temporal_server.total("service_requests", label) + number
        wait_for(lambda: temporal_server.total("service_requests", label) >= goal)
        return temporal_server.total("action")

    # With the tests' short lease, a starved machine would be asked after.
    cluster.write(CODE, engine={"lease_seconds": 12})
    cluster.with_the_services(cluster.start("a", "b"))
    assert 0 < after_looks(6) == after_looks(12)


def test_the_machines_learn_together_that_a_cheaper_model_will_do(cluster):
    code = """
        class Score(BaseModel):
            points: float

        @pipeline
        def score(job, n: int):
            job.step("where", lambda: note(ME))
            return job.ask("it", role="writer", prompt=str(n), schema=Score, max_tokens=20).points
    """
    roles = {"writer": {"cheaper": ["small"], "may_differ": 0.3}}
    cluster.write(code, models={"writer": "large"}, roles=roles)
    operator = cluster.operator
    cluster.start("a", "b")
    operator.workspace.actions.enqueue("score", [({"n": n}, None) for n in range(12)])
    wait_for(lambda: len(operator.jobs(status="done")) == 12)
    assert set(operator.notes) == {"a", "b"}
    (decided,) = operator.workspace.spending.decisions()
    assert "small differed in 0 of 12 answers" in decided.sentence
