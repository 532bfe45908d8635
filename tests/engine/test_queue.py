"""Promises 8 and 9: a pause holds, and one site's bad day is its own."""

import pytest

from csconsole.demo.simulator import Answer
from csconsole.errors import BadInput, Refused
from csconsole.store.jobs.actions import Seen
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


def test_sites_take_turns_and_priority_leads_within_a_site(desk):
    desk.write(CODE, engine={"workers": 1})
    for name, priority in [("a1", 0), ("a2", 0), ("a3", 5), ("a4", -1), ("b1", 0), ("b2", 0)]:
        desk.enqueue("quick", {"name": name}, site=name[0], priority=priority)
    desk.drain()
    assert desk.notes == ["a3", "b1", "a1", "b2", "a2", "a4"]


def test_a_site_keeps_to_its_concurrency_and_leaves_the_rest_to_others(desk):
    desk.write(CODE, sites={"slow": {"concurrency": 2}})
    for _ in range(5):
        desk.enqueue("gated", site="slow")
    desk.start()
    desk.wait_at("slow", times=2)
    desk.wait_until(desk.enqueue("quick"), "done")
    assert len(desk.jobs(status="running")) == 2
    desk.open("slow")
    desk.drain()
    assert desk.status().counts["done"] == 6


def test_a_key_is_unique_for_its_pipeline_and_site_for_ever(desk):
    desk.write(CODE)
    first = desk.finish("quick", key="k").job.id
    assert desk.enqueue("quick", {"name": "other"}, key="k") == first
    assert first not in (desk.enqueue("quick", key="k", site="b"), desk.enqueue("gated", key="k"))


def test_a_pause_lets_the_step_in_flight_be_stored_and_survives_a_restart(desk):
    desk.write(CODE)
    held, free = desk.enqueue("gated", site="a"), desk.enqueue("gated", site="b")
    desk.start()
    desk.wait_at("a")
    desk.workspace.actions.pause("a")
    desk.open("a")
    desk.open("b")
    desk.wait_until(free, "done")
    desk.wait_until(held, "queued", "pause")
    desk.write(CODE)
    assert not desk.workspace.actions.resume()  # that is for the pause on everything
    desk.drain()
    assert "second a" not in desk.notes
    assert desk.workspace.actions.resume("a")
    desk.wait_until(held, "done")
    assert desk.notes.count("at a") == 1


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
def test_a_pause_admits_no_kind_of_step(desk, simulator, call):
    desk.write(CODE.replace('job.step("second", note, f"second {job.site}")', call))
    job_id = desk.enqueue("gated")
    desk.start()
    desk.wait_at("default")
    desk.workspace.actions.pause()
    desk.open("default")
    desk.drain()
    detail = desk.detail(job_id)
    assert (detail.job.reason, [step.path for step in detail.steps]) == ("pause", ["first"])
    assert (len(desk.jobs()), simulator.ledger, desk.notes) == (1, [], ["at default"])


def test_a_pause_keeps_the_reply_in_flight_and_holds_the_tool_that_it_calls(desk, simulator):
    desk.write("""
        def look_up() -> int:
            return note("look up")

        @pipeline
        def p(job):
            return job.agent("find", role="writer", prompt="Find.", tools=[look_up], max_turns=2)
    """)

    def respond(asked):
        if asked.tool_results:
            return "Found."
        desk.workspace.actions.pause()
        return Answer(tool_calls=[("look_up", {})])

    simulator.respond = respond
    job = desk.finish("p").job
    assert (job.reason, desk.notes) == ("pause", [])
    desk.workspace.actions.resume()
    assert (desk.wait_until(job.id, "done").result, len(simulator.ledger)) == ("Found.", 2)


@pytest.mark.parametrize(
    ("stop", "status", "go_on"),
    [("cancel", "cancelled", "retry"), ("quarantine", "quarantined", "release")],
)
def test_stopping_a_running_job_stores_its_step_and_admits_no_more(desk, stop, status, go_on):
    desk.write(CODE)
    job_id = desk.enqueue("gated")
    desk.start()
    desk.wait_at("default")
    getattr(desk.workspace.actions, stop)([Seen(job_id, "running")])
    desk.open("default")
    desk.drain()
    assert (desk.job(job_id).status, desk.notes) == (status, ["at default"])
    getattr(desk.workspace.actions, go_on)([Seen(job_id, status)])
    desk.wait_until(job_id, "done")
    assert desk.notes == ["at default", "second default"]


def test_a_job_released_while_its_step_still_runs_gets_no_second_owner(desk):
    desk.write(CODE)
    job_id = desk.enqueue("gated")
    desk.start()
    desk.wait_at("default")
    desk.workspace.actions.quarantine([Seen(job_id)])
    desk.workspace.actions.release([Seen(job_id)])
    desk.wait_until(desk.enqueue("quick", {"name": "later"}), "done")
    desk.open("default")
    desk.wait_until(job_id, "done")
    assert desk.notes == ["at default", "later", "second default"]


def test_an_action_on_several_jobs_is_refused_whole_if_one_has_changed(desk):
    desk.write(CODE)
    done = desk.finish("quick").job.id
    desk.workspace.actions.pause()
    queued = desk.enqueue("quick")
    with pytest.raises(Refused, match="has changed since you looked: it is done"):
        desk.workspace.actions.cancel([Seen(queued, "queued"), Seen(done, "queued")])
    with pytest.raises(BadInput, match="no job 99999999999999999999"):
        desk.workspace.actions.cancel([Seen(queued), Seen(10**20 - 1)])
    assert desk.job(queued).status == "queued"


def test_each_job_of_a_backlog_runs_exactly_once(desk):
    desk.write(CODE, engine={"workers": 16})
    desk.workspace.actions.enqueue("quick", [({"name": str(n)}, None) for n in range(300)])
    desk.drain()
    assert sorted(desk.notes, key=int) == [str(n) for n in range(300)]


def test_a_fault_in_the_engines_own_code_fails_the_job_and_keeps_the_worker(desk, monkeypatch):
    desk.write("@pipeline\ndef p(job): pass", engine={"workers": 1})
    first, second = desk.enqueue("p"), desk.enqueue("p")
    monkeypatch.setattr(
        "csconsole.watch.kill_switch.after_job",
        lambda sql, now, config, job, ending: 1 / (job.lease.job_id - first),
    )
    desk.start()
    desk.wait_until(second, "done")
    assert "ZeroDivisionError" in desk.wait_until(first, "failed", "error").detail


def test_an_edit_to_the_config_takes_effect_or_says_why_not(desk):
    desk.write(CODE, engine={"workers": 1})
    desk.enqueue("gated")
    desk.enqueue("gated")
    desk.start()
    desk.wait_at("default")
    desk.configure(engine={"workers": 2, "modules": []})
    desk.wait_at("default", times=2)
    (notice,) = wait_for(lambda: desk.status().conditions)
    assert ("engine.modules needs a restart" in notice.message, notice.alarm) == (True, False)

    desk.configure(engine={"workers": "many", "modules": ["pipelines.py"]})
    alarm = wait_for(lambda: [each for each in desk.status().conditions if each.alarm])[0]
    assert "engine.workers" in alarm.message
    assert desk.workspace.config.engine.workers == 2
    desk.configure(engine={"workers": 1})
    desk.open("default")
    wait_for(lambda: not desk.status().conditions and len(desk.status().heartbeats) == 1)
