"""A text that waits for review, beside its sources."""

from collections.abc import Mapping
from typing import Any

from csconsole.console.headline import State
from csconsole.console.selection import Selection, seen
from csconsole.console.views.job_detail import Summary
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import ATTENTION, DIM
from csconsole.console.widgets.page import BLANK, Block, Exact, Markdown, Page, Para
from csconsole.text import holds_secret
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobDetail


def review_blocks(shown: Mapping[str, Any], draft: str | None, exact: bool = False) -> list[Block]:
    """The text that a release would publish: the operator's `draft`, if there is one."""
    text = draft or shown["text"]
    block = Markdown(text) if shown.get("markdown") and not exact else Exact(text)
    if holds_secret(text):
        return [Para("It holds a secret, which is hidden only here.", ATTENTION), BLANK, block]
    return [block]


class Review(View[tuple[JobDetail, State]]):
    def __init__(self, workspace: Workspace, job_id: int) -> None:
        self.job_id = job_id
        self.summary = Summary()
        self.article = Page("Review", "article")
        self.sources = Page("Sources", "sources")
        self.is_markdown = self.exact = False
        self._selection = Selection()
        super().__init__(workspace, self.summary, self.article, self.sources)

    def load(self, state: State) -> tuple[JobDetail, State]:
        return self.workspace.jobs.detail(self.job_id), state

    def show(self, data: tuple[JobDetail, State]) -> None:
        detail, state = data
        self._selection = Selection([detail.job])
        self.summary.show(detail.job, self.workspace.config.zone)
        if shown := detail.review:
            draft = state.drafts.get(seen(detail.job))
            self.article.note = "with your edits, not yet released" if draft else ""
            self.is_markdown = bool(shown.get("markdown"))
            self.article.show(review_blocks(shown, draft, self.exact))
            if not (context := shown.get("context")):
                self.sources.show([Para("The pipeline gave no context with this text.", DIM)])
            else:
                self.sources.show([Markdown(context) if self.is_markdown else Exact(context)])

    def selection(self) -> Selection:
        return self._selection
