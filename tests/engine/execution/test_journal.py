"""What every Journal does: the store's, a trial's and a rehearsal's, here and from a child process.

Each `check_` function is called by a job's pipeline, wherever that runs, with the run's Journal.
A replay's Journal stores nothing, so it has a test of its own at the end.
"""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from unittest import mock

import pytest

from csconsole.demo.simulator.faults import Fault
from csconsole.engine.execution.journal import (
    Acts,
    Claim,
    EndRun,
    Entry,
    Journal,
    Limits,
    ModelCalls,
    Remember,
    Worker,
)
from csconsole.engine.retraction import ReplayJournal
from csconsole.experiments.trials import _TrialJournal
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Origin, Request
from csconsole.store.jobs import leases
from csconsole.testing.harness import _CrashingJournal
from csconsole.values.records import (
    HANDED_BACK,
    ON_DISK,
    Attempt,
    Conflict,
    Event,
    Lease,
    NewJob,
    Outcome,
    Seen,
    Step,
)
from tests.support.runners import shared_sandbox
from tests.support.waiting import wait_for

CODE = """
    import runpy

    CHECKS = runpy.run_path({file!r})

    @pipeline
    def p(job, name: str, kind: str):
        journal = CHECKS["as_kind"](job._context.run.journal, kind)
        return CHECKS[name](journal, lambda: gate(job.id))

    @pipeline
    def follow_up(job):
        pass
"""
shared, any_sandbox = shared_sandbox(CODE.format(file=__file__))


@pytest.fixture(params=["store", "trial", "rehearsal"])
def sandbox(request, any_sandbox, monkeypatch):
    any_sandbox.kind = request.param
    if request.param == "trial":
        monkeypatch.setattr("csconsole.engine.pool.StoreJournal", partial(_TrialJournal, "key", []))
    return any_sandbox


def as_kind(journal, kind):
    if kind != "rehearsal":
        return journal
    return _CrashingJournal(
        journal, mock.Mock(crashed=threading.Event(), crashes_at=lambda point: False)
    )


def done(path, result="1"):
    return Step(path, "step", 1.0, "done", result=result)


def request(prompt, max_tokens=50):
    messages = [{"role": "user", "content": prompt}]
    return Request("", messages, max_tokens, origin=Origin("ask", "writer", "write"))


def outcome_of(call, *args):
    with pytest.raises(EndRun) as ended:
        call(*args)
    return ended.value.outcome


def run(sandbox, check, meanwhile=None):
    """`meanwhile(job_id)` is called when the check calls its `wait`."""
    job_id = sandbox.enqueue(
        "p", {"name": check.__name__, "kind": sandbox.kind}, site=f"{check.__name__} {sandbox.kind}"
    )
    if meanwhile:
        sandbox.wait_at(job_id)
        meanwhile(job_id)
        sandbox.open(job_id)
    sandbox.drain()
    detail = sandbox.detail(job_id)
    assert detail.job.status != "failed", detail.traceback
    return detail


def logged(sandbox, detail):
    return [event.message for event in sandbox.events("log") if event.job_id == detail.job.id]


def check_a_later_run_reads_what_an_earlier_one_stored(journal, wait):
    opened = Step("open", "ask", 1.0)
    if not journal.steps():
        assert journal.save(Entry(done("é\U0001f35e"))) == done("é\U0001f35e")
        journal.save(Entry(opened, turns={"one": {"a": [1]}, "two": None}))
        raise EndRun(HANDED_BACK)
    assert {step.path: replace(step, code=None) for step in journal.steps()} == {
        "é\U0001f35e": done("é\U0001f35e"),
        "open": opened,
    }
    assert journal.turns("open") == {"one": {"a": [1]}, "two": None}
    journal.save(Entry(opened, Attempt("rejected", 1.0, ["No."]), {"three": 3}, drops_turns=True))
    assert journal.turns("open") == {"three": 3}


def check_a_large_result_is_read_only_when_it_is_asked_for(journal, wait):
    large = json.dumps("rye " * 2**20)
    if not journal.steps():
        journal.save(Entry(done("large", large)))
        raise EndRun(HANDED_BACK)
    assert [step.result for step in journal.steps()] == [ON_DISK]
    assert journal.result("large") == large


def check_an_entry_is_stored_whole_or_not_at_all(journal, wait):
    journal.save(Entry(done("first"), effect=Remember({"k": "1"})))
    late = Entry(done("late"), turns={"t": 1}, effect=Remember({"k": "3"}, expected={"k": "2"}))
    with pytest.raises(Conflict):
        journal.save(late)
    assert (journal.memory(["k", "missing"]), journal.turns("late")) == ({"k": "1"}, {})


def check_an_effect_gives_the_step_its_result(journal, wait):
    assert journal.save(Entry(done("a"), effect=Claim("n", ["x"]))).result == '["x"]'
    assert journal.save(Entry(done("b"), effect=Claim("n", ["x", "y"]))).result == '["y"]'
    follow_up = NewJob("follow_up", "default", uuid.uuid4().hex, "{}")
    assert journal.find_job(follow_up) is None
    job_id = journal.save(Entry(done("c"), effect=follow_up)).result
    assert journal.find_job(follow_up) == int(job_id)


def check_an_action_is_marked_and_timed(journal, wait):
    acting = Step("post", "once", 1.0, "acting")
    if journal.steps():
        assert [step.reason for step in journal.steps()] == ["skipped"]
        return
    assert journal.acts.seconds("post", running=True) is None
    journal.save(Entry(acting, begins_work=True))
    assert journal.acts.seconds("post", running=True) >= 0
    assert journal.acts.other_machine("post") is None
    journal.acts.ended("post")
    assert journal.acts.seconds("post", running=False) > 0
    assert journal.acts.seconds("post", running=True) is None
    journal.mark_actions(["post"], "skipped")
    raise EndRun(HANDED_BACK)


def check_many_threads_each_get_their_own_answer(journal, wait):
    def save(number):
        result = json.dumps(f"{number} " * 20_000)  # more than a socket's buffer holds
        return journal.save(Entry(done(f"step {number}", result))).result == result

    with ThreadPoolExecutor(32) as threads:
        assert all(threads.map(save, range(64)))


@pytest.mark.parametrize(
    "check",
    [
        check_a_later_run_reads_what_an_earlier_one_stored,
        check_a_large_result_is_read_only_when_it_is_asked_for,
        check_an_entry_is_stored_whole_or_not_at_all,
        check_an_effect_gives_the_step_its_result,
        check_an_action_is_marked_and_timed,
        check_many_threads_each_get_their_own_answer,
    ],
)
def test_storing(sandbox, check):
    assert run(sandbox, check).job.status == "done"


def check_calls(journal, wait):
    class Markup(str):
        """Text of a class that only the pipeline has."""

    def call(prompt, max_tokens=50):
        entry = Entry(Step(f"write {prompt}", "ask", 1.0), turns={"more": 1})
        return journal.models.call(request(Markup(prompt), max_tokens), entry, "turn")

    with ThreadPoolExecutor(4) as threads:
        turns = list(threads.map(call, "abcd"))
    assert [turn["content"][0]["text"] for turn in turns] == ["A", "B", "C", "D"]
    assert journal.turns("write a") == {"turn": turns[0], "more": 1}
    with pytest.raises(CallFailed) as failed:
        call("bad")
    assert (failed.value.cause, failed.value.status) == (Cause.BAD_REQUEST, 400)
    assert journal.models.fits_caps(request("a"))
    assert not journal.models.fits_caps(request("a", 10**6))
    assert outcome_of(call, "dear", 10**6).reason == "budget"


def test_model_calls_are_made_side_by_side_and_under_the_engines_caps(sandbox):
    together = threading.Barrier(4)

    def respond(asked):
        if asked.prompt == "bad":
            return Fault(400)
        together.wait(60)
        return asked.prompt.upper()

    sandbox.simulator.respond = respond
    before = sandbox.status().spent_today
    detail = run(sandbox, check_calls)
    assert detail.job.cost == sandbox.status().spent_today - before > 0


def check_signs_of_life(journal, wait):
    for _ in range(2):
        journal.log(Event("log", "Once.", mark="mark"))
    journal.acts.ended("post", late_result="Late.")
    journal.worker.progress("somewhere")
    assert not journal.worker.is_stopping(0)
    wait()


def test_progress_and_log_lines_are_seen_outside(sandbox):
    def look(job_id):
        wait_for(lambda: "somewhere" in [beat.step for beat in sandbox.status().heartbeats])

    assert logged(sandbox, run(sandbox, check_signs_of_life, look)) == ["Once.", "Late."]


def check_no_new_work(journal, wait):
    journal.admit()
    wait()
    journal.save(Entry(done("in flight")))
    assert outcome_of(journal.admit) == HANDED_BACK
    assert outcome_of(journal.save, Entry(done("new"), begins_work=True)) == HANDED_BACK
    assert outcome_of(journal.models.call, request("a"), Entry(done("new")), "turn") == HANDED_BACK
    journal.log(Event("log", "Checked."))


def test_a_cancel_admits_no_new_work_but_stores_what_is_in_flight(sandbox):
    detail = run(
        sandbox, check_no_new_work, lambda id: sandbox.workspace.actions.cancel([Seen(id)])
    )
    assert [step.path for step in detail.steps] == ["in flight"]
    assert logged(sandbox, detail) == ["Checked."]


def check_no_writes(journal, wait):
    wait()
    assert outcome_of(journal.admit) is None
    assert outcome_of(journal.save, Entry(done("step"))) is None
    assert outcome_of(journal.log, Event("log", "Too late.")) is None
    assert outcome_of(journal.mark_actions, ["step"], None) is None
    assert outcome_of(journal.keep_waits, ["step"]) is None
    journal.acts.ended("step", late_result="Checked.")


def test_after_its_lease_is_lost_a_run_can_write_nothing_but_a_late_result(sandbox):
    def take_away(job_id):
        lease, outcome = Lease(job_id, 1), Outcome("cancelled")
        assert sandbox.workspace.resources.write(leases.end, 2.0, lease, outcome)

    detail = run(sandbox, check_no_writes, take_away)
    assert wait_for(lambda: logged(sandbox, detail)) == ["Checked."]
    assert sandbox.detail(detail.job.id).steps == []


def test_a_replay_gives_what_is_stored_and_ends_the_run_at_all_else():
    journal = ReplayJournal([done("a")], {"a": "2"}.get)
    assert (journal.steps(), journal.result("a")) == ([done("a")], "2")
    journal.log(Event("log", "Dropped."))
    journal.mark_actions(["a"], None)
    journal.acts.ended("a")
    journal.worker.progress("b")
    assert not journal.worker.is_stopping(0)
    tried = {"steps", "result", "log", "mark_actions", "ended", "progress", "is_stopping"}
    assert journal.quiet_waits() == []
    tried.add("quiet_waits")
    parts = {
        Journal: journal,
        ModelCalls: journal.models,
        Acts: journal.acts,
        Limits: journal.limits,
        Worker: journal.worker,
    }
    for interface, part in parts.items():
        for name, member in vars(interface).items():
            if callable(member) and not name.startswith("_") and name not in tried:
                outcome = outcome_of(getattr(part, name), Entry(done("b")))
                assert (outcome.status, 'stopped at "b"' in outcome.detail) == ("failed", True)
