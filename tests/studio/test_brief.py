"""What an article's brief gives to its writer and its judge."""

import json
from datetime import datetime

import pytest

from csconsole.errors import BadInput
from csconsole.studio.brief import Brief
from tests.studio.test_article import SLUG
from tests.support.studio import HANDBOOK


def test_a_spreadsheet_is_a_content_plan(studio, web):
    sandbox = studio.sandbox
    (sandbox.folder / "notes").mkdir()
    for number in range(9):
        text = f"Baking rye bread, in the words of baker {'abcdefghi'[number]}. {HANDBOOK}"
        (sandbox.folder / f"notes/{number}.md").write_text(text)
    (sandbox.folder / "notes/my kettle.md").write_text("A kettle boils water for the tea. " * 9)
    url = web.serve(
        "/a,b",
        "Ovens are hot, and so their doors should stay closed. " * 9,
        content_type="text/plain",
    )
    studio.configure(sources=["notes"], allow_private=True, voice="dry and exact", min_sources=1)
    (sandbox.folder / "plan.csv").write_text(
        "subject,notes,keywords,sources,publish_at\n"
        f'Baking rye bread,For novices.,"rye, dark loaf","my kettle.md; {url}",31.1.2031 09:00\n'
        "Sticky dough,,,,\n"
    )
    sandbox.cli(
        "enqueue", "studio.article", "--site", "blog", "--from", sandbox.folder / "plan.csv"
    )
    sandbox.drain()

    def material(task, subject):
        asked = (json.JSONDecoder().raw_decode(each.prompt)[0] for each in studio.asked_to(task))
        return next(each for each in asked if each["subject"].startswith(subject))

    openings = [source["opening"][:8] for source in material("research", "Baking")["sources"]]
    assert (sorted(openings[:2]), len(openings)) == (["A kettle", "Ovens ar"], 8)
    briefed, bare = material("write", "Baking"), material("write", "Sticky")
    assert briefed["brief"] == {"notes": "For novices.", "keywords": ["rye", "dark loaf"]}
    today = datetime.now(sandbox.workspace.config.zone).date().isoformat()
    assert (briefed["date"], bare["date"], "brief" in bare) == ("2031-01-31", today, False)
    judged = next(each.prompt for each in studio.asked_to("judge") if "For novices." in each.prompt)
    assert all(
        text in judged for text in ("voice: dry and exact", "notes of the brief", "each keyword")
    )


def test_a_mistyped_year_is_refused_at_once(studio):
    with pytest.raises(BadInput, match="within the next nine years"):
        studio.article(publish_at="2927-01-31")


def test_a_wrong_input_is_answered_with_every_input_in_plain_types(studio):
    with pytest.raises(BadInput, match=r"notes: str \| None .* publish_at: datetime \| None"):
        studio.article(publish_at="tomorrow")


def test_a_date_alone_is_taken_from_json_too(studio):
    studio.article(publish_at="2031-01-31")
    assert '"date": "2031-01-31"' in studio.asked_to("write")[0].prompt


def test_the_judge_stops_a_text_in_another_voice(studio):
    studio.configure(auto_publish=True, voice="warm")
    cold = {"criterion_2": {"reason": "It is cold.", "verdict": "fail"}}
    studio.change("judge", lambda verdict: verdict | cold, times=3)
    assert (studio.article().job.reason, studio.published) == ("rejected", {})


@pytest.mark.parametrize(
    "source", ["config.toml", "../handbook.md", "/handbook.md", "file:config.toml"]
)
def test_a_brief_cannot_name_a_file_outside_the_sites_sources(studio, source):
    job = studio.article(sources=[source]).job
    assert (job.status, "neither a URL nor a file within" in job.detail) == ("failed", True)
    assert (studio.asked, studio.overview.pieces("blog")) == ([], [])


@pytest.mark.parametrize(("number", "passes"), [("2031", True), ("480", True), ("777", False)])
def test_the_numbers_of_the_subject_and_the_brief_are_allowed(studio, number, passes):
    def with_number(pack):
        return {
            "facts": [
                pack["facts"][0] | {"claim": f"Rye holds water in {number} as well."},
                *pack["facts"][1:],
            ]
        }

    studio.configure(auto_publish=True)
    studio.change("research", with_number, times=3)
    job = studio.article("Baking rye bread 2031", notes="Our course costs 480.").job
    assert (job.status == "done") == passes
    assert not passes or f"in {number} as well" in studio.published[f"{SLUG}-2031"]


@pytest.mark.parametrize(
    "cell",
    [
        "https://a.example/x,y?a=1;b=2, my notes.md",
        "https://a.example/x,y?a=1;b=2;my notes.md",
        " https://a.example/x,y?a=1;b=2\r\nmy notes.md\n",
        '["https://a.example/x,y?a=1;b=2", "my notes.md"]',
    ],
)
def test_a_cell_lists_sources_as_a_person_types_them(cell):
    assert Brief.given("x", None, None, cell).sources == (
        "https://a.example/x,y?a=1;b=2",
        "my notes.md",
    )
