"""What the cursor is on, in the terms that actions need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from csconsole.store.jobs.actions import Seen
from csconsole.workspace.inbox import Stopped
from csconsole.workspace.jobs import JobRow

ShownJob = JobRow | Stopped


@dataclass(frozen=True)
class Subject:
    jobs: Sequence[ShownJob] = ()  # as they were drawn
    job_id: int | None = None  # a job that can be opened, where its state is not shown
    step: str | None = None
    site: str | None = None  # set where a pause would be about this site alone
    schedule: str | None = None
    role: str | None = None
    series: tuple[str, str | None, str | None] | None = None  # site, pipeline and step
    more: str = ""  # what the row has no room for

    def allowing(self, action: str) -> list[ShownJob]:
        return [job for job in self.jobs if action in job.allows]

    def allows(self, action: str) -> bool:
        return action in self._allowed

    @cached_property
    def _allowed(self) -> set[str]:
        """Asked for every action at every key, of what may be thousands of jobs."""
        return {action for job in self.jobs for action in job.allows}

    @property
    def only_job(self) -> ShownJob | None:
        return self.jobs[0] if len(self.jobs) == 1 else None


def seen(job: ShownJob) -> Seen:
    return Seen(job.id, job.status, job.updated_at)
