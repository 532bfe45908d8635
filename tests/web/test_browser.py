"""The pages in Chromium, at a phone's size and with no JavaScript, from the links in real alerts.

With SCREENSHOTS=FOLDER it keeps a picture of each page, light and dark.
"""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.phone import http_table, link_in, serving
from tests.support.servers.webhook import webhook
from tests.support.waiting import needs

pytestmark = needs("chromium")

WIDTH = 360
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
CODE = """
    from typing import Literal

    class Post(BaseModel):
        title: str
        body: str
        category: Literal["Bread", "Cakes"]
        tags: list[Literal["crumb", "rye", "storage"]]

    SOURCES = "**The baker's notebook**\\n\\n- “Rye sets for a day before it is cut.”"

    @pipeline
    def post(job):
        body = job.ask("write", role="writer", prompt="Write.")
        filing = {"category": "Bread", "tags": ["rye", "crumb"]}
        draft = Post(title="Why rye has to rest", body=body, **filing)
        return job.review("read", draft, context=SOURCES, markdown=True)

    @pipeline
    def plain(job, text: str):
        return job.review("read", text, markdown=True)

    @pipeline
    def digest(job):
        job.ask("write", role="writer", prompt="Write.", checks=[checks.words(min=50)])
"""
BODY = """A rye loaf is not done when it leaves the oven. Wrap it in linen, and leave it for **{}**.

## How to tell

Press the crumb. If it springs back, it is ready."""
ODD = """<script>document.title = "ran"</script><img src="/elsewhere" onerror="alert(1)">

![A loaf](/elsewhere.jpg) [Click](javascript:alert(1)) {}

| one | two |
|--:|---|
| {} | b |"""


class Tab:
    def __init__(self, page):
        self.page, self.requests, self.complaints = page, [], []
        page.on("request", lambda request: self.requests.append(request))
        page.on("console", lambda message: self.complaints.append(message.text))

    def tap(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).tap()

    def sees(self, text, picture):
        page = self.page
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") == WIDTH
        assert page.get_by_role("heading", level=1).count()
        unnamed = "[...document.querySelectorAll('textarea, select')].some(e => !e.labels.length)"
        assert not page.evaluate(unnamed)
        backgrounds = set()
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{picture}-{scheme}.png"), full_page=True)
        assert len(backgrounds) == 2


@pytest.fixture
def hook():
    with webhook() as made:
        yield made


@pytest.fixture
def tab(sandbox):
    sandbox.write(CODE, http=http_table())
    with serving(sandbox), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        size = {"width": WIDTH, "height": 640}
        context = browser.new_context(viewport=size, has_touch=True, java_script_enabled=False)
        context.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        made = Tab(context.new_page())
        yield made
        assert all(
            each.url.startswith(f"{sandbox.config['http']['public_url']}/p/")
            for each in made.requests
        )
        assert not any(each.headers.get("referer") for each in made.requests)
        assert not [each for each in made.complaints if "Content Security Policy" in each]
        browser.close()


def test_the_operator_resumes_and_retries_from_an_alert(sandbox, simulator, hook, tab):
    sandbox.configure(alerts={"urls": [hook.url]}, retry={"max_attempts": 1})
    simulator.script(*["I am sorry, but I cannot help with that."] * 3)
    for number in range(3):
        sandbox.finish("digest", site="blog", key=str(number))
    sandbox.finish("plain", {"text": "A draft."}, site="shop")
    link = link_in(hook.wait())
    tab.page.goto(link)
    tab.sees("I am sorry, but I cannot help with that.", "needs")
    tab.page.get_by_role("link", name="Show more").last.tap()
    tab.sees("3 failed", "need")
    tab.tap("Retry 3 jobs")
    tab.sees("Retried 3 jobs.", "retried")
    simulator.script(*["word " * 60] * 3)
    tab.tap("Resume blog")
    tab.tap("Read it", "link")
    tab.sees("Job 4 of shop", "operators-draft")
    tab.tap("Approve")
    tab.tap("All that needs you", "link")
    sandbox.drain()
    tab.sees("Nothing needs you", "nothing")
    assert [job.status for job in sandbox.jobs()] == ["done"] * 4


def test_a_client_asks_for_another_draft_and_edits_it(sandbox, simulator, hook, tab):
    sandbox.configure(sites={"bakery": {"reviewers": [hook.url]}})
    simulator.script(BODY.format("an hour"), BODY.format("a whole day"))
    job_id = sandbox.finish("post", site="bakery").job.id
    tab.page.goto(link_in(hook.wait()))
    tab.sees("Why rye has to rest", "draft")
    tab.page.get_by_text("Ask for another").tap()
    tab.page.get_by_label("What should be different?").fill("An hour is too short.")
    tab.tap("Send the note")
    tab.sees("A new draft will follow.", "no-drafts")
    tab.page.goto(link_in(hook.wait(2)))
    tab.page.get_by_text("What changed since the last draft").tap()
    tab.sees("a whole day", "changes")
    tab.tap("Edit", "link")
    tab.page.get_by_label("crumb", exact=True).uncheck()
    tab.page.get_by_label("storage").check()
    tab.page.get_by_label("Title").fill("Zašto raž miruje")
    tab.tap("Preview")
    tab.sees("Zašto raž miruje", "edit")
    tab.tap("Approve with my changes")
    expect(tab.page.get_by_role("status")).to_have_text("Approved with your changes.")
    sandbox.drain()
    result = sandbox.job(job_id).result
    edited = {"title": "Zašto raž miruje", "tags": ["rye", "storage"]}
    assert result == {"body": BODY.format("a whole day"), "category": "Bread", **edited}


def test_odd_text_stays_text_and_refusals_are_clear_in_serbian(sandbox, hook, tab):
    site = {"reviewers": [hook.url], "settings": {"language": "sr"}}
    sandbox.configure(sites={"basta": site})
    job = sandbox.finish("plain", {"text": ODD.format("x" * 200, "y" * 90)}, site="basta").job
    tab.page.goto(link := link_in(hook.wait()))
    tab.page.get_by_text("Odbij", exact=True).tap()
    tab.sees('<script>document.title = "ran"</script>', "odd")
    assert not tab.page.locator("script, img").count()
    sandbox.workspace.actions.cancel([job.seen])
    tab.tap("Odobri")
    tab.sees("Na ovo je već odgovoreno", "stale")
    sandbox.workspace.watch.revoke_links()
    tab.page.goto(link)
    tab.sees("Ovaj link ne radi", "bad-link")
