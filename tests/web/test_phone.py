"""Links, and the pages behind them, over real sockets. `test_browser.py` has them in Chromium."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from apprise import Apprise

from csconsole.cli.app import execute
from csconsole.config import load_config
from csconsole.errors import BadInput
from csconsole.store.database import Store
from csconsole.store.watch import outbox
from csconsole.text.phrases import Phrases
from csconsole.values.records import Seen
from csconsole.watch import channels, links, reviewers
from csconsole.watch.links import Scope
from csconsole.web import draft_html
from tests.support.phone import OUR_WORDS, TOKEN, Phone, http_table, link_in, serving
from tests.support.servers.webhook import after_a_look, webhook

CODE = """
    from typing import Literal
    from pydantic import Field

    class Post(BaseModel):
        title: str = Field(max_length=30)
        body: str
        tags: list[str]
        image: Literal["oat.png", "rye.png"] | None
        price: float
        pinned: bool

    @pipeline
    def plain(job, text: str = "A draft.", context: str | None = None):
        return job.review("read", text, context=context, markdown=True)

    @pipeline
    def written(job):
        return job.review("read", job.ask("write", role="writer", prompt="Write."))

    @pipeline
    def post(job):
        rest = {"tags": ["a, b"], "image": "rye.png", "price": 2, "pinned": False}
        draft = Post(title="Rye", body="\\nBake **it**.\\n", **rest)
        return job.review("read", draft, markdown=True)

    @pipeline
    def broken(job, said: str = "No such table."):
        raise PermanentError(said)
"""
REVIEWER = Scope("blog", is_reviewer=True)


@pytest.fixture(autouse=True)
def code(sandbox):
    sandbox.write(CODE, http=http_table(), sites={"blog": {}, "shop": {}})


@pytest.fixture
def phone(sandbox):
    with serving(sandbox), Phone() as made:
        made.visit = lambda scope, query="": made.open(sandbox.workspace.watch.link(scope) + query)
        yield made


def held(sandbox, pipeline="plain", site="blog", **input):
    return sandbox.finish(pipeline, input, site=site).job.id


def result(sandbox, job_id):
    sandbox.drain()
    return sandbox.job(job_id).result


def run(sandbox, *arguments):
    return execute(["-c", str(sandbox.config_path), *arguments])


def test_an_alert_carries_a_link_that_is_stored_nowhere_and_one_tap_retries(sandbox, phone):
    with webhook() as hook:
        sandbox.configure(alerts={"urls": [hook.url]})
        job_id = held(sandbox, "broken")
        link = link_in(hook.wait())
    page = phone.open(link)
    assert "No such table." in page.text
    assert "Retried 1 job." in page.tap(f"Retry job {job_id}").text
    sandbox.drain()
    again = page.tap(f"Retry job {job_id}")  # It has failed again, as it had when it was shown.
    assert (again.status, "Nothing was changed" in again.text) == (409, True)
    (event,) = sandbox.events("retry")
    assert (event.message, event.data["link"]) == ("Retried. By an operator's link.", "operator")
    token = link.rpartition("/")[2]
    assert token.isalnum()
    for table in ("alerts", "events", "notes"):
        rows = sandbox.store.peek(lambda sql, name=table: sql.rows(f"SELECT * FROM {name}"))
        assert token not in repr([tuple(row) for row in rows])


def test_with_no_public_url_an_alert_has_no_link_and_names_the_release(sandbox):
    del sandbox.config["http"]
    with webhook() as hook:
        sandbox.configure(alerts={"urls": [hook.url]})
        held(sandbox)
        assert "://" not in hook.wait()
    assert "\ncsconsole show 1\ncsconsole release 1  # if you approve it" in hook.alerts[0]
    assert run(sandbox, "link") == 2


def test_a_service_that_cuts_messages_short_still_gets_the_whole_link(sandbox):
    sms = Apprise.instantiate(f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551231111")
    link = sandbox.workspace.watch.link(REVIEWER)
    title, body = channels.with_link(sms, "A long title. " * 9, "A long body. " * 40, link)
    assert link in f"{title}\r\n{body}"[: sms.body_maxlen]


def test_reviewers_get_their_own_drafts_gathered_then_a_reminder_and_nothing_else(sandbox, phone):
    with webhook() as client, webhook() as other:
        blog = {"reviewers": [client.url], "settings": {"language": "sr"}}
        sandbox.configure(sites={"blog": blog, "shop": {"reviewers": [other.url]}})
        for number in range(12):
            sandbox.enqueue("plain", {"text": f"Tekst {number}."}, site="blog")
        held(sandbox, "broken", "shop")
        first = client.wait()
        assert first.startswith("blog: novi nacrti su spremni\nNacrta koji vas čekaju: 12.")
        assert "Nacrt 1 od 12" in phone.open(link_in(first)).text
        after_a_look(sandbox.start(), "alerts")
        assert len(client.alerts) == 1
        held(sandbox)
        assert "novi nacrt je spreman" in client.wait(2)
        sandbox.store.write(reviewers.post, time.time() + 86_500, sandbox.workspace.config)
        assert "podsetnik" in client.wait(3)
        assert other.alerts == []
    assert not OUR_WORDS.search(" ".join(re.sub(r"http\S+", "", each) for each in client.alerts))


def test_a_draft_that_waits_for_a_client_hides_no_held_job_from_the_operator(sandbox):
    with webhook() as hook, webhook() as client:
        sandbox.configure(alerts={"urls": [hook.url]}, sites={"blog": {"reviewers": [client.url]}})
        job_id = sandbox.enqueue("plain", site="shop")
        sandbox.workspace.actions.quarantine([Seen(job_id)])
        held(sandbox)
        hook.wait()
        sandbox.store.write(outbox.note_stopped, time.time() - 60, job_id, "quarantined")
        assert "in quarantine (operator)" in hook.wait(2)


def test_a_reviewers_message_is_not_lost_with_its_service_away(sandbox):
    with webhook() as client:
        client.status = 500
        sandbox.configure(sites={"blog": {"reviewers": [client.url]}})
        held(sandbox)
        sandbox.start().shared.alerts.flush()
        assert "sites.blog.reviewers number 1" in sandbox.status().conditions[0].message
        assert len(sandbox.store.peek(outbox.unsent)) == 1
        client.status = 200
        assert "a new draft is ready" in client.wait()


def test_a_reviewer_approves_edits_and_declines_and_gets_the_next(sandbox, phone):
    one, two, three = (held(sandbox, text=f"Draft number {n}.") for n in (1, 2, 3))
    held(sandbox, site="shop", text="Another client's.")
    pages = [phone.visit(REVIEWER)]
    pages.append(pages[-1].tap("Approve"))
    assert re.search("Approved.*Draft number 2", pages[-1].text)
    pages.append(pages[-1].follow("Edit"))
    pages.append(pages[-1].tap("Approve with my changes", text=" \r\n"))
    assert (pages[-1].status, "The text is empty." in pages[-1].text) == (422, True)
    pages.append(pages[-1].tap("Preview", text="Mine,\r\nin two lines."))
    assert sandbox.job(two).reason == "review"
    pages.append(pages[-1].tap("Approve with my changes"))
    pages.append(pages[-1].tap("Yes, decline it"))
    assert "No drafts are waiting" in pages[-1].text
    assert (result(sandbox, one), result(sandbox, two)) == (
        "Draft number 1.",
        "Mine,\nin two lines.",
    )
    assert sandbox.job(three).status == "cancelled"
    assert not OUR_WORDS.search(" ".join(page.text for page in pages))
    assert sandbox.events("cancel")[0].message.endswith("By a reviewer's link for blog.")


def test_another_draft_shows_what_changed_and_can_be_asked_for_three_times(
    sandbox, simulator, phone
):
    simulator.script(*(f"The loaf takes {n} hours." for n in range(5)))
    job_id = held(sandbox, "written")
    first = phone.visit(REVIEWER)
    assert first.tap("Send the note", note=" ").status == 422
    for number in range(3):
        assert "note was sent" in phone.visit(REVIEWER).tap("Send the note", note="Slower.").text
        sandbox.drain()
        tree = phone.visit(REVIEWER).tree
        marked = [tree.find(f".//{tag}").text_content() for tag in ("del", "ins")]
        assert marked == [f"removed: {number} ", f"added: {number + 1} "]
    last = phone.visit(REVIEWER)
    assert "Send the note" not in last.buttons
    address, fields = last.form("Approve")
    assert phone.post(address, data=fields | {"do": "another", "note": "More."}).status_code == 403
    assert first.tap("Approve").status == 409
    assert "Send the note" in phone.visit(Scope(), f"?draft={job_id}").buttons
    last.tap("Approve")
    assert result(sandbox, job_id) == "The loaf takes 3 hours."


def test_a_draft_with_fields_is_a_form_that_keeps_what_was_not_touched(sandbox, phone):
    job_id = held(sandbox, "post")
    page = phone.visit(REVIEWER)
    assert page.tree.find(".//article/h1").text == "Rye"
    assert page.tree.find(".//strong").text == "it"
    form = page.follow("Edit")
    assert form.tree.find(".//select").value_options == ["oat.png", "rye.png", ""]
    for wrong in ({"title": "Far too long. " * 3}, {"price": "two"}, {"image": "nut.png"}):
        refused = form.tap("Approve with my changes", **wrong)
        assert refused.status == 422
        assert "Your changes were not saved." in refused.text
        assert wrong.get("title", "").strip() in refused.text
    form.tap("Approve with my changes", tags="a, b\r\n\r\nc", image="", pinned="true")
    edited = {"tags": ["a, b", "c"], "image": None, "pinned": True}
    assert (
        result(sandbox, job_id) == {"title": "Rye", "body": "\nBake **it**.\n", "price": 2} | edited
    )


def test_of_many_taps_at_once_one_counts_and_a_late_edit_is_handed_back(sandbox, phone):
    held(sandbox)
    page = phone.visit(REVIEWER)
    form = page.follow("Edit")
    with ThreadPoolExecutor(8) as pool:
        taps = pool.map(page.tap, ["Approve", "Yes, decline it"] * 4)
        assert sorted(tap.status for tap in taps) == [200, *[409] * 7]
    assert len(sandbox.events("release", "cancel")) == 1
    late = form.tap("Approve with my changes", text="An hour of work.")
    assert (late.status, "An hour of work." in late.text) == (409, True)


def test_a_bad_link_is_refused_and_tells_nothing(sandbox, phone, capsys):
    held(sandbox, text="For the blog alone.")
    page, watch = phone.visit(REVIEWER), sandbox.workspace.watch
    good, expired = watch.link(REVIEWER), watch.link(REVIEWER, days=-1)
    refusals = [phone.open(link) for link in (expired, good[:-4], good[:-50], f"{good}/é")]
    assert run(sandbox, "link", "--revoke") == 0
    refusals += [phone.open(good), page.tap("Approve")]
    ((status, text),) = {(each.status, each.response.text) for each in refusals}
    assert (status, "does not work" in text, "blog" in text) == (403, True, False)
    assert run(sandbox, "link", "--site", "blog", "--reviewer", "--days", "30") == 0
    fresh = link_in(capsys.readouterr().out)
    assert "For the blog alone." in phone.open(fresh).text
    sandbox.configure(http={"token": TOKEN[::-1]})
    assert sandbox.workspace.config.http.token != TOKEN
    assert phone.open(fresh).status == 403


def test_a_restored_backup_brings_no_revoked_link_back(sandbox):
    config, watch = sandbox.workspace.config, sandbox.workspace.watch
    token = watch.link(REVIEWER).rpartition("/")[2]
    backup = sandbox.folder / "backup.sqlite3"
    assert run(sandbox, "backup", str(backup)) == 0
    assert sandbox.store.peek(links.scope_of, config, token) == REVIEWER
    watch.revoke_links()
    with closing(Store(backup)) as restored:
        assert restored.peek(links.scope_of, config, token) is None


def test_a_link_ends_after_seven_days(sandbox, monkeypatch):
    token, began = sandbox.workspace.watch.link(REVIEWER).rpartition("/")[2], time.time()
    for days, scope in ((6.99, REVIEWER), (7.01, None)):
        monkeypatch.setattr(links, "time", SimpleNamespace(time=lambda d=days: began + d * 86_400))
        assert sandbox.store.peek(links.scope_of, sandbox.workspace.config, token) == scope


def test_a_link_does_nothing_outside_its_scope(sandbox, phone):
    theirs = held(sandbox, site="shop", text="The shop's.")
    failed = [held(sandbox, "broken", site) for site in ("blog", "shop")]
    sandbox.workspace.actions.pause("shop")
    home, draft = phone.visit(Scope()), phone.visit(Scope(), f"?draft={theirs}")
    forms = [draft.form("Approve"), *map(home.form, ["Retry 2 jobs", "Resume shop"])]
    forms.append(home.form("Pause everything"))
    for scope in (REVIEWER, Scope("blog")):
        other, missing = (phone.visit(scope, f"?draft={n}") for n in (theirs, 999))
        assert (other.status, other.text) == (404, missing.text)
        assert "shop" not in phone.visit(scope).text
        for _, fields in forms:
            link = sandbox.workspace.watch.link(scope)
            assert phone.post(link, data=fields).status_code in (403, 409)
    for _, fields in forms:  # A GET decides nothing, whatever it says.
        phone.get(sandbox.workspace.watch.link(Scope()), params=fields)
    assert [event.kind for event in sandbox.events() if event.by_operator] == ["paused"]
    phone.visit(Scope("blog")).tap(f"Cancel job {failed[0]}")
    assert [sandbox.job(job_id).status for job_id in failed] == ["cancelled", "failed"]


def test_pause_resume_and_release_each_count_once(sandbox, phone):
    running = phone.visit(Scope())
    paused = running.tap("Pause blog")
    assert running.tap("Pause blog").status == 409
    job_id = sandbox.enqueue("plain", site="blog")
    sandbox.workspace.actions.quarantine([Seen(job_id)])
    assert "Resumed." in paused.tap("Resume blog").text
    assert running.tap("Pause blog").status == 409
    sandbox.workspace.actions.pause("blog")
    assert paused.tap("Resume blog").status == 409
    page = phone.visit(Scope())
    assert [page.tap(f"Release job {job_id}").status for _ in range(2)] == [200, 409]


def test_a_tap_leaves_alone_the_jobs_that_stopped_after_its_page_was_drawn(sandbox, phone):
    shown = held(sandbox, "broken")
    page = phone.visit(Scope())
    later = held(sandbox, "broken")
    page.tap(f"Cancel job {shown}")
    assert [sandbox.job(each).status for each in (shown, later)] == ["cancelled", "failed"]


def test_a_page_stays_small_and_holds_no_secret(sandbox, phone):
    sandbox.configure(kill_switch={"rejections": False})
    for number in range(40):
        said = f"{'x' * (number + 1)} {TOKEN} " + "<&>" * 1000
        sandbox.enqueue("broken", {"said": said}, site=f"site-{number}")
    held(sandbox, text=f"The key is {TOKEN}.", context="<&>" * 100_000)
    home, draft = phone.visit(Scope()), phone.visit(REVIEWER)
    for page in (home, home.follow(home.tree.find(".//li/a").text), draft):
        assert len(page.response.content) < 50_000
        assert TOKEN not in page.response.text
    assert len(draft.follow("Show all").text) > 300_000
    assert draft.buttons == ["Yes, decline it"]
    address, fields = draft.form("Yes, decline it")
    assert phone.post(address, data=fields | {"do": "approve"}).status_code == 403


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[here](https://a.example/č 'Buy')", "(https://a.example/č Buy)"),
        ("![A loaf](https://a.example/b.jpg)", "(https://a.example/b.jpg)"),
        ("<script>go()</script>", "&lt;script&gt;"),
        ("[x](javascript:go())", "[x](javascript:go())"),
        ("a\u200bb &#8203;", "a&lt;U+200B&gt;b &amp;#8203;"),
        ("1. one\n2. two\n\n| a |\n|--:|\n| b |", "<td>b</td>"),
        ("| a |\n|---|\n| b | unseen |", None),
        ("Text.\n\n[unused]: https://a.example", None),
    ],
)
def test_markdown_is_rendered_only_if_nothing_is_hidden_or_loaded(text, shown):
    html = draft_html.rendered(text)
    assert html is None if shown is None else shown in html
    assert not re.search("<(img|script)|href=.javascript|style=", html or "")


def test_serbian_comes_in_the_sites_script():
    approve = [Phrases.of(code)("another") for code in ("sr", "sr-Cyrl", "de")]
    assert approve == ["Zatraži novi nacrt", "Затражи нови нацрт", "Ask for another"]


def test_check_refuses_plain_http_to_another_machine_and_reviewers_with_no_link(sandbox, capsys):
    for url in ("http://desk.example", "http://127.0.0.1.example", "https://desk.example/?a"):
        sandbox.configure(http={"public_url": url})
        with pytest.raises(BadInput, match=r"http\.public_url"):
            load_config(sandbox.config_path)
    assert run(sandbox, "check") == 2
    del sandbox.config["http"]
    sandbox.configure(sites={"blog": {"reviewers": ["https://chat.example/s3cret-path"]}})
    assert run(sandbox, "check") == 2
    said = " ".join("".join(capsys.readouterr()).split())
    assert "sites.blog.reviewers number 1" in said
    assert "Reviewers get nothing" in said
    assert "s3cret" not in said


def test_none_of_it_is_loaded_until_a_link_is_used():
    code = "import sys, csconsole.cli.engine_process, csconsole.web.web_server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"itsdangerous", "csconsole.web.phone", "csconsole.workspace.decisions"} & {*loaded}
