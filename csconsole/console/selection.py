"""What the cursor is on, in the terms that actions need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from csconsole.watch.remedies import ShownJob
from csconsole.workspace.spot_checks import Mark


@dataclass(frozen=True)
class Selection:
    jobs: Sequence[ShownJob] = ()  # as they were drawn
    job_id: int | None = None  # a job that can be opened, where its state is not shown
    step: str | None = None
    site: str | None = None  # set where a pause would be about this site alone
    schedule: str | None = None
    role: str | None = None
    canary: str | None = None  # the role, where its canary has found a fall
    series: tuple[str, str | None, str | None] | None = None  # site, pipeline and step
    mark: Mark | None = None  # an output that is put before the operator
    has_spot_checks: bool = False  # the row says that some wait
    full_text: str = ""  # what Enter shows, for a row that is cut short

    def allowing(self, action: str) -> list[ShownJob]:
        return [job for job in self.jobs if action in job.allows]

    @cached_property
    def allowed(self) -> set[str]:
        """Cached, since every key asks this for every action, of maybe thousands of jobs."""
        return {action for job in self.jobs for action in job.allows}

    @property
    def only_job(self) -> ShownJob | None:
        return self.jobs[0] if len(self.jobs) == 1 else None
