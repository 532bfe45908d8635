import random

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer
from csconsole.errors import BadInput
from csconsole.store.jobs.actions import Seen
from csconsole.watch import news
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
def blog(desk, simulator, hook):
    writer = Writer(random.Random(1))
    simulator.respond = lambda asked: Answer(
        writer.article(int(asked.prompt.split()[0])), use_all_tokens=True
    )
    desk.write(CODE, sites={"blog": {"concurrency": 1}}, retry={"max_attempts": 1})


def play(desk, *inputs, site="blog"):
    rows = [(each, None) for each in inputs]
    ids = [job_id for job_id, _ in desk.workspace.actions.enqueue("post", rows, site)]
    desk.drain()
    return [desk.job(job_id) for job_id in ids]


def states(jobs):
    return [job.reason or job.status for job in jobs]


def paused(desk):
    return [(pause.site, pause.cause) for pause in desk.status().pauses]


@pytest.mark.parametrize(
    ("cause", "outcome", "evidence"),
    [
        ("rejections", ["rejected"] * 3 + ["pause"], "in a row ended rejected (jobs 9, 10 and 11)"),
        ("cost_spike", ["done"] * 2 + ["pause"] * 2, "4.0 times the usual"),
        ("drift", ["drift"] * 3 + ["pause"], "in 3 of the last 3 outputs, from a usual"),
    ],
)
def test_a_trip_pauses_its_own_site_and_sends_one_alert(desk, hook, cause, outcome, evidence):
    play(desk, *LEARNING)
    jobs = []
    for _ in range(4):  # far apart, so that each job could be news by itself
        jobs += play(desk, BAD[cause])
        after_a_look(desk.start(), "alerts")

    assert states(jobs) == outcome
    assert states(play(desk, USUAL, site="shop")) == ["done"]
    (pause,) = desk.status().pauses
    assert (pause.site, pause.cause, pause.evidence["pipeline"]) == ("blog", cause, "post")
    assert evidence in pause.detail
    assert not desk.status().healthy
    assert "blog 30" not in desk.notes
    desk.start().flush_alerts()
    (alert,) = hook.alerts
    assert alert.startswith("csconsole: blog is paused for")
    assert evidence in alert
    assert "Other sites go on" in alert
    assert f"csconsole show {pause.evidence['jobs'][-1]}\n" in alert
    assert alert.endswith("\ncsconsole resume --site blog")


@pytest.mark.parametrize("cause", BAD)
def test_resuming_clears_the_count_and_new_evidence_trips_again(desk, hook, cause):
    needed = 2 if cause == "cost_spike" else 3
    play(desk, *LEARNING, *[BAD[cause]] * needed)
    hook.wait()
    desk.workspace.actions.resume("blog")

    play(desk, *[BAD[cause]] * 2)
    assert paused(desk) == []
    play(desk, BAD[cause])
    assert paused(desk) == [("blog", cause)]
    assert "blog is paused" in hook.wait(2)


@pytest.mark.parametrize("cause", BAD)
def test_a_site_can_turn_each_switch_off(desk, cause):
    desk.configure(sites={"blog": {cause: False}})
    jobs = play(desk, *LEARNING, *[BAD[cause]] * 4)
    assert paused(desk) == []
    assert states(jobs[-4:]) == ["rejected" if cause == "rejections" else "done"] * 4


def test_a_job_that_is_done_ends_a_row_of_rejections(desk, hook):
    play(desk, REJECTED, REJECTED, USUAL, REJECTED, REJECTED)
    assert paused(desk) == []
    assert "2 jobs of blog failed (rejected). Job 1:" in hook.wait()


def test_one_dear_job_is_no_spike(desk):
    play(desk, *LEARNING, {"thinking": 50_000}, USUAL, USUAL, DEAR, USUAL)
    assert paused(desk) == []


def test_one_odd_output_is_held_until_released_and_trips_nothing(desk, hook):
    *_, odd = play(desk, *LEARNING, SHORT)
    assert odd.detail.startswith('Held before "publish". Step "write": Length fell to')
    after_a_look(desk.start(), "alerts")
    assert hook.alerts == []  # it may yet be the start of a trip

    assert states(play(desk, USUAL, USUAL)) == ["done", "done"]
    assert "1 job of blog in quarantine (drift)" in hook.wait()
    assert (paused(desk), "blog 30" in desk.notes) == ([], False)
    desk.workspace.actions.release([Seen(odd.id)])
    desk.wait_until(odd.id, "done")
    assert desk.notes.count("blog 30") == 1


def test_a_held_job_that_nothing_follows_is_told_in_the_end(desk, hook, monkeypatch):
    monkeypatch.setattr(news, "EVIDENCE_SECONDS", 0.1)
    play(desk, *LEARNING, SHORT)
    assert hook.wait().endswith("csconsole show 9")


def test_rejected_and_held_outputs_stay_out_of_the_baseline(desk):
    play(desk, REJECTED, *LEARNING, SHORT, REJECTED)
    (chart,) = desk.workspace.watch.signals()
    assert (chart.baseline, len(chart.points)) == (8, 11)
    assert chart.bands["words"].usual == pytest.approx(200, abs=5)


def test_jobs_in_flight_at_a_trip_are_held_and_do_not_trip_it_again(desk, hook):
    play(desk, *LEARNING)
    desk.configure(sites={"blog": {"concurrency": 4}})
    after_a_look(desk.start(), "config")
    rows = [(SHORT | {"wait": True}, None)] * 3
    ids = [job_id for job_id, _ in desk.workspace.actions.enqueue("post", rows, "blog")]
    assert "blog is paused" in hook.wait()  # a trip that is resumed first is never told
    desk.open("written")
    desk.drain()
    desk.workspace.actions.resume("blog")
    desk.drain()

    assert states(map(desk.job, ids)) == ["drift"] * 3
    assert paused(desk) == []
    desk.start().flush_alerts()
    assert len(hook.alerts) == 1


def test_a_swap_keeps_the_baseline_and_a_restart_the_count(desk, simulator):
    play(desk, *LEARNING)
    desk.configure(models={"writer": "large"})
    play(desk, SHORT, SHORT)
    desk.close_workspace()
    play(desk, SHORT)
    assert simulator.ledger[-1].model == "large"
    assert paused(desk) == [("blog", "drift")]


def test_a_new_normal_learns_outputs_and_cost_afresh(desk, capsys):
    play(desk, *LEARNING, SHORT, SHORT, SHORT)
    signals = ["-c", str(desk.config_path), "signals", "--site", "blog"]
    assert execute(signals) == 0
    assert capsys.readouterr().out.count("!") == 3 + 1  # and the legend
    assert execute([*signals, "--new-normal"]) == 0
    assert paused(desk) == [("blog", "drift")]
    desk.workspace.actions.resume("blog")

    assert states(play(desk, *[SHORT | DEAR] * 9)) == ["done"] * 9
    assert states(play(desk, DEAR)) == ["drift"]
    with pytest.raises(BadInput, match=r'no watched step "wrote".*write'):
        desk.workspace.watch.new_normal("blog", "post", "wrote")


def test_a_job_run_by_hand_counts_for_nothing(desk):
    for _ in range(3):
        desk.workspace.hosting.run("post", REJECTED, "blog")
    assert (paused(desk), desk.workspace.watch.signals()) == ([], [])


def test_an_odd_output_starts_no_follow_up(desk):
    code = CODE.replace("if wait:", 'job.enqueue("next", "after", {})\n        if wait:')
    desk.write(f"{code}\n    @pipeline\n    def after(job): ...")
    *_, odd = play(desk, *LEARNING, SHORT)
    assert odd.detail.startswith('Held before "next".')
    assert len(desk.jobs(pipeline="after")) == len(LEARNING)
