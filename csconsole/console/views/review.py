"""A text that waits for review, beside its sources."""

from collections.abc import Mapping
from typing import Any

from textual.app import ComposeResult

from csconsole.console.headline import State
from csconsole.console.subject import Subject, seen
from csconsole.console.views.job import Summary
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import ATTENTION, QUIET
from csconsole.console.widgets.page import BLANK, Block, Exact, Markdown, Page, Para
from csconsole.store.jobs.actions import Seen
from csconsole.text import holds_secret
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobDetail


def review_blocks(shown: Mapping[str, Any], draft: str | None, exact: bool = False) -> list[Block]:
    """The text that a release would let out: the operator's `draft`, if there is one."""
    text = draft or shown["text"]
    block = Markdown(text) if shown.get("markdown") and not exact else Exact(text)
    if holds_secret(text):
        return [Para("It holds a secret, which is hidden only here.", ATTENTION), BLANK, block]
    return [block]


class Review(View[JobDetail]):
    def __init__(self, workspace: Workspace, job_id: int, drafts: Mapping[Seen, str]) -> None:
        self.job_id = job_id
        self.summary = Summary()
        self.article = Page("Review", "article")
        self.sources = Page("Sources", "sources")
        self.is_markdown = self.exact = False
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
            self.is_markdown = bool(shown.get("markdown"))
            self.article.show(review_blocks(shown, draft, self.exact))
            if not (context := shown.get("context")):
                self.sources.show([Para("The pipeline gave no context with this text.", QUIET)])
            else:
                self.sources.show([Markdown(context) if self.is_markdown else Exact(context)])

    def subject(self) -> Subject:
        return self._subject
