"""A studio site in a sandbox, written for by the demo's simulated author."""

import json
from dataclasses import replace

from csconsole.demo import author
from csconsole.studio.site_reports import SiteReports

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
        simulator.respond = self._respond
        (sandbox.folder / "handbook.md").write_text(f"# Handbook\n\n{HANDBOOK}")
        (sandbox.folder / "notebook.md").write_text(f"# Notebook\n\n{NOTEBOOK}")
        self.configure(
            url="https://crumb.example", sources=["handbook.md", "notebook.md"], min_words=40
        )

    def configure(self, **settings):
        self.sandbox.configure(sites={"blog": {"studio": settings}})

    def article(self, subject="Baking rye bread"):
        return self.sandbox.finish("studio.article", {"subject": subject}, site="blog")

    def cycle(self):
        """Returns the subjects that it started."""
        job = self.sandbox.finish("studio.cycle", site="blog").job
        assert job.status == "done", job.detail
        return [target["subject"] for target in job.result]

    def change(self, task, how, times=1):
        """The next answers to this task, or "judge", pass through `how`. JSON comes as a dict."""
        self._changes.setdefault(task, []).extend([how] * times)

    def asked_to(self, task):
        return [asked for asked in self.asked if task_of(asked) == task]

    def release(self, job_id, edit=lambda text: None):
        job = self.sandbox.job(job_id)
        self.sandbox.workspace.actions.release([job.seen], edit(self.shown(job_id)["text"]))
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

    def _respond(self, asked):
        self.asked.append(asked)
        answer = author.answer(asked)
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
