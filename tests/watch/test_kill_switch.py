import random

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer
from csconsole.errors import BadInput
from csconsole.values.records import Seen
from csconsole.watch import incidents
from tests.support.prose import Writer
from tests.support.servers.webhook import after_a_look

CODE = """
    @pipeline
    def post(job, words: int = 200, thinking: int = 1000, wait: bool = False):
        prompt, length = f"{words} {thinking}", checks.words(20, 999)
        job.ask("write", role="writer", prompt=prompt, max_tokens=thinking, checks=[length])
        if wait:
            job.step("wait", gate, "written")
        job.once("publish", lambda key: note(f"{job.site} {words}"))
"""
USUAL, REJECTED, SHORT, DEAR = {}, {"words": 5}, {"words": 30}, {"thinking": 4000}
BAD = {"rejections": REJECTED, "cost_spike": DEAR, "drift": SHORT}
LEARNING = [USUAL] * 8


@pytest.fixture(autouse=True)
def blog(sandbox, simulator, hook):
    writer = Writer(random.Random(1))
    simulator.respond = lambda asked: Answer(
        writer.article(int(asked.prompt.split()[0])), use_all_tokens=True
    )
    sandbox.write(CODE, sites={"blog": {"concurrency": 1}}, retry={"max_attempts": 1})


def play(sandbox, *inputs, site="blog"):
    rows = [(each, None) for each in inputs]
    ids = sandbox.workspace.actions.enqueue("post", rows, site).ids
    sandbox.drain()
    return [sandbox.job(job_id) for job_id in ids]


def states(jobs):
    return [job.reason or job.status for job in jobs]


def paused(sandbox):
    return [(pause.site, pause.cause) for pause in sandbox.status().pauses]


@pytest.mark.parametrize(
    ("cause", "outcome", "evidence"),
    [
        ("rejections", ["rejected"] * 3 + ["pause"], "in a row ended rejected (jobs 9, 10 and 11)"),
        ("cost_spike", ["done"] * 2 + ["pause"] * 2, "4.0 times the usual"),
        ("drift", ["drift"] * 3 + ["pause"], "in 3 of the last 3 outputs, from a usual"),
    ],
)
def test_a_trip_pauses_its_own_site_and_sends_one_alert(sandbox, hook, cause, outcome, evidence):
    play(sandbox, *LEARNING)
    jobs = []
    for _ in range(4):  # far apart, so that each job could be news by itself
        jobs += play(sandbox, BAD[cause])
        after_a_look(sandbox.start(), "alerts")

    assert states(jobs) == outcome
    assert states(play(sandbox, USUAL, site="shop")) == ["done"]
    (pause,) = sandbox.status().pauses
    assert (pause.site, pause.cause, pause.evidence["pipeline"]) == ("blog", cause, "post")
    assert evidence in pause.detail
    assert not sandbox.status().healthy
    assert "blog 30" not in sandbox.notes
    sandbox.start().flush_alerts()
    (alert,) = hook.alerts
    assert alert.startswith("csconsole: blog is paused for")
    assert evidence in alert
    assert "Other sites go on" in alert
    assert f"csconsole show {pause.evidence['jobs'][-1]}\n" in alert
    assert alert.endswith("\ncsconsole resume --site blog")


@pytest.mark.parametrize("cause", BAD)
def test_resuming_clears_the_count_and_new_evidence_trips_again(sandbox, hook, cause):
    needed = 2 if cause == "cost_spike" else 3
    play(sandbox, *LEARNING, *[BAD[cause]] * needed)
    hook.wait()
    sandbox.workspace.actions.resume("blog")

    play(sandbox, *[BAD[cause]] * 2)
    assert paused(sandbox) == []
    play(sandbox, BAD[cause])
    assert paused(sandbox) == [("blog", cause)]
    assert "blog is paused" in hook.wait(2)


@pytest.mark.parametrize("cause", BAD)
def test_a_site_can_turn_each_switch_off(sandbox, cause):
    sandbox.configure(sites={"blog": {cause: False}})
    jobs = play(sandbox, *LEARNING, *[BAD[cause]] * 4)
    assert paused(sandbox) == []
    assert states(jobs[-4:]) == ["rejected" if cause == "rejections" else "done"] * 4


def test_a_job_that_is_done_ends_a_row_of_rejections(sandbox, hook):
    play(sandbox, REJECTED, REJECTED, USUAL, REJECTED, REJECTED)
    assert paused(sandbox) == []
    assert "2 jobs of blog failed (rejected). Job 1:" in hook.wait()


def test_one_dear_job_is_no_spike(sandbox):
    play(sandbox, *LEARNING, {"thinking": 50_000}, USUAL, USUAL, DEAR, USUAL)
    assert paused(sandbox) == []


def test_one_odd_output_is_held_until_released_and_trips_nothing(sandbox, hook):
    *_, odd = play(sandbox, *LEARNING, SHORT)
    assert odd.detail.startswith('Held before "publish". Step "write": Length fell to')
    after_a_look(sandbox.start(), "alerts")
    assert hook.alerts == []  # it may yet be the start of a trip

    assert states(play(sandbox, USUAL, USUAL)) == ["done", "done"]
    assert "1 job of blog in quarantine (drift)" in hook.wait()
    assert (paused(sandbox), "blog 30" in sandbox.notes) == ([], False)
    sandbox.workspace.actions.release([Seen(odd.id)])
    sandbox.wait_until(odd.id, "done")
    assert sandbox.notes.count("blog 30") == 1


def test_a_held_job_that_nothing_follows_is_told_in_the_end(sandbox, hook, monkeypatch):
    monkeypatch.setattr(incidents, "EVIDENCE_SECONDS", 0.1)
    play(sandbox, *LEARNING, SHORT)
    assert hook.wait().endswith("csconsole show 9")


def test_rejected_and_held_outputs_stay_out_of_the_baseline(sandbox):
    play(sandbox, REJECTED, *LEARNING, SHORT, REJECTED)
    (chart,) = sandbox.workspace.watch.signals()
    assert (chart.baseline, len(chart.points)) == (8, 11)
    assert chart.bands["words"].usual == pytest.approx(200, abs=5)


def test_jobs_in_flight_at_a_trip_are_held_and_do_not_trip_it_again(sandbox, hook):
    play(sandbox, *LEARNING)
    sandbox.configure(sites={"blog": {"concurrency": 4}})
    after_a_look(sandbox.start(), "config")
    rows = [(SHORT | {"wait": True}, None)] * 3
    ids = sandbox.workspace.actions.enqueue("post", rows, "blog").ids
    assert "blog is paused" in hook.wait()  # a trip that is resumed first is never told
    sandbox.open("written")
    sandbox.drain()
    sandbox.workspace.actions.resume("blog")
    sandbox.drain()

    assert states(map(sandbox.job, ids)) == ["drift"] * 3
    assert paused(sandbox) == []
    sandbox.start().flush_alerts()
    assert len(hook.alerts) == 1


def test_a_swap_keeps_the_baseline_and_a_restart_the_count(sandbox, simulator):
    play(sandbox, *LEARNING)
    sandbox.configure(models={"writer": "large"})
    play(sandbox, SHORT, SHORT)
    sandbox.close_workspace()
    play(sandbox, SHORT)
    assert simulator.ledger[-1].model == "large"
    assert paused(sandbox) == [("blog", "drift")]


def test_a_new_normal_learns_outputs_and_cost_afresh(sandbox, capsys):
    play(sandbox, *LEARNING, SHORT, SHORT, SHORT)
    signals = ["-c", str(sandbox.config_path), "signals", "--site", "blog"]
    assert execute(signals) == 0
    assert capsys.readouterr().out.count("!") == 3 + 1  # and the legend
    assert execute([*signals, "--new-normal"]) == 0
    assert paused(sandbox) == [("blog", "drift")]
    sandbox.workspace.actions.resume("blog")

    assert states(play(sandbox, *[SHORT | DEAR] * 9)) == ["done"] * 9
    assert states(play(sandbox, DEAR)) == ["drift"]
    with pytest.raises(BadInput, match=r'no watched step "wrote".*write'):
        sandbox.workspace.watch.new_normal("blog", "post", "wrote")


def test_a_job_run_by_hand_counts_for_nothing(sandbox):
    for _ in range(3):
        sandbox.workspace.hosting.run("post", REJECTED, "blog")
    assert (paused(sandbox), sandbox.workspace.watch.signals()) == ([], [])


def test_an_odd_output_starts_no_follow_up(sandbox):
    code = CODE.replace("if wait:", 'job.enqueue("next", "after", {})\n        if wait:')
    sandbox.write(f"{code}\n    @pipeline\n    def after(job): ...")
    *_, odd = play(sandbox, *LEARNING, SHORT)
    assert odd.detail.startswith('Held before "next".')
    assert len(sandbox.jobs(pipeline="after")) == len(LEARNING)


FAULTY = """
    import json

    def away():
        raise ConnectionError("The shop is down.")

    @pipeline
    def post(job, fault: str = "", pays: bool = True):
        if pays:
            job.ask("write", role="writer", prompt="200", max_tokens=1000)
        if fault == "act":
            job.once("publish", lambda key: {}["token"])
        elif fault == "outage":
            job.step("send", away)
        elif fault:
            job.map("m", lambda child, item: child.step(fault, json.loads, "{"), [job.id])
"""
BUG = {"fault": "parse"}


@pytest.mark.parametrize(
    ("inputs", "trips"),
    [
        ([BUG] * 3, True),
        ([{"fault": "act"}] * 3, True),
        ([BUG, {"pays": False}, BUG, BUG], True),
        ([BUG, BUG, USUAL, BUG], False),
        ([BUG, {"fault": "other step"}, BUG], False),
        ([BUG | {"pays": False}] * 3, False),
        ([{"fault": "outage"}] * 3, False),
    ],
)
def test_jobs_that_pay_and_then_stop_at_one_step_trip_the_site(sandbox, inputs, trips):
    sandbox.write(FAULTY)
    *_, last = play(sandbox, *inputs, USUAL)
    assert paused(sandbox) == [("blog", "failures")] * trips
    assert (last.status, last.cost > 0) == (("queued", False) if trips else ("done", True))


def test_failures_from_before_a_resume_count_no_more(sandbox):
    sandbox.write(FAULTY)
    play(sandbox, *[BUG] * 5)
    sandbox.workspace.actions.resume("blog")
    sandbox.drain()
    assert paused(sandbox) == []
    play(sandbox, BUG)
    assert paused(sandbox) == [("blog", "failures")]
