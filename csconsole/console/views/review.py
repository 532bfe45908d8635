"""A text that waits for review, rendered beside its sources."""

from collections.abc import Mapping

from textual.app import ComposeResult

from csconsole.console.headline import State
from csconsole.console.subject import Subject, seen
from csconsole.console.views.job import Summary
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import QUIET
from csconsole.console.widgets.page import Markdown, Page, Para
from csconsole.store.actions import Seen
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobDetail


class Review(View[JobDetail]):
    def __init__(self, workspace: Workspace, job_id: int, drafts: Mapping[Seen, str]) -> None:
        self.job_id = job_id
        self.summary = Summary()
        self.article = Page("Review", "article")
        self.sources = Page("Sources", "sources")
        self._drafts = drafts
        self._subject = Subject()
        super().__init__(workspace, self.article, self.sources)

    def compose(self) -> ComposeResult:
        yield self.summary
        yield from self.panes

    def load(self, state: State) -> JobDetail:
        return self.workspace.jobs.detail(self.job_id)

    def show(self, data: JobDetail) -> None:
        self._subject = Subject([data.job])
        self.summary.show(data.job, self.workspace.config.zone)
        if shown := data.review:
            draft = self._drafts.get(seen(data.job))
            self.article.note = "with your edits, not yet released" if draft else ""
            self.article.show([Markdown(draft or shown["text"])])
            none = Para("The pipeline gave no context with this text.", QUIET)
            self.sources.show([Markdown(shown["context"]) if shown.get("context") else none])

    def subject(self) -> Subject:
        return self._subject
