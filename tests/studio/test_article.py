"""Writing, judging, reviewing and publishing, under the real engine."""

import json

import pytest

from csconsole.experiments.trials import result_of
from csconsole.studio.writing import Link, with_link
from csconsole.text.markup import safe_markdown
from tests.support.studio import HANDBOOK, step

SLUG = "baking-rye-bread"
FAILED = {"criterion_1": {"reason": "Nothing says that rye cures colds.", "verdict": "fail"}}


def add_page(studio, name, title, extra=""):
    folder = studio.sandbox.folder / "articles" / "blog"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(f"---\ntitle: {title}\n{extra}---\nMine")
    return f"https://crumb.example/{name}/"


def test_an_article_waits_with_its_sources_and_verdict_and_is_published_as_it_was_shown(studio):
    job = studio.article().job
    assert (job.status, job.reason, studio.published) == ("quarantined", "review", {})
    shown = studio.shown(job.id)
    assert "The judge passed: Every statement of fact" in shown["context"]
    assert "**Handbook** (file:handbook.md)" in shown["context"]
    assert "“A rye loaf bakes for 55 minutes in a covered tin.”" in shown["context"]
    assert studio.overview.pieces("blog")[0].state == "waits for review"

    calls = len(studio.asked)
    url = f"https://crumb.example/{SLUG}/"
    assert studio.release(job.id).result["url"] == url
    title, description, body = shown["text"].split("\n\n", 2)
    assert title == "# Baking rye bread"
    assert f'"{description.removeprefix("> Description: ")}"' in studio.published[SLUG]
    assert studio.published[SLUG].endswith(f"---\n\n{body}\n")
    assert len(studio.asked) == calls
    (piece,) = studio.overview.pieces("blog")
    assert (piece.state, piece.url, piece.job_id) == ("published", url, job.id)


def test_a_post_is_dated_in_the_workspaces_zone(studio):
    studio.sandbox.configure(engine={"timezone": "Asia/Kolkata"})
    studio.configure(auto_publish=True)
    studio.article()
    assert "+05:30\n---\n" in studio.published[SLUG]


def test_a_reviewers_edits_count_even_if_the_site_has_since_gone_unattended(studio):
    job = studio.article().job
    studio.configure(auto_publish=True)

    def edit(text):
        text = text.replace("# Baking rye bread", "# Đorđe's rye: a guide")
        text = text.replace("Description: ", "Description: New. ").replace("55", "65")
        return text.replace("\n", "\r\n")

    studio.release(job.id, edit)
    ((slug, text),) = studio.published.items()
    assert slug == "djordjes-rye-a-guide"
    assert 'title: "Đorđe\'s rye: a guide"\ndescription: "New. Rye' in text
    assert "65 minutes" in text
    assert "Description" not in text
    assert studio.overview.pieces("blog")[0].title == "Đorđe's rye: a guide"


def test_an_edit_that_leaves_no_text_publishes_nothing(studio):
    job = studio.release(studio.article().job.id, lambda text: "# A title alone\n")
    assert (job.status, studio.published) == ("failed", {})
    assert "--from review" in job.detail


def test_every_fault_reaches_the_writer_and_only_the_text_that_passed_is_published(studio):
    studio.configure(auto_publish=True, checks=[{"check": "avoids", "phrases": ["delve"]}])
    studio.sandbox.configure(retry={"max_attempts": 9})
    faults = {
        "87": lambda text: f"Some 87% agree. {text}",
        "shop.example": lambda text: f"See [this](https://shop.example/). {text}",
        "spaced.example": lambda text: f"See [this][a].\n\n> [a]: //spaced.example\n\n{text}",
        "quotations are not": lambda text: f'He said "this is the best of all". {text}',
        "repeats itself": lambda text: f"{text}\n\n{text}",
        "delve": lambda text: f"We delve in. {text}",
        "heading": lambda text: "Ово је текст на другом језику, и сасвим је кратак",
        "added later": lambda text: f"# A title\n\n{text}",
    }
    for how in faults.values():
        studio.change("write", how)
    detail = studio.article()

    feedback = [asked.prompt.rpartition("was rejected")[2] for asked in studio.asked_to("write")]
    assert [word for word, said in zip(faults, feedback[1:], strict=True) if word not in said] == []
    assert [word for word in ("40 to 1500", "cut off", '"en"') if word not in feedback[7]] == []
    assert studio.published[SLUG].endswith(f"---\n\n{safe_markdown(step(detail, 'write').result)}")
    # The rubric is paid for only once the code checks pass: for the body, and for its title.
    assert len(studio.asked_to("judge")) == 2


@pytest.mark.parametrize(("passes", "fails_at"), [(0, "write"), (1, "optimise")])
def test_an_unsupported_claim_is_never_published(studio, passes, fails_at):
    studio.configure(auto_publish=True)
    studio.change("judge", lambda verdict: verdict, times=passes)
    studio.change("judge", lambda verdict: FAILED, times=3)
    job = studio.article().job
    assert (job.reason, job.step, studio.published) == ("rejected", fails_at, {})
    assert "rye cures colds" in studio.asked_to(fails_at)[-1].prompt
    assert "55 minutes" in studio.asked_to("judge")[0].prompt.partition("The text to judge")[0]


def test_the_routers_choice_writes_in_one_context_from_the_pack_alone(studio):
    studio.sandbox.configure(models={"expert": "large"})
    studio.change("route", lambda _: {"role": "expert"})
    studio.change("research", lambda pack: {"facts": pack["facts"][1:]})
    detail = studio.article()
    (asked,) = studio.asked_to("write")
    assert (asked.model, len(asked.messages), asked.tools) == ("large", 1, [])
    assert HANDBOOK[:30] not in asked.prompt
    assert "handbook.md" not in asked.prompt
    assert len(json.loads(asked.prompt)["facts"]) == 7
    assert [each.path for each in detail.steps if each.kind == "agent"] == ["research"]


def test_the_title_is_checked_and_links_go_only_to_live_pages(studio):
    studio.configure(auto_publish=True, checks=[{"check": "avoids", "phrases": ["ultimate"]}])
    studio.sandbox.configure(retry={"max_attempts": 9})
    live = add_page(studio, "wheat", "Choosing wheat flour")
    draft = add_page(studio, "tins", "Tins", "draft: true\n")
    faults = {
        "at least": {"title": "Rye"},
        "99": {"description": "The 99 secrets of baking a loaf of rye bread at home."},
        "ultimate": {"title": "The ultimate rye bread"},
        "not one of the listed": {"links": [{"words": "covered tin", "url": draft}]},
        "not in a paragraph": {"links": [{"words": "What to do", "url": live}]},
    }
    for fault in faults.values():
        studio.change("optimise", lambda extras, fault=fault: extras | fault)
    studio.article()
    feedback = [asked.prompt.rpartition("was rejected")[2] for asked in studio.asked_to("optimise")]
    assert [word for word, said in zip(faults, feedback[1:], strict=True) if word not in said] == []
    assert f"than [wheat flour]({live}) does" in studio.published[SLUG]


def test_the_body_is_checked_again_with_its_links_in(studio):
    add_page(studio, "wheat", "Choosing wheat flour")
    studio.configure(auto_publish=True, checks=[{"check": "contains", "text": "than wheat"}])
    assert studio.article().job.step == "optimise"
    assert SLUG not in studio.published


@pytest.mark.parametrize(
    ("body", "linked"),
    [
        ("rye and rye", "[rye](/r) and rye"),
        ("## rye\n\n`rye` [rye](/x) http://a.example/rye ryes", None),
        ("```\nrye\n```\n\nA rye.", "```\nrye\n```\n\nA [rye](/r)."),
    ],
)
def test_a_link_goes_into_plain_prose(body, linked):
    assert with_link(body, Link(words="rye", url="/r")) == linked


def test_a_sites_own_prompt_replaces_the_shipped_one(studio):
    (studio.sandbox.folder / "mine").mkdir()
    (studio.sandbox.folder / "mine" / "write.md").write_text("\ufeffFor {{ audience }}, at $5.\r\n")
    studio.configure(prompts="mine", audience="millers")
    studio.article()
    assert studio.asked_to("write")[0].system == "For millers, at $5."
    assert "millers" in studio.asked_to("research")[0].system


def test_a_simulated_workspace_publishes_to_a_folder_whatever_the_site_says(studio, web):
    studio.sandbox.configure(provider={"simulated": True})
    wordpress = {"to": "wordpress", "url": web.url, "user": "me", "password": "a password"}
    studio.configure(auto_publish=True, publish=wordpress)
    studio.article()
    assert (list(studio.published), web.requests) == ([SLUG], [])
    assert "\nsimulated: true\n" in (studio.sandbox.folder / f"articles/blog/{SLUG}.md").read_text()


def test_a_broken_edit_of_the_config_fails_no_article(studio):
    job = studio.article().job
    studio.configure(langauge="en")
    assert studio.release(job.id).status == "done"


def test_a_dry_run_publishes_and_claims_nothing(studio):
    hosting = studio.sandbox.workspace.hosting
    hosting.run("studio.article", {"subject": "Baking rye bread"}, "blog", dry_run=True)
    assert len(studio.asked_to("optimise")) == 1
    assert (studio.published, studio.overview.pieces("blog")) == ({}, [])


def test_a_note_has_the_body_written_again_and_a_reviewers_image_is_shown(studio):
    job = studio.article().job
    assert studio.sandbox.workspace.reviews.reject(job.seen, "Too dry.") == "write"
    studio.sandbox.drain()
    assert "Too dry." in studio.asked_to("write")[1].prompt
    image = "![A loaf](https://a.example/a.jpg)"
    studio.release(job.id, lambda text: f"{text}\n\n{image}")
    assert studio.published[SLUG].endswith(f"\n\n{image}\n")


def test_a_trial_counts_the_words_of_the_body_alone(studio):
    detail = studio.article()
    assert result_of(detail).words == len(step(detail, "write").result.split())
