"""A studio site in a sandbox, written for by the demo's simulated author."""

import json
import random
import re
import time
from dataclasses import replace

from csconsole.demo import author
from csconsole.studio.site_reports import SiteReports
from tests.support.files import png
from tests.support.waiting import wait_for

HANDBOOK = (
    "Rye flour holds more water than wheat flour does. "
    "A rye loaf bakes for 55 minutes in a covered tin. "
    "It should rest for a whole day before it is sliced. "
    "Wet hands keep the sticky dough from clinging to your fingers."
)
NOTEBOOK = (
    "A sour dough keeps the crumb of the loaf from turning gummy. "
    "Kneading adds nothing, since there is little gluten to build. "
    "Small cracks on top show that the loaf is ready for the oven. "
    "Caraway and coriander are the usual spices for this bread."
)


class Studio:
    """`studio.configure(auto_publish=True)`, then `studio.article()` or `studio.cycle()`."""

    def __init__(self, sandbox, simulator):
        self.sandbox = sandbox
        self.asked = []
        self._changes = {}
        self.repeats_itself = False
        simulator.respond = self._respond
        (sandbox.folder / "handbook.md").write_text(f"# Handbook\n\n{HANDBOOK}")
        (sandbox.folder / "notebook.md").write_text(f"# Notebook\n\n{NOTEBOOK}")
        self.configure(
            url="https://crumb.example", sources=["handbook.md", "notebook.md"], min_words=40
        )

    def configure(self, **settings):
        self.sandbox.configure(sites={"blog": {"studio": settings}})

    def article(self, subject="Baking rye bread", **brief):
        return self.sandbox.finish("studio.article", {"subject": subject} | brief, site="blog")

    def cycle(self):
        """Returns the subjects that it started."""
        job = self.sandbox.finish("studio.cycle", site="blog").job
        assert job.status == "done", job.detail
        return [target["subject"] for target in job.result]

    def is_settled(self):
        """Whether every job has ended, is held, or waits for a time that is yet to come."""
        waiting = (job for job in self.sandbox.jobs() if job.status in ("queued", "running"))
        return all(
            job.reason in ("sleep", "not_before") and job.wake_at > time.time() for job in waiting
        )

    def settle(self):
        """A drain would sit through the sleeps."""
        self.sandbox.start()
        wait_for(self.is_settled, self.sandbox.jobs)

    def add_pictures(self, *names):
        (folder := self.sandbox.folder / "pictures").mkdir(exist_ok=True)
        for size, name in enumerate(names, 8):
            (folder / name).write_bytes(png(size))
        self.configure(images="pictures")
        return folder

    def change(self, task, how, times=1):
        """The next answers to this task, or "judge", pass through `how`. JSON comes as a dict."""
        self._changes.setdefault(task, []).extend([how] * times)

    def asked_to(self, task):
        return [asked for asked in self.asked if task_of(asked) == task]

    def release(self, job_id, edit=lambda text: None):
        job = self.sandbox.job(job_id)
        self.sandbox.workspace.reviews.release(job.seen, edit(self.shown(job_id)["text"]))
        self.sandbox.drain()
        return self.sandbox.job(job_id)

    def shown(self, job_id):
        return step(self.sandbox.detail(job_id), "review").shown

    @property
    def published(self):
        """The text of each file, by its slug."""
        files = (self.sandbox.folder / "articles" / "blog").glob("*.md")
        return {file.stem: file.read_text() for file in files}

    @property
    def overview(self):
        return SiteReports(self.sandbox.workspace)

    def _in_its_own_words(self, asked, text):
        """Every subject has the same two sources, so all but the first get words between theirs."""
        subject = author.task_in(asked)["subject"]
        if subject == author.task_in(self.asked_to("write")[0])["subject"]:
            return text
        chance, words = random.Random(subject), re.findall(r"\b[a-z]+", HANDBOOK + NOTEBOOK)
        small = r"(?<=[a-z,]) (?=(?:the|a|is|it|of|for|than|from|to|that|and|more|there) )"
        return re.sub(small, lambda _: f" {' '.join(chance.sample(words, 2))} ", text)

    def _respond(self, asked):
        self.asked.append(asked)
        answer = author.answer(asked)
        if task_of(asked) == "write" and not self.repeats_itself:
            answer = replace(answer, text=self._in_its_own_words(asked, answer.text))
        if not (answer.text and (waiting := self._changes.get(task_of(asked)))):
            return answer
        if asked.schema is None:
            return replace(answer, text=waiting.pop(0)(answer.text))
        return waiting.pop(0)(json.loads(answer.text))


def task_of(asked):
    properties = (asked.schema or {}).get("properties", {})
    other = "judge" if "criterion_1" in properties else "route" if "role" in properties else None
    return author.task_in(asked).get("task", other)


def step(detail, path):
    return next(each for each in detail.steps if each.path == path)
