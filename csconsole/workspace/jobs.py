"""Lists of jobs, and everything about one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from csconsole.store.jobs import listing, matching
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.operator import job_changes
from csconsole.store.operator.details import (
    JobDetail,
    JobRow,
    JobWithData,
    build,
    job_rows,
    offered,
    read_detail,
)
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import redos
from csconsole.values.states import JobStatus
from csconsole.workspace.resources import Resources

T = TypeVar("T")

CHUNK = 200
# `contains` reads so many of the newest jobs, unless a time or a label says which to read.
SEARCHED_JOBS = 20_000


@dataclass(frozen=True)
class Matches:
    ids: list[int]  # newest first
    searched_back_to: float | None = None  # set if `contains` has left older jobs unread
    some_pruned: bool = False  # `contains` has met jobs whose steps' outputs are gone


class Jobs:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def matching(self, wanted: JobFilter, limit: int | None = None) -> Matches:
        store = self._resources.store
        if wanted.contains is None:
            return Matches(store.read(matching.ids, wanted, limit))
        most = SEARCHED_JOBS + 1 if wanted.since is None and wanted.label is None else None
        candidates = store.read(matching.ids, wanted, most)
        unread = candidates.pop() if len(candidates) == most else None
        found: list[int] = []
        some_pruned = False
        for ids in chunks(candidates):
            found += store.peek(matching.containing, ids, wanted.contains, wanted.in_sources)
            if limit is not None and len(found) >= limit:
                return Matches(found[:limit])
            some_pruned = some_pruned or store.peek(matching.any_pruned, ids)
        back_to = None if unread is None else store.peek(job_changes.get, unread)["created_at"]
        return Matches(found, back_to, some_pruned)

    def listed(self, ids: Sequence[int], wanted: JobFilter) -> list[JobRow]:
        """These jobs in this order, without those that no longer pass the filter."""
        return self._resources.store.read(lambda sql: job_rows(sql, listing.page(sql, ids, wanted)))

    def allowing(
        self, action: str, ids: Sequence[int], wanted: JobFilter, from_step: str | None = None
    ) -> tuple[list[JobRow], dict[str, int]]:
        """The jobs that an action applies to, and how many of each other kind there are."""
        store, jobs, left_out = self._resources.store, [], Counter[str]()
        is_retry = action == "retry"
        action = action if from_step is None else f"{action}_from"
        for part in chunks(ids):
            with_step = (
                part if from_step is None else store.peek(listing.with_step, part, from_step)
            )
            in_vain = self.redone_in_vain(part, from_step) if is_retry else set()
            for row in store.peek(listing.page, part, wanted):
                status, reason = row["status"], row["reason"]
                if action not in job_changes.allowed(status, reason):
                    left_out[
                        f"held as {reason}" if status == JobStatus.QUARANTINED else status
                    ] += 1
                elif action not in offered(status, reason, row["dry_run"], row["pruned"]):
                    left_out["run with --dry-run" if row["dry_run"] else "pruned"] += 1
                elif row["id"] not in with_step:
                    left_out["without that step"] += 1
                elif row["id"] in in_vain:
                    left_out["retracted, which would publish nothing"] += 1
                else:
                    jobs.append(build(JobRow, row))
        return jobs, dict(left_out)

    def redone_in_vain(self, ids: Sequence[int], from_step: str | None) -> set[int]:
        """Those that were retracted, so that a retry could publish nothing."""
        peek = self._resources.store.peek
        return {job_id for part in chunks(ids) for job_id in peek(redos.in_vain, part, from_step)}

    def rows(self, ids: Iterable[int]) -> list[JobRow]:
        """Each job once, in the order given. Raises BadInput for one that does not exist."""

        def read(sql: Sql) -> list[Row]:
            return [job_changes.get(sql, job_id) for job_id in dict.fromkeys(ids)]

        return [build(JobRow, row) for row in self._resources.store.read(read)]

    def with_data(self, wanted: JobFilter, limit: int | None = None) -> Iterator[JobWithData]:
        """Newest first."""
        return self.listed_with_data(self.matching(wanted, limit).ids, wanted)

    def listed_with_data(self, ids: Sequence[int], wanted: JobFilter) -> Iterator[JobWithData]:
        """`listed`, a page at a time, so that a slow reader keeps no snapshot open."""
        for part in chunks(ids):
            rows = self._resources.store.peek(listing.page, part, wanted, True)
            yield from (build(JobWithData, row) for row in rows)

    def data_size(self, job_id: int) -> int:
        return self._resources.store.peek(listing.data_size, job_id)

    def detail(self, job_id: int) -> JobDetail:
        store = self._resources.store
        return store.read(read_detail, job_id, store)


def chunks(items: Sequence[T], size: int = CHUNK) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
