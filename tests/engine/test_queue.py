"""Promises 8 and 9: a pause holds, and one site's bad day is its own."""

import pytest

from csconsole.demo.simulator import Answer
from csconsole.engine import store_journal
from csconsole.errors import BadInput, Refused
from csconsole.values.records import Seen
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def quick(job, name: str = ""):
        note(name)

    @pipeline
    def gated(job):
        job.step("first", gate, job.site)
        job.step("second", note, f"second {job.site}")
"""


def test_sites_take_turns_and_priority_leads_within_a_site(sandbox):
    sandbox.write(CODE, engine={"workers": 1})
    for name, priority in [("a1", 0), ("a2", 0), ("a3", 5), ("a4", -1), ("b1", 0), ("b2", 0)]:
        sandbox.enqueue("quick", {"name": name}, site=name[0], priority=priority)
    sandbox.drain()
    assert sandbox.notes == ["a3", "b1", "a1", "b2", "a2", "a4"]


def test_a_site_keeps_to_its_concurrency_and_leaves_the_rest_to_others(sandbox):
    sandbox.write(CODE, sites={"slow": {"concurrency": 2}})
    for _ in range(5):
        sandbox.enqueue("gated", site="slow")
    sandbox.start()
    sandbox.wait_at("slow", times=2)
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    assert len(sandbox.jobs(status="running")) == 2
    sandbox.open("slow")
    sandbox.drain()
    assert sandbox.status().counts["done"] == 6


def test_a_freed_worker_goes_to_the_site_with_the_fewest_jobs_running(sandbox):
    sandbox.write(CODE, engine={"workers": 3})
    for _ in range(2):
        sandbox.enqueue("gated", site="slow")
    sandbox.start()
    sandbox.wait_at("slow", times=2)
    sandbox.workspace.actions.pause()
    sandbox.enqueue("gated", site="slow")
    for number in range(3):
        sandbox.enqueue("quick", {"name": f"quick {number}"}, site="quick")
    sandbox.workspace.actions.resume()
    sandbox.wait_at("slow", times=3)  # With nobody else waiting, one site may fill every worker.
    assert sandbox.notes[2:] == ["quick 0", "quick 1", "quick 2", "at slow"]
    sandbox.open("slow")


def test_a_pipeline_keeps_to_its_concurrency_over_all_sites_and_holds_up_no_other(sandbox):
    sandbox.write(CODE, pipelines={"gated": {"concurrency": 2}})
    for site in "aabb":
        sandbox.enqueue("gated", site=site, priority=1)
    sandbox.start()
    sandbox.wait_until(sandbox.enqueue("quick", site="a"), "done")
    assert [job.site for job in sandbox.jobs(status="running")] == ["a", "b"]
    sandbox.open("a")
    sandbox.open("b")
    sandbox.drain()
    assert sandbox.status().counts["done"] == 5


def test_a_key_is_unique_for_its_pipeline_and_site_for_ever(sandbox):
    sandbox.write(CODE)
    first = sandbox.finish("quick", key="k").job.id
    assert sandbox.enqueue("quick", {"name": "other"}, key="k") == first
    assert first not in (
        sandbox.enqueue("quick", key="k", site="b"),
        sandbox.enqueue("gated", key="k"),
    )


def test_a_pause_lets_the_step_in_flight_be_stored_and_survives_a_restart(sandbox):
    sandbox.write(CODE)
    held, free = sandbox.enqueue("gated", site="a"), sandbox.enqueue("gated", site="b")
    sandbox.start()
    sandbox.wait_at("a")
    sandbox.workspace.actions.pause("a")
    sandbox.open("a")
    sandbox.open("b")
    sandbox.wait_until(free, "done")
    sandbox.wait_until(held, "queued", "pause")
    sandbox.write(CODE)
    assert not sandbox.workspace.actions.resume()  # that is for the pause on everything
    sandbox.drain()
    assert "second a" not in sandbox.notes
    assert sandbox.workspace.actions.resume("a")
    sandbox.wait_until(held, "done")
    assert sandbox.notes.count("at a") == 1


@pytest.mark.parametrize(
    "call",
    [
        'job.ask("next", role="writer", prompt="Write.")',
        'job.enqueue("next", "quick", {})',
        'job.remember("next", {"seen": True})',
        'job.map("next", lambda child, item: note(item), ["item"])',
        'job.review("next", "Text")',
    ],
    ids=lambda call: call[4:].partition("(")[0],
)
def test_a_pause_admits_no_kind_of_step(sandbox, simulator, call):
    sandbox.write(CODE.replace('job.step("second", note, f"second {job.site}")', call))
    job_id = sandbox.enqueue("gated")
    sandbox.start()
    sandbox.wait_at("default")
    sandbox.workspace.actions.pause()
    sandbox.open("default")
    sandbox.drain()
    detail = sandbox.detail(job_id)
    assert (detail.job.reason, [step.path for step in detail.steps]) == ("pause", ["first"])
    assert (len(sandbox.jobs()), simulator.ledger, sandbox.notes) == (1, [], ["at default"])


STOPS = {
    "pause": lambda workspace: workspace.actions.pause(),
    "pause of its site": lambda workspace: workspace.actions.pause("default"),
    "cancel": lambda workspace: workspace.actions.cancel([Seen(1)]),
    "quarantine": lambda workspace: workspace.actions.quarantine([Seen(1)]),
}


@pytest.mark.parametrize("stop", STOPS.values(), ids=STOPS)
@pytest.mark.parametrize("place", ["in a step", "between steps", "before the first"])
def test_no_step_is_admitted_by_a_commit_that_met_a_stop_or_is_old(
    sandbox, monkeypatch, stop, place
):
    first = 'job.step("first", gate, job.site)'
    if place == "in a step":  # However slow the commit is, only what it found decides.
        monkeypatch.setattr(store_journal, "AT_ONCE_SECONDS", 3600)
        sandbox.write(CODE)
    else:
        waits = f"time.sleep({store_journal.AT_ONCE_SECONDS}); gate(job.site)"
        before = 'job.step("first", int); ' if place == "between steps" else ""
        sandbox.write(CODE.replace(first, before + waits))
    sandbox.enqueue("gated")
    engine = sandbox.start()
    sandbox.wait_at("default")
    stop(sandbox.workspace)
    sandbox.open("default")
    wait_for(engine.is_drained)
    assert sandbox.notes == ["at default"]


def test_a_pause_keeps_the_reply_in_flight_and_holds_the_tool_that_it_calls(
    sandbox, simulator, monkeypatch
):
    monkeypatch.setattr("csconsole.engine.store_journal.AT_ONCE_SECONDS", 60)  # a quick reply
    sandbox.write("""
        def look_up() -> int:
            return note("look up")

        @pipeline
        def p(job):
            return job.agent("find", role="writer", prompt="Find.", tools=[look_up], max_turns=2)
    """)

    def respond(asked):
        if asked.tool_results:
            return "Found."
        sandbox.workspace.actions.pause()
        return Answer(tool_calls=[("look_up", {})])

    simulator.respond = respond
    job = sandbox.finish("p").job
    assert (job.reason, sandbox.notes) == ("pause", [])
    sandbox.workspace.actions.resume()
    assert (sandbox.wait_until(job.id, "done").result, len(simulator.ledger)) == ("Found.", 2)


@pytest.mark.parametrize(
    ("stop", "status", "go_on"),
    [("cancel", "cancelled", "retry"), ("quarantine", "quarantined", "release")],
)
def test_stopping_a_running_job_stores_its_step_and_admits_no_more(sandbox, stop, status, go_on):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("gated")
    sandbox.start()
    sandbox.wait_at("default")
    getattr(sandbox.workspace.actions, stop)([Seen(job_id, "running")])
    sandbox.open("default")
    sandbox.drain()
    assert (sandbox.job(job_id).status, sandbox.notes) == (status, ["at default"])
    getattr(sandbox.workspace.actions, go_on)([Seen(job_id, status)])
    sandbox.wait_until(job_id, "done")
    assert sandbox.notes == ["at default", "second default"]


def test_a_job_released_while_its_step_still_runs_gets_no_second_owner(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("gated")
    sandbox.start()
    sandbox.wait_at("default")
    sandbox.workspace.actions.quarantine([Seen(job_id)])
    sandbox.workspace.actions.release([Seen(job_id)])
    sandbox.wait_until(sandbox.enqueue("quick", {"name": "later"}), "done")
    sandbox.open("default")
    sandbox.wait_until(job_id, "done")
    assert sandbox.notes == ["at default", "later", "second default"]


def test_an_action_on_several_jobs_is_refused_whole_if_one_has_changed(sandbox):
    sandbox.write(CODE)
    done = sandbox.finish("quick").job.id
    sandbox.workspace.actions.pause()
    queued = sandbox.enqueue("quick")
    with pytest.raises(Refused, match="has changed since you looked: it is done"):
        sandbox.workspace.actions.cancel([Seen(queued, "queued"), Seen(done, "queued")])
    with pytest.raises(BadInput, match="no job 99999999999999999999"):
        sandbox.workspace.actions.cancel([Seen(queued), Seen(10**20 - 1)])
    assert sandbox.job(queued).status == "queued"


def test_each_job_of_a_backlog_runs_exactly_once(sandbox):
    sandbox.write(CODE, engine={"workers": 16})
    sandbox.workspace.actions.enqueue("quick", [({"name": str(n)}, None) for n in range(300)])
    sandbox.drain()
    assert sorted(sandbox.notes, key=int) == [str(n) for n in range(300)]


def test_a_fault_in_the_engines_own_code_fails_the_job_and_keeps_the_worker(sandbox, monkeypatch):
    sandbox.write("@pipeline\ndef p(job): pass", engine={"workers": 1})
    first, second = sandbox.enqueue("p"), sandbox.enqueue("p")
    monkeypatch.setattr(
        "csconsole.watch.kill_switch.after_job",
        lambda sql, now, config, job, ending: 1 / (job.lease.job_id - first),
    )
    sandbox.start()
    sandbox.wait_until(second, "done")
    assert "ZeroDivisionError" in sandbox.wait_until(first, "failed", "error").detail


def test_an_edit_to_the_config_takes_effect_or_says_why_not(sandbox):
    sandbox.write(CODE, engine={"workers": 1})
    sandbox.enqueue("gated")
    sandbox.enqueue("gated")
    sandbox.start()
    sandbox.wait_at("default")
    sandbox.configure(engine={"workers": 2, "modules": []})
    sandbox.wait_at("default", times=2)
    (notice,) = wait_for(lambda: sandbox.status().conditions)
    assert ("engine.modules needs a restart" in notice.message, notice.alarm) == (True, False)

    sandbox.configure(engine={"workers": "many", "modules": ["pipelines.py"]})
    alarm = wait_for(lambda: [each for each in sandbox.status().conditions if each.alarm])[0]
    assert "engine.workers" in alarm.message
    assert sandbox.workspace.config.engine.workers == 2
    sandbox.configure(engine={"workers": 1})
    sandbox.open("default")
    wait_for(lambda: not sandbox.status().conditions and len(sandbox.status().heartbeats) == 1)
