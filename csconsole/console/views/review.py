"""A text that waits for review, beside its sources."""

import time

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.job import Summary
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.pages import review
from csconsole.pages.blocks import DIM, Para
from csconsole.store.operator.details import JobDetail
from csconsole.workspace import Workspace

# A key that bounces or is held down must not approve the next text, which nobody has read.
GUARD_SECONDS = 0.5


class Review(View[tuple[JobDetail, State]]):
    def __init__(self, workspace: Workspace, job_id: int) -> None:
        self.job_id = job_id
        self.summary = Summary()
        self.article = PagePane("Review", "article")
        self.sources = PagePane("Sources", "sources")
        self.is_markdown = self.is_structured = self.exact = False
        self._changed_at = 0.0
        self._selection = Selection()
        super().__init__(workspace, self.summary, self.article, self.sources)

    def load(self, state: State) -> tuple[JobDetail, State]:
        return self.workspace.jobs.detail(self.job_id), state

    def show(self, data: tuple[JobDetail, State]) -> None:
        detail, state = data
        before, key = self._selection.only_job, detail.job.seen
        if before and before.seen != key:
            self._changed_at = time.monotonic()
        self._selection = Selection([detail.job])
        self.summary.show(detail.job, state.status, self.workspace.config.zone)
        if shown := detail.review:
            draft = state.drafts.get(detail.job.seen)
            self.article.note = "with your edits, not yet released" if draft else ""
            self.is_markdown = bool(shown.get("markdown"))
            self.is_structured = bool(shown.get("structured"))
            self.article.show(review.draft(shown, draft, self.exact), key)
            no_sources = Para("The pipeline gave no context with this text.", DIM)
            self.sources.show(review.sources(shown) or [no_sources], key)

    def has_just_changed(self) -> bool:
        """Asking starts the wait afresh, so that it outlasts a key that repeats."""
        if is_new := time.monotonic() - self._changed_at < GUARD_SECONDS:
            self._changed_at = time.monotonic()
        return is_new

    def selection(self) -> Selection:
        return self._selection
