"""The calendar. The engine runs until every job is asleep, and a test then moves the times."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from csconsole import TransientError
from csconsole.store.operator.job_changes import Seen
from csconsole.studio import publish_times
from csconsole.studio.publishing.destinations import CustomDestination, Folder, Git, WordPress
from csconsole.studio.search.search_data import DAY
from tests.console.driving import drive
from tests.studio.test_corrections import blog as blog
from tests.studio.test_corrections import retract
from tests.studio.test_corrections import site as site
from tests.support.waiting import wait_for

SUBJECTS = ["Baking rye bread", "Sticky dough", "Caraway seeds"]


@pytest.fixture
def times(studio):
    """One a day, and the first is half a day away."""
    studio.sandbox.configure(engine={"timezone": "UTC"})
    first = (time.time() + DAY / 2) // 3600 * 3600
    studio.configure(publish_cron=f"0 {time.gmtime(first).tm_hour} * * *", auto_publish=True)
    return [first + days * DAY for days in range(9)]


def queue(studio, *subjects, **brief):
    for subject in subjects:
        studio.sandbox.enqueue("studio.article", {"subject": subject} | brief, site="blog")
    return due(studio)


def due(studio):
    """Each waiting job, the soonest first, once none has anything else to do."""
    studio.settle()
    pieces = (piece for piece in studio.overview.pieces("blog") if piece.goes_out_at)
    return {
        piece.job_id: piece.goes_out_at for piece in sorted(pieces, key=lambda p: p.goes_out_at)
    }


def let_pass(studio, monkeypatch, until):
    """End the sleeps that are due by then, as the dispatcher would."""
    monkeypatch.setattr(publish_times, "time", type("Clock", (), {"time": lambda: until}))
    for change in ("jobs SET wake_at = 1 WHERE wake_at", "waits SET deadline = 1 WHERE deadline"):
        studio.sandbox.workspace.resources.write(
            lambda sql, change=change: sql.run(f"UPDATE {change} <= ?", (until,))
        )


def test_articles_take_a_time_each_and_a_missed_one_moves_on(studio, times, monkeypatch):
    first, second, third = waiting = queue(studio, *SUBJECTS)
    assert (list(waiting.values()), studio.published) == (times[:3], {})
    let_pass(studio, monkeypatch, times[0] + 5)
    assert (list(due(studio)), len(studio.published)) == ([second, third], 1)

    studio.sandbox.workspace.actions.pause("blog")
    let_pass(studio, monkeypatch, times[2] + DAY / 2)
    studio.sandbox.workspace.actions.resume("blog")
    assert (list(due(studio).values()), len(studio.published)) == (times[3:5], 1)

    studio.sandbox.workspace.actions.retry([Seen(first)], "write")
    assert (len(due(studio)), studio.sandbox.job(first).status) == (2, "done")


def test_a_cancel_gives_its_time_to_the_next_and_a_retry_takes_another(studio, times, monkeypatch):
    queue(studio, SUBJECTS[0])
    studio.sandbox.workspace.actions.cancel([Seen(1)])
    assert queue(studio, SUBJECTS[1]) == {2: times[0]}
    studio.sandbox.workspace.actions.retry([Seen(1)])
    due(studio)
    let_pass(studio, monkeypatch, times[0] + 5)
    assert (due(studio), list(studio.published)) == ({1: times[1]}, ["sticky-dough"])


def test_a_persons_time_wins(studio, times, monkeypatch):
    studio.configure(auto_publish=False)
    late = datetime.fromtimestamp(times[5] + 600).astimezone()
    queue(studio, SUBJECTS[0], publish_at=late.isoformat())
    queue(studio, *SUBJECTS[1:])
    studio.sandbox.cli("release", 1, 2)
    studio.sandbox.cli("release", 3, "--at", (late + timedelta(hours=1)).isoformat())
    assert due(studio) == {2: times[0], 1: times[5] + 600, 3: times[5] + 4200}
    studio.sandbox.cli("release", 2, "--at", (late + timedelta(hours=2)).isoformat())
    let_pass(studio, monkeypatch, times[5] + 605)
    assert (list(due(studio)), len(studio.published)) == ([3, 2], 1)


@pytest.mark.parametrize("way", ["review", "asleep", "brief"])
def test_the_calendar_gives_way_to_a_time_that_a_person_picked(studio, times, monkeypatch, way):
    assert queue(studio, SUBJECTS[0]) == {1: times[0]}
    picked = datetime.fromtimestamp(times[0], UTC).isoformat()
    studio.configure(auto_publish=way != "review")
    studio.sandbox.close_workspace()
    queue(studio, SUBJECTS[1], **({"publish_at": picked} if way == "brief" else {}))
    if way != "brief":
        studio.sandbox.cli("release", 2, "--at", picked)
    assert due(studio) == {2: times[0], 1: times[1]}
    let_pass(studio, monkeypatch, times[0] + 5)
    assert (due(studio), list(studio.published)) == ({1: times[1]}, ["sticky-dough"])


def test_an_article_can_come_back_to_a_time_that_it_gave_up(studio, times):
    queue(studio, *SUBJECTS[:2])
    for number in (0, 1):
        studio.sandbox.cli("release", 2, "--at", datetime.fromtimestamp(times[5], UTC).isoformat())
        taken = datetime.fromtimestamp(due(studio)[1], UTC).isoformat()
        studio.sandbox.cli("release", 2, "--at", taken)
        assert sorted(due(studio).values()) == times[:2], number
    assert studio.published == {}


def test_a_picked_time_is_kept_through_a_cancel(studio, times, monkeypatch):
    queue(studio, SUBJECTS[0], publish_at=datetime.fromtimestamp(times[0], UTC).isoformat())
    studio.sandbox.cli("cancel", 1)
    assert queue(studio, SUBJECTS[1]) == {2: times[0]}
    studio.sandbox.cli("retry", 1)
    due(studio)
    let_pass(studio, monkeypatch, times[0] + 5)
    assert (due(studio), list(studio.published)) == ({2: times[1]}, ["baking-rye-bread"])


def test_of_picked_times_that_were_missed_one_goes_out_late(studio, times, monkeypatch):
    for subject, at in zip(SUBJECTS, times, strict=False):
        queue(studio, subject, publish_at=datetime.fromtimestamp(at + 60, UTC).isoformat())
    let_pass(studio, monkeypatch, times[2] + DAY / 2)
    assert (list(due(studio).values()), len(studio.published)) == (times[3:5], 1)


def test_articles_that_an_outage_stopped_take_a_time_each(studio, site, times, monkeypatch):
    def down(*_):
        raise TransientError("The site is down.")

    waiting = list(queue(studio, *SUBJECTS[:2]))
    with monkeypatch.context() as outage:
        for kind in (Folder, Git, CustomDestination):
            outage.setattr(kind, "send", down)
        outage.setattr(WordPress, "go_live", down)
        for at in times[:2]:
            let_pass(studio, monkeypatch, at + 5)
            due(studio)
    assert [job.status for job in studio.sandbox.jobs()] == ["failed"] * 2
    let_pass(studio, monkeypatch, times[1] + DAY / 2)
    studio.sandbox.cli("retry", *waiting)
    assert list(due(studio).values()) == times[2:4]
    for published, at in enumerate(times[2:4], 1):
        let_pass(studio, monkeypatch, at + 5)
        assert (len(due(studio)), len(site.pages())) == (2 - published, published)
    steps = [step for job_id in waiting for step in studio.sandbox.detail(job_id).steps]
    assert {step.state for step in steps} == {"done"}


def test_a_send_that_stayed_in_doubt_past_its_time_is_not_repeated_at_once(
    studio, times, monkeypatch
):
    def hang_up(*_):
        studio.sandbox.workspace.actions.pause("blog")
        raise ConnectionError("The site hung up.")

    queue(studio, SUBJECTS[0])
    with monkeypatch.context() as outage:
        outage.setattr(Folder, "send", hang_up)
        let_pass(studio, monkeypatch, times[0] + 5)
        wait_for(lambda: studio.sandbox.status().pauses, "the send")
    let_pass(studio, monkeypatch, times[0] + DAY / 2)
    studio.sandbox.workspace.actions.resume("blog")
    assert (due(studio), studio.published) == ({1: times[1]}, {})


def test_waking_a_job_that_has_not_begun_keeps_its_time_to_publish(studio, times):
    planned = {"subject": SUBJECTS[0], "publish_at": datetime.fromtimestamp(times[5], UTC)}
    for input in (planned, {"subject": SUBJECTS[1]}):
        given = json.dumps(input, default=datetime.isoformat)
        studio.sandbox.cli(
            "enqueue", "studio.article", "--site", "blog", "--at", "2h", "--input", given
        )
    studio.sandbox.cli("wake", 1, 2)
    assert (due(studio), studio.published) == ({2: times[0], 1: times[5]}, {})
    studio.sandbox.cli("wake", 1)
    assert (due(studio), len(studio.published)) == ({2: times[0]}, 1)


def test_a_persons_time_outlasts_a_hold(studio, times):
    studio.configure(auto_publish=False)
    queue(studio, SUBJECTS[0])
    studio.sandbox.cli("release", 1, "--at", datetime.fromtimestamp(times[5], UTC).isoformat())
    studio.sandbox.cli("quarantine", 1)
    studio.sandbox.cli("release", 1)
    assert due(studio) == {1: times[5]}


def test_a_cycle_starts_nothing_while_the_next_times_are_taken(studio, times, monkeypatch):
    monkeypatch.setattr(publish_times, "TIMES_AHEAD", 2)
    studio.configure(topics=SUBJECTS)
    for expected in (1, 2, 2):
        studio.sandbox.enqueue("studio.cycle", site="blog")
        assert len(due(studio)) == expected
    assert "notice" not in {need.kind for need in studio.sandbox.workspace.watch.report().needs}


def test_a_post_from_before_the_calendar_can_be_retracted(studio):
    studio.configure(auto_publish=True)
    studio.article()
    studio.configure(publish_cron="0 9 1 1 *")
    studio.sandbox.close_workspace()
    assert (retract(studio), studio.published) == ([], {})


def test_the_console_and_the_command_show_what_is_due_when(studio, times):
    queue(studio, SUBJECTS[0])
    (piece,) = json.loads(studio.sandbox.cli("search", "pieces", "blog", "--json").stdout)
    assert (piece["state"], datetime.fromisoformat(piece["due_at"]).timestamp()) == (
        "due",
        times[0],
    )

    async def play(console):
        await console.press("4")
        await console.see(time.strftime("due %b %d %H:%M", time.gmtime(times[0])))

    drive(studio.sandbox.workspace, play)


def test_an_article_keeps_its_time_if_the_calendar_is_given_up(studio, times, monkeypatch):
    queue(studio, SUBJECTS[0])
    studio.sandbox.close_workspace()
    del studio.sandbox.config["sites"]["blog"]["studio"]["publish_cron"]
    studio.configure()
    studio.sandbox.cli("quarantine", 1)
    studio.sandbox.cli("release", 1)
    assert (due(studio), studio.published) == ({1: times[0]}, {})
    let_pass(studio, monkeypatch, times[0] + 5)
    assert (due(studio), len(studio.published)) == ({}, 1)
    assert {step.state for step in studio.sandbox.detail(1).steps} == {"done"}


def test_an_article_can_be_woken_after_a_change_of_zone(studio, times):
    queue(studio, SUBJECTS[0])
    studio.sandbox.close_workspace()
    studio.sandbox.configure(engine={"timezone": "Europe/Belgrade"})
    studio.sandbox.cli("wake", 1)
    assert (due(studio), len(studio.published)) == ({}, 1)


def test_the_review_says_when_the_article_would_go_out(studio, times):
    studio.configure(auto_publish=False)
    queue(studio, SUBJECTS[0])
    queue(studio, SUBJECTS[1], publish_at=datetime.fromtimestamp(times[3], UTC).isoformat())
    assert "at the calendar's next free time." in studio.shown(1)["context"]
    assert (
        time.strftime("on %Y-%m-%d at %H:%M.", time.gmtime(times[3])) in studio.shown(2)["context"]
    )
