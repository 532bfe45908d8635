import random
import time

import pytest

from csconsole.cli.app import execute
from csconsole.errors import BadInput
from csconsole.store import retention
from csconsole.watch.sampling import interval
from tests.console.driving import drive
from tests.support.golden import Swapping, finding
from tests.support.runners import both_runners

CODE = """
    @pipeline
    def post(job, subject: str = "tea"):
        rules = [checks.contains("About"), checks.rubric("Is kind")]
        text = job.ask("write", role="writer", prompt=subject, max_tokens=50, checks=rules)
        job.once("send", lambda key: note(text))

    @pipeline
    def other(job):
        job.ask("write", role="writer", prompt="plain", max_tokens=50)
"""


@pytest.fixture
def sampled(sandbox, simulator):
    sandbox.write(CODE, pipelines={"post": {"spot_check": 1}})
    simulator.respond = lambda asked: finding("pass") if asked.schema else f"About {asked.prompt}."
    return sandbox


def post(sandbox, *subjects, site=None):
    for subject in subjects:
        sandbox.enqueue("post", {"subject": subject}, site=site)
    sandbox.drain()


@both_runners
def test_only_passed_outputs_are_sampled_and_nothing_is_held(sampled, simulator):
    simulator.script("No good.")
    post(sampled, "tea")
    sampled.finish("other")
    checks = sampled.workspace.spot_checks
    (mark,) = checks.waiting(10)
    assert (mark.job_id, checks.shown(mark).output[:9]) == (1, "About tea")
    assert sampled.job(1).status == "done"
    status = sampled.status()
    assert status.healthy
    assert [need.summary for need in status.needs] == ["1 output waits for a spot check"]


def test_about_the_configured_share_is_sampled(sandbox):
    sandbox.write(
        """
        @pipeline
        def many(job):
            job.map("each", lambda child, n: child.ask("a", role="writer", prompt="Hi."), range(80))
        """,
        pipelines={"many": {"spot_check": 0.25}},
    )
    assert sandbox.finish("many").job.status == "done"
    assert 3 <= sandbox.workspace.spot_checks.count_waiting() <= 42


@pytest.mark.parametrize("share", [2, -0.1, "2%", True])
def test_a_share_outside_zero_to_one_is_refused(sandbox, share):
    sandbox.write(CODE, pipelines={"post": {"spot_check": share}})
    with pytest.raises(BadInput, match="spot_check"):
        sandbox.workspace  # noqa: B018


def test_the_report_gives_the_share_of_bad_outputs_with_its_interval(sampled):
    post(sampled, *"abcde")
    post(sampled, "f", site="shop")
    checks, watch = sampled.workspace.spot_checks, sampled.workspace.watch
    (unmarked,) = watch.report().spot_checks
    assert (unmarked.bad_rate, unmarked.interval) == (None, None)
    by_job = {mark.job_id: mark.id for mark in checks.waiting(10)}
    for job_id, verdict in ((1, "pass"), (1, "fail"), (2, "pass"), (3, "pass"), (6, "pass")):
        checks.mark(by_job[job_id], verdict)
    (sample,) = watch.report(since=time.time()).spot_checks
    assert (sample.marked, sample.bad, sample.waiting) == (4, 1, 2)
    assert "1 of 4 marked outputs is bad: 25%, and likely between 5% and 70%" in sample.sentence
    assert [(each.marked, each.bad) for each in watch.report(site="shop").spot_checks] == [(1, 0)]


def test_the_interval_matches_published_values_and_covers_the_true_share():
    # Newcombe, Statistics in Medicine 17 (1998), gives these for the score method.
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    rng = random.Random(1)
    bounds = (interval(sum(rng.random() < 0.1 for _ in range(50)), 50) for _ in range(1000))
    assert sum(low <= 0.1 <= high for low, high in bounds) > 930


def test_pruning_drops_what_waits_and_keeps_the_marks(sampled):
    post(sampled, "a", "b")
    checks = sampled.workspace.spot_checks
    marked = checks.mark(checks.waiting(1)[0].id, "fail")
    sampled.workspace.resources.write(retention.prune, time.time() + 1)
    assert (checks.waiting(5), checks.marked(5), checks.shown(marked)) == ([], [marked], None)
    with pytest.raises(Exception, match="keep_outputs_days"):
        sampled.workspace.spot_checks.make_golden(marked)


def test_a_case_is_of_the_marked_output_even_after_a_redo(sampled, simulator):
    post(sampled, "tea")
    checks, models = sampled.workspace.spot_checks, Swapping(sampled.workspace)
    mark = checks.mark(checks.waiting(1)[0].id, "fail")
    simulator.script("About coffee.")
    sampled.workspace.actions.retry([sampled.job(1).seen], "write")
    sampled.drain()
    checks.make_golden(mark)
    (case,) = models.cases("judge")
    assert (case.written.output, case.written.verdict) == ("About tea.", "fail")


def test_the_command_shows_marks_and_adds_a_case(sampled, capsys):
    def call(*words, code=0):
        assert execute(["-c", str(sampled.config_path), *map(str, words)]) == code
        return " ".join("".join(capsys.readouterr()).split())

    post(sampled, "tea\x1b[2J")
    shown = call("spot-check")
    assert "About tea<U+001B>[2J." in shown
    assert "\x1b" not in shown
    assert "no mark yet" in call("spot-check", 1, "--golden", code=1)
    assert "no spot check" in call("spot-check", 10**30, "--good", code=2)
    assert "Say which" in call("spot-check", "--bad", code=2)
    assert "judge.toml, which has 1 case" in call("spot-check", 1, "--bad", "--golden")
    assert "nothing" in call("spot-check")
    assert "1 of 1 marked output is bad" in call("report")
    assert '"bad_rate": 1.0' in call("report", "--json")


def test_one_key_marks_and_one_more_makes_a_case(sampled):
    post(sampled, "tea", "jam")
    checks = sampled.workspace.spot_checks
    first, second = (checks.shown(mark).output for mark in checks.waiting(2))

    async def play(driver):
        await driver.press("2")
        await driver.see("2 outputs wait for a spot check")
        await driver.press("enter")
        await driver.see(first, "2 waiting")
        await driver.press("n")
        await driver.see(second, "1 waiting", "is marked bad")
        await driver.press("+")
        await driver.see("judge.toml has 1 case")
        await driver.press("y")
        await driver.see("0 waiting", "is marked good")
        await driver.press("7")
        await driver.see("1 of 2 marked outputs is bad")

    drive(sampled.workspace, play)
    (case,) = Swapping(sampled.workspace).cases("judge")
    assert (case.written.output, case.written.verdict) == (first, "fail")


@pytest.mark.parametrize("step", ["body", "title"])
def test_a_review_that_is_turned_down_becomes_a_case_and_is_no_part_of_the_sample(sampled, step):
    sampled.write(
        CODE
        + """
    @pipeline
    def reviewed(job):
        rules = [checks.rubric("Is kind")]
        body = job.ask("body", role="writer", prompt="tea at length", max_tokens=50, checks=rules)
        job.ask("title", role="writer", prompt="tea", max_tokens=50, checks=rules)
        job.review("read", body)
    """
    )
    kept, turned_down = (sampled.finish("reviewed").job for _ in range(2))
    output = "About tea at length." if step == "body" else "About tea."
    if step == "body":  # A cancel names no step, so it is about the longest output.
        sampled.workspace.actions.cancel([turned_down.seen])
    else:
        sampled.workspace.reviews.reject(turned_down.seen, "Too short.", step)
    sampled.workspace.actions.release([kept.seen])

    async def play(driver):
        await driver.press("+")
        await driver.see(f'1 case now, with "{step}" of job 2')
        await driver.press("S")
        await driver.see("rejected", output)

    drive(sampled.workspace, play)
    (case,) = Swapping(sampled.workspace).cases("judge")
    assert (case.written.output, case.written.verdict) == (output, "fail")
    assert sampled.workspace.watch.report().spot_checks == []
