"""The manual's recipes work, with the commands as they are printed."""

import csv
import json
import mailbox
import re
import shlex
import tomllib
from email.message import EmailMessage

from csconsole.cli.app import execute
from csconsole.demo.simulator.answers import default_answer
from tests.support.checkout import ROOT
from tests.support.files import pdf
from tests.support.servers.website import website


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/how-to" / page).read_text(), re.S)


def run(block):
    """The exit code of each command."""
    lines = block.replace("\\\n", "").splitlines()
    return [execute(shlex.split(line)[1:]) for line in lines]


def test_the_shops_spreadsheet(sandbox, simulator, monkeypatch):
    page = "process-a-spreadsheet.md"
    estimate, queue, look, correct, export = blocks(page, "sh")
    (products,) = blocks(page, "csv")
    sandbox.write(blocks(page, "python")[0], **tomllib.loads(blocks(page, "toml")[0]))
    monkeypatch.chdir(sandbox.folder)
    file = sandbox.folder / "products.csv"
    file.write_text(products.replace("ready to use", "???"))

    def translate(asked):
        if not asked.prompt.startswith("Translate"):
            return default_answer(asked)
        title, text = asked.prompt.splitlines()[1:3]
        text = text.replace("</p>", "") if "???" in text else text.replace(" is ", " ist ")
        return json.dumps({"title": f"Ein {title}", "text": text})

    simulator.respond = translate
    sandbox.start()
    assert [run(estimate), run(queue), run(look)] == [[0], [0, 1], [0]]
    assert 'lacks "</p>"' in sandbox.jobs(label="spring", status="failed")[0].detail
    file.write_text(products)
    assert [run(correct), run(export)] == [[0, 0], [0]]
    translated = re.sub(r"(?m)^(\w+,)(?=[A-Z]\w+ )", r"\1Ein ", products).replace(" is ", " ist ")
    assert (sandbox.folder / "products-de.csv").read_text() == translated != products


def test_the_newsletter(sandbox, monkeypatch):
    def feed(*names):
        items = (
            f"<item><title>{n}</title><link>https://a.example/{n}</link></item>" for n in names
        )
        return web.serve("/feed", f"<rss><channel>{''.join(items)}</channel></rss>")

    def next_issue():
        assert run(blocks(page, "sh")[0]) == [0, 0]
        sandbox.drain()
        return sandbox.detail(sandbox.jobs()[-1].id)

    page = "make-a-newsletter.md"
    config = tomllib.loads(blocks(page, "toml")[0])
    monkeypatch.chdir(sandbox.folder)
    with website() as web:
        config["schedules"]["friday"]["input"]["feeds"] = [feed("rye"), f"{web.url}/gone"]
        sandbox.write(blocks(page, "python")[0], **config)
        first = next_issue()
        feed("oats", "rye")
        second = next_issue()
        assert first.review["context"] == "- rye: https://a.example/rye"
        assert second.review["context"] == "- oats: https://a.example/oats"
        assert run(f"csconsole cancel {first.job.id}\ncsconsole release {second.job.id}") == [0, 0]
        assert sandbox.wait_until(second.job.id, "done").result == 1
        assert (sandbox.folder / "issue-1.md").read_text() == second.review["text"]
        assert next_issue().review["context"] == first.review["context"]
        nothing_new = next_issue().job
        assert (nothing_new.status, nothing_new.cost) == ("done", 0)


def test_the_inbox(sandbox, simulator, monkeypatch):
    def deliver(attachment=None):
        mail = EmailMessage()
        mail.set_content("Here you are.")
        if attachment:
            mail.add_attachment(
                attachment, "application", "octet-stream", filename="../config.toml"
            )
        return box.add(mail)

    def look():
        assert run(fetch) == [0]
        sandbox.drain()
        return {job.key: job for job in sandbox.jobs(pipeline="invoice")}

    page = "read-an-inbox.md"
    fetch, export = blocks(page, "sh")[0].splitlines()
    sandbox.write(blocks(page, "python")[0], **tomllib.loads(blocks(page, "toml")[0]))
    monkeypatch.chdir(sandbox.folder)
    (sandbox.folder / "Mail").mkdir()
    box = mailbox.Maildir(sandbox.folder / "Mail/invoices")
    simulator.script('{"supplier": "The mill", "total": 42.5}')
    invoice = pdf("The mill. Total: 42.50")
    bill, chat, damaged = deliver(invoice), deliver(), deliver(b"%PDF-1.7 and no more")
    photo = deliver(b"\0\0\0\x18ftypheic" + bytes(20))
    jobs = look()
    assert "HEIC" in jobs[photo].detail
    assert [file.size for file in sandbox.detail(jobs[bill].id).files] == [len(invoice)]
    assert [(jobs[key].status, jobs[key].cost) for key in (chat, damaged)] == [
        ("done", 0),
        ("failed", 0),
    ]
    read = box[bill]
    read.set_subdir("cur")
    read.add_flag("S")
    box[bill] = read
    later = deliver()
    assert look().keys() == {bill, chat, damaged, photo, later}
    assert run(export) == [0]
    text = (sandbox.folder / "invoices.csv").read_text("utf-8-sig")
    rows = {row["key"]: row for row in csv.DictReader(text.splitlines())}
    assert (rows[bill]["supplier"], rows[bill]["total"]) == ("The mill", "42.5")
