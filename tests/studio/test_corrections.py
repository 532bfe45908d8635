"""A published article is corrected, refreshed and retracted, on every destination."""

import json
import time
from datetime import date

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store.conversions import convert_studio_steps
from csconsole.store.operator.job_changes import Seen
from csconsole.studio.publishing import destinations
from csconsole.studio.publishing.content import front_matter
from csconsole.studio.search.search_data import DAY
from csconsole.studio.site import Site
from csconsole.testing import rehearse
from tests.benchmarks.correcting_under_kills import correct_and_retract
from tests.studio.publishing.helpers import article, destination, hugo, publishing
from tests.support.destinations import OWN, InFolder, InGit, InOwn, InWordPress
from tests.support.servers.wordpress import WORDPRESS_MARKS, wordpress
from tests.support.waiting import needs

SLUG, FIRST, SECOND = "baking-rye-bread", "Baking rye bread", "Rye bread, told afresh"
RICH = (
    'It\'s "R&D" [boom] <b> 🎉 Ђорђе…  \nand more.\n\nhttps://clips.example/a\n\n'
    "| a | b |\n|:-|-:|\n| 1 | `x < y` |\n\n3. three\n4. [four](https://a.example/?b=1&c=2 'T')\n\n"
    "```sh\nls &amp;\n---\n\ndate: now\n```\n\n> quoted\n\n---\n"
)


@pytest.fixture(scope="module")
def blog():
    with wordpress() as site:
        yield site


@pytest.fixture(
    params=[
        pytest.param(InFolder, marks=needs("hugo")),
        pytest.param(InGit, marks=needs("hugo", "git")),
        pytest.param(InWordPress, marks=WORDPRESS_MARKS),
        InOwn,
    ]
)
def site(request, studio):
    kind = request.param
    site = kind(request.getfixturevalue("blog") if kind is InWordPress else studio.sandbox.folder)
    studio.configure(publish=site.table, auto_publish=True)
    return site


def redo(studio, job_id=1, title=SECOND):
    studio.change("optimise", lambda plan: plan | {"title": title, "slug": "another"})
    studio.sandbox.workspace.actions.retry([Seen(job_id)], "optimise")
    studio.sandbox.drain()
    return studio.sandbox.detail(job_id)


def release(studio, job_id=1):
    studio.sandbox.workspace.actions.release([Seen(job_id)])
    studio.sandbox.drain()
    return studio.sandbox.job(job_id)


def retract(studio, job_id=1):
    retracting = studio.sandbox.workspace.retracting
    retracting.ask([job_id])
    studio.sandbox.drain()
    return retracting.standing([job_id]).left


def titles(site):
    return [(slug, title) for slug, title, _ in site.pages()]


def test_the_review_of_a_correction_names_the_address_that_it_replaces(studio):
    studio.article()
    url = release(studio).result["url"]
    redo(studio)
    assert f"Releasing it replaces the text at {url}." in studio.shown(1)["context"]


def test_a_post_is_corrected_at_its_address_and_then_retracted(studio, site):
    first = studio.article().job
    job = redo(studio).job
    assert (job.status, job.result) == ("done", first.result | {"title": SECOND}), job.detail
    assert titles(site) == [(SLUG, SECOND)]
    assert studio.overview.pieces("blog")[0].title == SECOND
    assert (retract(studio), site.pages()) == ([], [])
    assert studio.overview.pieces("blog")[0].state == "retracted"
    with pytest.raises(Refused, match="would publish nothing"):
        redo(studio)


def test_an_edited_post_is_overwritten_only_after_a_release(studio, site):
    studio.article()
    site.edit("55 minutes", "an hour, says Ana")
    edited = site.pages()
    assert "has been edited" in retract(studio)[0]
    held = redo(studio)
    assert (held.job.reason, site.pages()) == ("edited", edited)
    changes = [line for line in held.difference.splitlines()[2:] if line[0] in "+-"]
    assert ["55 minutes" in changes[0], "says Ana" in changes[1], *changes[2:]] == [True, True]
    assert (release(studio).status, titles(site)) == ("done", [(SLUG, SECOND)])
    assert "says Ana" not in site.pages()[0][2]


def test_a_post_whose_text_is_not_on_record_is_held(studio, site):
    url = studio.article().job.result["url"]
    as_in_format_1 = """UPDATE steps SET updatable = 0, result = iif(path = 'publish', ?,
        CAST(json_extract(result, '$.id') AS TEXT)) WHERE kind = 'once'"""
    result = json.dumps({"url": url, "veto": None})
    studio.sandbox.workspace.resources.write(lambda sql: sql.run(as_in_format_1, (result,)))
    studio.sandbox.workspace.resources.write(convert_studio_steps)
    assert "not on record" in retract(studio)[0]
    held = redo(studio)
    assert (held.job.reason, titles(site)) == ("edited", [(SLUG, FIRST)])
    assert SECOND in held.difference
    assert (release(studio).result["url"], titles(site)) == (url, [(SLUG, SECOND)])


def test_a_deleted_post_stays_deleted(studio, site):
    studio.article()
    site.delete()
    assert "removed the post" in redo(studio).job.result["not_published"]
    assert (site.pages(), retract(studio)) == ([], [])


def test_rich_text_is_not_taken_for_an_edit(studio, site):
    place = destination(studio.sandbox.folder, **site.table)
    job = rehearse(publishing(place, article("A & <b> [c] 🎉", description='"D" & e', body=RICH)))
    assert (job.retry("publish").published["publish"], job.status) == ("updated", "done")
    assert (job.retract().left, site.pages()) == ({}, [])


@pytest.mark.parametrize("site", [pytest.param(InWordPress, marks=WORDPRESS_MARKS)], indirect=True)
def test_a_draft_that_never_went_live_is_corrected_first(studio, site, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(destinations.WordPress, "find_outcome", lambda self, post_id: 1 / 0)
        assert studio.article().job.status == "failed"
    assert (redo(studio).job.status, titles(site)) == ("done", [(SLUG, SECOND)])


@pytest.mark.parametrize("site", [pytest.param(InFolder, marks=needs("hugo"))], indirect=True)
def test_an_address_that_a_person_gave_stays(studio, site):
    studio.article()
    site.edit(f'slug: "{SLUG}"\n', 'slug: rye\r\naliases: ["/old/"]\n')
    assert redo(studio).job.result["url"] == "https://crumb.example/posts/rye/"
    assert titles(site) == [("rye", SECOND)]
    assert "old/index.html" in hugo(site.site)


def test_an_own_destination_that_has_not_opted_in_is_left(studio):
    site = InOwn(studio.sandbox.folder)
    (studio.sandbox.folder / "own.py").write_text(OWN.partition("def update_post")[0])
    studio.configure(publish=site.table, auto_publish=True)
    studio.article()
    assert redo(studio).job.result["title"] == FIRST
    assert ("no undo" in retract(studio)[0], titles(site)) == (True, [(SLUG, FIRST)])


def test_a_post_that_cannot_be_read_is_corrected_only_after_a_release(studio):
    site = InOwn(studio.sandbox.folder)
    (studio.sandbox.folder / "own.py").write_text(OWN.replace("read_post", "_read"))
    studio.configure(publish=site.table, auto_publish=True)
    studio.article()
    site.edit("55 minutes", "an hour, says Ana")
    assert (redo(studio).job.reason, "says Ana" in site.pages()[0][2]) == ("edited", True)
    assert (release(studio).status, titles(site)) == ("done", [(SLUG, SECOND)])
    assert (retract(studio), site.pages()) == ([], [])


def test_an_article_is_one_action_with_all_of_its_cost(studio, site):
    job, sandbox = studio.article().job, studio.sandbox
    (listed,) = json.loads(sandbox.cli("published", "--json").stdout)
    assert (listed["step"], round(listed["cost_usd"] * 10**9)) == ("publish", job.cost)
    assert "Retracted 1 action." in sandbox.cli("retract", job.id).stderr


def test_front_matter_is_written_and_can_be_corrected(studio):
    fields = {"author": "A: «B» #1", "tags": ["rye", "no"], "params": {"toc": True}}
    studio.configure(auto_publish=True, front_matter=fields | {"expiryDate": date(2099, 1, 31)})
    studio.article()
    written = front_matter(studio.published[SLUG].encode())
    assert written | fields | {"params": {"toc": "true"}, "expirydate": "2099-01-31"} == written
    studio.configure(front_matter={"author": "Ana"})
    studio.sandbox.close_workspace()
    assert redo(studio).job.status == "done"
    assert 'author: "Ana"' in studio.published[SLUG]


@pytest.mark.parametrize(
    "fields", [{"Title": "x"}, {"a: b": 1}, {"a": float("nan")}, {"a": "\x85"}, {"a": 1, "A": 2}]
)
def test_front_matter_that_would_break_a_page_is_refused(studio, fields):
    studio.configure(front_matter=fields)
    with pytest.raises(BadInput, match="front_matter"):
        Site(studio.sandbox.workspace.config, "blog")


def age(studio, table, days):
    change = f"UPDATE {table} SET published_at = published_at - ?"
    studio.sandbox.workspace.resources.write(lambda sql: sql.run(change, (days * DAY,)))


def search_shows(studio, clicks, position):
    file = studio.sandbox.folder / "Queries.csv"
    file.write_text(
        "Top queries,Clicks,Impressions,CTR,Position\n"
        f"rye bread baking,{clicks},9000,1%,{position}\n"
        f"baking rye bread pumpernickel,0,300,0%,{position}\n"
        "kettle descaling,0,90,0%,30\n"
    )
    studio.overview.import_export("blog", file)


def settled_piece(studio, clicks=90, position=12):
    studio.configure(auto_publish=True, refreshes_per_cycle=1)
    studio.article()
    age(studio, "pieces", 200)
    search_shows(studio, clicks, position)


def test_a_refresh_keeps_the_address_and_its_undo_restores_the_text(studio, site):
    settled_piece(studio)
    before = site.pages()
    assert studio.cycle() == [FIRST]
    job = studio.sandbox.job(3)
    assert (job.pipeline, job.status) == ("studio.improve", "done"), job.detail
    assert titles(site) == [(SLUG, "Rye bread baking")]
    assert "pumpernickel" in studio.asked_to("research")[-1].prompt
    assert (redo(studio, 3).job.status, titles(site)) == ("done", [(SLUG, SECOND)])
    assert (retract(studio, 3), site.pages()) == ([], before)
    assert (studio.cycle(), studio.overview.pieces("blog")[0].title) == ([], FIRST)


def test_a_retitle_keeps_the_body_and_its_review_shows_the_change(studio):
    settled_piece(studio, clicks=9, position=3)
    studio.configure(auto_publish=False)
    studio.sandbox.close_workspace()
    body, calls = studio.published[SLUG].split("---")[2], len(studio.asked_to("research"))
    studio.cycle()
    assert studio.sandbox.job(3).pipeline == "studio.retitle"
    assert f"-# {FIRST}\n    +# Rye bread baking" in studio.shown(3)["context"]
    assert (studio.cycle(), len(studio.asked_to("research"))) == ([], calls)
    assert studio.release(3).result["title"] == "Rye bread baking"
    assert studio.published[SLUG].split("---")[2] == body
    assert (retract(studio, 1), studio.published) == ([], {})


def test_a_refresh_passes_the_same_checks_and_overwrites_no_edit(studio):
    settled_piece(studio)
    file = studio.sandbox.folder / f"articles/blog/{SLUG}.md"
    file.write_text(edited := file.read_text() + "\nBy hand.\n")
    studio.change("write", lambda text: text.replace("55", "99"))
    studio.cycle()
    held = studio.sandbox.detail(3)
    assert [each.outcome for each in held.attempts if each.path == "write"] == [
        *("rejected", "passed")
    ]
    assert (held.job.reason, file.read_text()) == ("edited", edited)
    assert "+By hand." in held.difference
    assert (release(studio, 3).status, "By hand" in file.read_text()) == ("done", False)


@pytest.mark.parametrize(("clicks", "state"), [(30, "lost clicks"), (88, "published")])
def test_a_refresh_is_measured_and_the_report_names_one_that_lost(studio, clicks, state):
    settled_piece(studio)
    studio.cycle()
    older = "UPDATE search_snapshots SET last_day = '2020-01-01'"
    studio.sandbox.workspace.resources.write(lambda sql: sql.run(older))
    age(studio, "refreshes", 100)
    search_shows(studio, clicks, 12), search_shows(studio, 1, 12)
    (refresh,) = studio.overview.pieces("blog")[0].refreshes
    assert (refresh.state, refresh.clicks_before) == (state, 90 * 28 / 90)
    assert refresh.clicks_after == pytest.approx(clicks * 28 / 90)
    report = studio.sandbox.workspace.watch.report(time.time() - DAY, None)
    losses = [event.message for event in report.happened if event.kind == "lost_clicks"]
    assert [SLUG in each and "retract 3" in each for each in losses] == [True] * (clicks == 30)


def test_only_its_own_settled_pieces_are_refreshed_and_only_if_asked(studio):
    studio.configure(auto_publish=True, articles_per_cycle=0)
    studio.article()
    search_shows(studio, 90, 12)
    studio.configure(refreshes_per_cycle=1)
    assert studio.cycle() == []
    age(studio, "pieces", 200)
    studio.configure(refreshes_per_cycle=0)
    studio.sandbox.close_workspace()
    assert studio.cycle() == []
    job = studio.sandbox.finish("studio.improve", {"subject": "Kettles"}, site="blog").job
    assert "no live piece" in job.result["not_published"]


def test_every_post_is_right_though_the_corrections_are_killed(studio):
    phases = correct_and_retract(studio, InOwn(studio.sandbox.folder), articles=4, kills=1)
    assert [phase.wrong for phase in phases] == [0, 0]
