"""A text that waits for review, beside its sources."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from csconsole.console.headline import State
from csconsole.console.selection import Selection, seen
from csconsole.console.views.jobs.job_detail import Summary
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.pages.blocks import (
    ATTENTION,
    BLANK,
    DIM,
    Block,
    Exact,
    Markdown,
    Para,
    Section,
)
from csconsole.text import holds_secret, visible
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobDetail

# A key that bounces or is held down must not approve the next text, which nobody has read.
GUARD_SECONDS = 0.5


def review_blocks(shown: Mapping[str, Any], draft: str | None, exact: bool = False) -> list[Block]:
    """The text that a release would publish: the operator's `draft`, if there is one."""
    text = draft or shown["text"]
    kind = Markdown if shown.get("markdown") and not exact else Exact
    blocks: list[Block] = [kind(text)]
    if shown.get("structured"):
        blocks = [Exact(text)] if exact else [*_fields(text, kind)]
    if holds_secret(text):
        return [Para("It holds a secret, which is hidden only here.", ATTENTION), BLANK, *blocks]
    return blocks


def _fields(text: str, kind: type[Markdown | Exact]) -> Iterator[Block]:
    """Each under its name, and text with its own line breaks. A broken edit is shown as it is."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not (fields and isinstance(fields, dict)):
        yield Exact(text)
        return
    for name, value in fields.items():
        if value and isinstance(value, str):
            yield Section(visible(name), [kind(value)])
        else:
            yield Section(visible(name), [Exact(json.dumps(value, ensure_ascii=False, indent=2))])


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
        before, key = self._selection.only_job, seen(detail.job)
        if before and seen(before) != key:
            self._changed_at = time.monotonic()
        self._selection = Selection([detail.job])
        self.summary.show(detail.job, self.workspace.config.zone)
        if shown := detail.review:
            draft = state.drafts.get(seen(detail.job))
            self.article.note = "with your edits, not yet released" if draft else ""
            self.is_markdown = bool(shown.get("markdown"))
            self.is_structured = bool(shown.get("structured"))
            self.article.show(review_blocks(shown, draft, self.exact), key)
            if not (context := shown.get("context")):
                self.sources.show([Para("The pipeline gave no context with this text.", DIM)])
            else:
                block = Markdown(context) if self.is_markdown else Exact(context)
                self.sources.show([block], key)

    def has_just_changed(self) -> bool:
        """Asking starts the wait afresh, so that it outlasts a key that repeats."""
        if is_new := time.monotonic() - self._changed_at < GUARD_SECONDS:
            self._changed_at = time.monotonic()
        return is_new

    def selection(self) -> Selection:
        return self._selection
