"""The Journal of a trial: a dry run that is given what an earlier job fetched and did."""

from collections.abc import Sequence
from dataclasses import replace

from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.values.records import LeasedJob, Step


class TrialJournal(StoreJournal):
    """The reused steps are never stored, so no action is on record twice."""

    def __init__(self, key: str, reused: Sequence[Step], runtime: Runtime, job: LeasedJob) -> None:
        """The pipeline sees the earlier job's `key`, which it may put in a prompt."""
        super().__init__(runtime, replace(job, key=key))
        self._reused = reused

    def steps(self) -> list[Step]:
        return [*self._reused, *super().steps()]
