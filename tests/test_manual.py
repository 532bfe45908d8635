"""The manual's examples run, its links lead somewhere, and its lists match the code."""

import re
import sys
from types import SimpleNamespace

import pytest

from csconsole.console.actions.keys import ACTIONS, TABS
from csconsole.watch.needs import PAUSED_FOR
from tests.support.checkout import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.mark.parametrize(
    ("page", "at", "pipeline", "input"),
    [
        ("README.md", 0, "digest", {"source": "config.toml"}),
        ("docs/how-to/write-a-pipeline.md", 0, "digest", {"path": "config.toml"}),
        (
            "docs/how-to/write-a-pipeline.md",
            1,
            "translate",
            {"text": "Bread", "languages": ["French", "Irish"]},
        ),
        ("docs/how-to/write-a-pipeline.md", 2, "answer", {"question": "Is A1 in stock?"}),
    ],
)
def test_an_example_pipeline_runs(sandbox, page, at, pipeline, input):
    sandbox.write(examples(page)[at])
    job = sandbox.finish(pipeline, input).job
    assert (job.status, job.detail) == ("done", None)
    assert job.tokens


def test_the_example_post_is_corrected_and_retracted(sandbox, simulator):
    sandbox.write(examples("docs/how-to/correct-what-went-out.md")[0])
    simulator.script("Wrong.", "Right.")
    page = sandbox.folder / sandbox.finish("post", {"topic": "rye"}).job.result
    sandbox.cli("retry", 1, "--from", "write")
    sandbox.drain()
    assert page.read_text() == "Right."
    assert (sandbox.cli("retract", 1).returncode, page.exists()) == (0, False)


def test_the_review_page_holds_a_draft_with_fields(sandbox):
    sandbox.write(examples("docs/how-to/review-drafts.md")[0])
    held = sandbox.finish("answer", {"customer": "Ana", "question": "Where is my mug?"})
    sandbox.workspace.reviews.release(held.job.seen, '{"subject": "Mug", "body": "Sent."}')
    assert sandbox.wait_until(1, "done").result == {"subject": "Mug", "body": "Sent."}


def test_the_outreach_job_follows_up_and_takes_a_reply(sandbox, monkeypatch):
    pipeline, *_, rehearsal = examples("docs/how-to/wait-for-a-reply.md")
    mails = []
    mailer = SimpleNamespace(send_mail=lambda *mail: mails.append(mail) or 4709 + len(mails))
    monkeypatch.setitem(sys.modules, "mailer", mailer)
    sandbox.write(pipeline)
    job = sandbox.finish("outreach", {"address": "ann@example.org", "about": "tea"}).job
    assert job.wake_at - job.created_at == pytest.approx(3 * 86_400, abs=600)
    assert sandbox.cli("wake", job.id).returncode == 0
    sandbox.drain()
    sandbox.cli("send", "reply:4711", "--data", '{"text": "Yes, please."}', "--key", "mail-882")
    result = sandbox.wait_until(job.id, "done").result
    assert (result, len(mails)) == ({"answered": "second", "text": "Yes, please."}, 2)
    outreach = sandbox.workspace.resources.pipelines.get("outreach").fn
    exec(rehearsal, {"outreach": outreach})


def test_another_program_enqueues_as_shown(sandbox, monkeypatch):
    pipeline, *_ = examples("docs/how-to/write-a-pipeline.md")
    (program,) = examples("docs/how-to/queue-jobs.md")
    sandbox.write(pipeline)
    monkeypatch.chdir(sandbox.folder)
    exec(program, {})
    assert [(job.key, job.site, job.priority) for job in sandbox.jobs()] == [
        ("notes-v1", "blog", 5)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, f"{file}#{anchor}"


def test_the_index_leads_to_every_page():
    assert "(docs/README.md)" in PAGES[0].read_text()
    index = "".join((ROOT / "docs" / name).read_text() for name in ("README.md", "more.md"))
    names = [page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]]
    assert [name for name in names if f"({name})" not in index] == []


def test_the_pages_that_the_source_names_exist():
    files = [
        ROOT / "config.toml",
        *ROOT.glob("csconsole/**/*.py"),
        *ROOT.glob("csconsole/**/*.toml"),
    ]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_keys_are_those_of_the_registry():
    manual = (ROOT / "docs/reference/console.md").read_text()
    rows = [line.split("|")[1:4] for line in manual.splitlines() if line.startswith("| `")]
    actions = [action for action in ACTIONS if not action.keys.isdigit()]
    listed = {key for keys, _, _ in rows for key in re.findall("`(.+?)`", keys)}
    assert listed == {action.hint.key_name for action in actions} | {"1", str(len(TABS))}
    for action in actions:
        command = f"`{action.command}`" if action.command else ""
        assert any(
            f"`{action.hint.key_name}`" in keys and action.label in label and command in commands
            for keys, label, commands in rows
        ), action.label
    assert all(f"| {screen.LABEL} |" in manual for screen in TABS)


def test_every_reason_says_what_to_do():
    statuses = (
        (ROOT / "docs/reference/commands.md").read_text().partition("| Status | Reasons |")[2]
    )
    reasons = re.findall(r"`(\w+)`(?=[^|]*\|$)", statuses.partition("\n\n")[0], re.M)
    explained = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/how-to/when-it-pauses.md").read_text(), re.M
    )
    assert set(explained) == {*reasons, *PAUSED_FOR}
