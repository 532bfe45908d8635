"""What a cycle picks, that no subject is written twice, and what it learns."""

import time

import pytest

from csconsole.store import pauses
from csconsole.studio import planning
from csconsole.studio.search import SiteSearch
from csconsole.studio.search.search_data import DAY
from tests.studio.search.google import PROPERTY, QUERY_PATH, refusal

TOPICS = ["Baking rye bread", "rye breads: baking", "Storing flour", "Caraway seeds", "Wet dough"]
ACCOUNT = {"key_file": "key.json", "property": PROPERTY}


def subjects(studio):
    return [job.input["subject"] for job in studio.sandbox.jobs(pipeline="studio.article")]


def test_topics_are_written_once_across_cycles_while_drafts_wait_or_are_turned_down(studio):
    folder = studio.sandbox.folder / "articles" / "blog"
    folder.mkdir(parents=True)
    (folder / "mine.md").write_text("---\ntitle: A guide to storing your flour\n---\n")
    studio.configure(topics=TOPICS, articles_per_cycle=2)
    assert studio.cycle() == ["Baking rye bread", "Caraway seeds"]
    waiting, turned_down = studio.sandbox.jobs(pipeline="studio.article")
    studio.sandbox.workspace.actions.cancel([turned_down.seen])
    assert studio.cycle() == ["Wet dough"]
    studio.release(waiting.id)
    (folder / "baking-rye-bread.md").unlink()
    assert studio.cycle() == []
    states = [piece.state for piece in studio.overview.pieces("blog")]
    assert sorted(states) == ["cancelled", "published", "waits for review"]

    calls = len(studio.asked)
    for subject in ("Bake rye bread", "storing flour"):
        assert "has this subject" in studio.article(subject).job.result["not_published"]
    assert len(studio.asked) == calls


def test_cycles_and_articles_at_once_write_a_subject_once(studio):
    studio.configure(topics=TOPICS[:1], auto_publish=True)
    for subject in TOPICS[:2]:
        studio.sandbox.enqueue("studio.cycle", site="blog")
        studio.sandbox.enqueue("studio.article", {"subject": subject}, site="blog")
    studio.sandbox.drain()
    assert {job.status for job in studio.sandbox.jobs()} == {"done"}
    assert len(studio.published) == len(studio.asked_to("write")) == 1


@pytest.mark.parametrize("name", ["assign", "claim"])
def test_a_step_that_runs_again_after_its_work_keeps_its_subject(studio, monkeypatch, name):
    real, failures = getattr(planning, name), [ConnectionError()]

    def cut_short(*arguments):
        result = real(*arguments)
        if failures:
            raise failures.pop()
        return result

    monkeypatch.setattr(planning, name, cut_short)
    studio.configure(topics=TOPICS, auto_publish=True)
    assert studio.cycle() == subjects(studio) == TOPICS[:1]
    assert (failures, len(studio.published)) == ([], 1)


def test_a_dry_run_of_a_cycle_shows_its_choice_and_holds_no_subject(studio):
    studio.configure(topics=TOPICS)
    job_id = studio.sandbox.workspace.hosting.run("studio.cycle", {}, "blog", dry_run=True)
    (target,) = studio.sandbox.job(job_id).result
    assert (target["subject"], "job" in target) == (TOPICS[0], False)
    assert studio.overview.topics_left("blog") == [TOPICS[0], *TOPICS[2:]]


@pytest.mark.parametrize(("tripped", "picked"), [(False, "rye porridge"), (True, "spelt porridge")])
def test_a_cycle_pulls_measures_and_learns_but_not_from_a_stretch_that_tripped(
    studio, google, tripped, picked
):
    store, then = studio.sandbox.workspace.resources.store, time.time() - 60 * DAY
    for subject in ("rye crackers", "spelt crackers"):
        SiteSearch(store, "blog", clock=lambda: then).record(subject, published=True)
    if tripped:
        store.write(pauses.add, then + 60, "blog", "rejections", "Three in a row.", {"jobs": []})
        studio.sandbox.workspace.actions.resume("blog")
    google.rows = [
        ("rye crackers", 300, 2000, 6.0),
        ("spelt crackers", 2, 2000, 9.0),
        ("crumb bakery", 0, 9000, 12.0),
        ("spelt porridge", 0, 1200, 15.0),
        ("rye porridge", 0, 1000, 15.0),
    ]
    studio.configure(topics=TOPICS, search_console=ACCOUNT)
    assert studio.cycle() == subjects(studio) == [picked]
    results = {piece.subject: piece.clicks_after for piece in studio.overview.pieces("blog")}
    assert results == {"rye crackers": 300, "spelt crackers": 2, picked: None}
    assert "retitle" in {target.action for target in studio.overview.targets("blog")}


def test_a_refused_pull_is_reported_and_the_cycle_still_writes(studio, google):
    google.fail(QUERY_PATH, 403, refusal("forbidden"))
    studio.configure(topics=TOPICS, search_console=ACCOUNT)
    detail = studio.sandbox.finish("studio.cycle", site="blog")
    assert (detail.job.status, subjects(studio)) == ("failed", TOPICS[:1])
    assert "reader@a.example is one of its users" in detail.steps[0].detail
