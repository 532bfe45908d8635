"""An article never competes with the site's own pages, and none is left with a dead link."""

import json
import random
from types import SimpleNamespace

import pytest

from csconsole.demo import author
from csconsole.store.operator.job_changes import Seen
from csconsole.studio.pipelines import article
from csconsole.studio.search.nearest import nearest
from csconsole.testing import rehearse
from tests.studio.search.google import PROPERTY
from tests.studio.test_article import SLUG, add_page
from tests.studio.test_corrections import blog as blog
from tests.studio.test_corrections import retract
from tests.studio.test_corrections import site as site
from tests.support.studio import HANDBOOK, NOTEBOOK
from tests.support.waiting import wait_for

SAME = {"reason": "Both answer one question.", "same_as": 1}
OTHERS = ["Kako zatvoriti račun u banci", "Обавезе послодавца", "Porez na imovinu u Srbiji"]


def needs(studio):
    return studio.sandbox.workspace.watch.report().needs


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Kako otvoriti firmu u Srbiji", "otvaranje firme u Srbiji"),
        ("Пореске обавезе паушалаца", "poreske obaveze paušalca"),
    ],
)
def test_a_page_in_other_words_or_another_script_is_the_nearest(title, subject):
    titles = {each: each for each in (*OTHERS, title)}
    assert nearest(subject, titles, "sr-Latn", 1) == [title]


@pytest.mark.parametrize("model", ["judge", "router"])
def test_a_model_has_the_last_word_before_research_is_paid_for(studio, model):
    if model == "judge":
        del studio.sandbox.config["models"]["router"]
        studio.configure()
    url = add_page(studio, "loaves", "How rye loaves are baked")
    studio.change("overlap", lambda _: SAME)
    detail = studio.article()
    assert url in detail.job.result["not_published"]
    assert [call.role for call in detail.calls] == [model, model]

    job = studio.article(notes="Only about tins.").job
    assert "Only about tins." in studio.asked_to("overlap")[1].prompt
    assert f"## Nearest page\n\nHow rye loaves are baked ({url})" in studio.shown(job.id)["context"]


def test_a_page_that_shares_no_word_is_found_by_another_wording(studio):
    url = add_page(studio, "tap", "Fixing a tap that leaks")
    studio.change("reword", lambda _: {"wordings": ["Leaking taps", ""]})
    studio.change("overlap", lambda _: SAME)
    assert url in studio.article("dripping faucet repair").job.result["not_published"]


def test_a_site_with_no_pages_pays_for_no_question(studio):
    assert studio.article().job.reason == "review"
    assert studio.asked_to("reword") + studio.asked_to("overlap") == []


def test_a_job_that_was_claimed_before_the_questions_goes_on_without_them(studio):
    studio.article()
    older = "UPDATE steps SET result = replace(result, 'has_rivals', 'unknown')"
    studio.sandbox.store.write(lambda sql: sql.run(older))
    add_page(studio, "loaves", "How rye loaves are baked")
    assert (studio.release(1).status, studio.asked_to("reword")) == ("done", [])


def test_a_rehearsal_need_not_script_the_questions_and_takes_no_time(studio, monkeypatch):
    url = add_page(studio, "loaves", "How rye loaves are baked")
    studio.configure(publish_cron="0 9 1 1 *", auto_publish=True)
    studio.sandbox.status()
    monkeypatch.chdir(studio.sandbox.folder)
    given = {"subject": "Baking rye bread"}
    job = rehearse(article, given, site="blog", replies={"overlap": SAME})
    assert url in job.result["not_published"]

    def as_the_author(request):
        asked = SimpleNamespace(**vars(request))
        return author.answer(asked).text

    pack = {"facts": author.facts("rye", [HANDBOOK, NOTEBOOK])}
    job = rehearse(article, given, site="blog", replies=[pack, as_the_author, as_the_author])
    assert (job.status, job.detail, SLUG in studio.published) == ("done", None, True)
    assert [piece.due_at for piece in studio.overview.pieces("blog")] == [None]


def test_of_two_articles_in_the_works_only_the_later_gives_way(studio):
    studio.configure(topics=["Baking rye bread", "Rye loaves"], articles_per_cycle=2)
    studio.change("overlap", lambda _: SAME, times=2)
    studio.cycle()
    states = sorted(piece.state for piece in studio.overview.pieces("blog"))
    assert states == ["not published", "waits for review"]


def test_the_page_that_ranks_is_asked_about_whatever_its_title(studio, google):
    url = add_page(studio, "dark", "Our darkest one")
    google.rows, google.pages = (
        [("baking rye bread tin", 0, 50, 40.0)],
        {"baking rye bread tin": url},
    )
    account = {"key_file": "key.json", "property": PROPERTY}
    studio.configure(search_console=account, topics=["Baking rye bread"])
    studio.cycle()
    (page,) = json.loads(studio.asked_to("overlap")[0].prompt)["pages"]
    assert page["title"] == "Our darkest one"
    assert json.loads(studio.asked_to("write")[0].prompt)["related_queries"] == [google.rows[0][0]]


def test_of_bodies_with_the_same_sentences_only_the_first_goes_out(studio):
    def shuffled(pack):
        return {"facts": chance.sample(pack["facts"], len(pack["facts"]))}

    chance, studio.repeats_itself = random.Random(1), True
    studio.configure(auto_publish=True)
    studio.change("research", shuffled, times=3)
    for subject in ("Dark loaves", "Sticky dough", "Spices for a tin"):
        studio.sandbox.enqueue("studio.article", {"subject": subject}, site="blog")
    studio.sandbox.drain()
    stopped = [job.detail for job in studio.sandbox.jobs() if job.status == "failed"]
    assert (len(studio.published), ["repeats" in each for each in stopped]) == (1, [True, True])


def test_a_body_that_repeats_a_persons_page_is_stopped(studio, site):
    text = f"{NOTEBOOK}\n\n{HANDBOOK}"
    is_listed = bool(site.add("Notes", text))  # A destination of one's own lists no texts.
    job = studio.article().job
    assert job.status == ("failed" if is_listed else "done")
    assert ("The body repeats http" in (job.detail or "")) == is_listed


def test_a_retracted_subject_is_written_by_a_new_job_but_by_no_cycle(studio, site):
    studio.configure(topics=["Baking rye bread"])
    for job_id, key in enumerate(("first", "second", "third"), 1):
        studio.sandbox.enqueue(
            "studio.article", {"subject": "Baking rye bread"}, site="blog", key=key
        )
        studio.sandbox.drain()
        assert len(site.pages()) == 1, studio.sandbox.job(job_id)
        assert (retract(studio, job_id), site.pages()) == ([], [])
    assert studio.cycle() == []


def test_links_to_a_retracted_post_are_named_with_the_command_that_takes_them_out(studio):
    studio.configure(auto_publish=True)
    url = studio.article().job.result["url"]
    studio.change(
        "optimise", lambda plan: plan | {"links": [{"words": "covered tin", "url": url}]}, 3
    )
    studio.article("Sticky dough"), studio.article("Caraway seeds")
    studio.configure(auto_publish=False)
    studio.sandbox.close_workspace()
    waiting = studio.article("Cracks on top").job
    assert sum(url in text for text in studio.published.values()) == 2

    command = "csconsole retry 2 3 --from publish"
    said = " ".join(studio.sandbox.cli("retract", 1).stderr.split())
    assert all(text in said for text in (command, "sticky-dough", "caraway-seeds"))
    assert [(need.site, need.command) for need in needs(studio) if need.kind == "notice"] == [
        ("blog", command)
    ]

    calls = len(studio.asked)
    studio.sandbox.workspace.actions.retry([Seen(2), Seen(3)], "publish")
    studio.release(waiting.id)
    assert (len(studio.published), len(studio.asked)) == (3, calls)
    assert not any(SLUG in text for text in studio.published.values())
    assert "notice" not in {need.kind for need in needs(studio)}


def test_it_needs_you_while_there_is_nothing_to_write(studio):
    studio.cycle()
    (need,) = [need for need in needs(studio) if need.kind == "notice"]
    assert (need.site, need.summary) == ("blog", "The topics have run out")
    studio.configure(topics=["Baking rye bread"])
    studio.sandbox.close_workspace()
    studio.cycle()
    assert "notice" not in {need.kind for need in needs(studio)}


def test_a_site_that_has_left_the_studio_needs_no_topics(studio):
    studio.cycle()
    studio.sandbox.config["sites"] = {}
    studio.sandbox.configure()
    wait_for(lambda: "notice" not in {need.kind for need in needs(studio)}, "the notice to go")


def test_articles_that_gave_way_do_not_make_the_next_ones_a_cost_spike(studio):
    studio.configure(auto_publish=True)
    add_page(studio, "loaves", "Rye notes")
    studio.change("overlap", lambda _: SAME, times=8)
    for number in range(11):
        studio.article(f"Rye part {number}")
    assert (len(studio.published), studio.sandbox.status().pauses) == (4, [])
