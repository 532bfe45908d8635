"""Lists of jobs, and everything about one."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from csconsole.store.jobs import actions, listing, matching
from csconsole.store.jobs.actions import Seen
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.publishing import redos
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import files
from csconsole.store.steps.map_items import ItemNames
from csconsole.text import data_without_secrets, utc_time
from csconsole.values.money import to_usd
from csconsole.values.states import JobStatus, Reason
from csconsole.workspace.resources import Resources

T = TypeVar("T")

PAGE = 200
# `contains` reads so many of the newest jobs, unless a time or a label says which to read.
SEARCHED_JOBS = 20_000
RECORD_FIELDS = (
    *("id", "key", "pipeline", "site", "status", "reason", "attempts", "tokens", "cost_usd"),
    *("input", "result", "created_at", "updated_at", "code", "label"),
)
JSON_COLUMNS = frozenset(
    {
        *("input", "result", "shown", "reasons", "findings", "request", "transcript"),
        *("price", "stop_details", "data"),
    }
)


@dataclass(frozen=True)
class JobRow:
    id: int
    key: str
    pipeline: str
    site: str
    status: str
    reason: str | None
    detail: str | None
    step: str | None
    priority: int
    wake_at: float | None
    attempts: int
    tokens: int
    cost: int
    schedule: str | None
    parent_id: int | None
    routine: bool
    pruned: bool
    created_at: float
    updated_at: float
    dry_run: bool = field(default=False, kw_only=True)
    code: str | None = field(default=None, kw_only=True)  # the code version of its latest step
    label: str | None = field(default=None, kw_only=True)

    @property
    def seen(self) -> Seen:
        return Seen(self.id, self.status, self.updated_at)

    @property
    def allows(self) -> set[str]:
        """Among cancel, quarantine, release, resolve, retry and retry_from."""
        return offered(self.status, self.reason, self.dry_run, self.pruned)


@dataclass(frozen=True)
class JobWithData(JobRow):
    input: dict[str, Any]
    result: Any

    def as_record(self) -> dict[str, Any]:
        """The job as other programs get it, in JSON or CSV."""
        values = vars(self) | {
            "cost_usd": to_usd(self.cost),
            "input": data_without_secrets(self.input),
            "result": data_without_secrets(self.result),
            "created_at": utc_time(self.created_at),
            "updated_at": utc_time(self.updated_at),
        }
        return {name: values[name] for name in RECORD_FIELDS}


@dataclass(frozen=True)
class StepRow:
    path: str
    kind: str
    state: str
    attempts: int
    reason: str | None
    detail: str | None
    started_at: float
    finished_at: float | None
    shown: dict[str, Any] | None
    result: Any
    code: str | None = None
    corrected: str | None = None  # of a `once`: updated or retracted


@dataclass(frozen=True)
class AttemptRow:
    id: int
    path: str
    number: int
    outcome: str
    role: str | None
    model: str | None
    started_at: float
    finished_at: float
    reasons: list[str]
    findings: list[dict[str, Any]] | None
    feedback: str | None
    output: str | None  # the traceback, if the attempt raised
    request: dict[str, Any] | None
    transcript: list[dict[str, Any]] | None


@dataclass(frozen=True)
class CallRow:
    id: int
    path: str
    attempt_id: int | None
    purpose: str
    role: str
    model: str
    state: str
    tokens: int
    cost: int
    saving: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    web_searches: int
    stop_reason: str | None
    error: str | None
    price: dict[str, Any]
    started_at: float
    finished_at: float | None
    request_id: str | None = None
    stop_details: dict[str, str] | None = None
    fallback: bool = False

    @property
    def trouble(self) -> str | None:
        """Its error or refusal, with the id that the provider's support will ask for."""
        said = self.error
        if self.stop_reason == "refusal":
            details = self.stop_details or {}
            said = f"Refused ({details.get('category', 'no category')})."
            if explanation := details.get("explanation"):
                said += f" {explanation}"
        if said and self.request_id:
            return f"{said} Request id: {self.request_id}"
        return said


@dataclass(frozen=True)
class FileRow:
    path: str
    name: str
    media_type: str
    size: int
    sha256: str

    @property
    def shown_size(self) -> str:
        return f"{self.size / 1e6:.1f} MB" if self.size >= 1e6 else f"{-(-self.size // 1000)} kB"


@dataclass(frozen=True)
class EventRow:
    id: int
    at: float
    kind: str
    job_id: int | None
    site: str | None
    step: str | None
    by_operator: bool
    message: str
    data: dict[str, Any] | None


@dataclass(frozen=True)
class JobDetail:
    job: JobWithData
    traceback: str | None
    steps: list[StepRow]
    attempts: list[AttemptRow]
    calls: list[CallRow]
    history: list[EventRow]
    items: dict[str, str] = field(default_factory=dict)  # by path, where its label is a digest
    files: list[FileRow] = field(default_factory=list, kw_only=True)

    def named(self, path: str) -> str:
        """A step's path, with the map's item that it stands for."""
        return f"{path} ({self.items[path]})" if path in self.items else path

    def by_fallback(self, attempt: AttemptRow) -> bool:
        """Whether its role's fallback wrote any of it."""
        return attempt.id in self._attempts_by_fallback

    @cached_property
    def _attempts_by_fallback(self) -> set[int | None]:
        answered = (call for call in self.calls if call.fallback and call.stop_reason)
        return {call.attempt_id for call in answered if call.purpose != "judge"}

    @property
    def difference(self) -> str | None:
        """Of a job that is held because it would overwrite a person's work."""
        held = (step.shown or {} for step in self.steps if step.path == self.job.step)
        return next(held, {}).get("difference") if self.job.reason == Reason.EDITED else None

    @property
    def review(self) -> dict[str, Any] | None:
        """The `text` and `context` that wait for the operator."""
        held = (step for step in self.steps if step.path == self.job.step)
        return next((step.shown for step in held if self.job.reason == Reason.REVIEW), None)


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
        for ids in pages(candidates):
            found += store.peek(matching.containing, ids, wanted.contains)
            if limit is not None and len(found) >= limit:
                return Matches(found[:limit])
            some_pruned = some_pruned or store.peek(matching.any_pruned, ids)
        back_to = None if unread is None else store.peek(actions.get, unread)["created_at"]
        return Matches(found, back_to, some_pruned)

    def newest(self, wanted: JobFilter, limit: int) -> list[JobRow]:
        return self.listed(self.matching(wanted, limit).ids, wanted)

    def listed(self, ids: Sequence[int], wanted: JobFilter) -> list[JobRow]:
        """These jobs in this order, without those that no longer pass the filter."""
        return self._resources.store.read(lambda sql: job_rows(sql, listing.page(sql, ids, wanted)))

    def allowing(
        self, action: str, ids: Sequence[int], wanted: JobFilter, from_step: str | None = None
    ) -> tuple[list[JobRow], dict[str, int]]:
        """The jobs that an action applies to, and how many of each other kind there are."""
        store, jobs, left_out = self._resources.store, [], Counter[str]()
        action = action if from_step is None else f"{action}_from"
        for part in pages(ids):
            with_step = (
                part if from_step is None else store.peek(listing.with_step, part, from_step)
            )
            in_vain = set() if from_step is None else self.redone_in_vain(part, from_step)
            for row in store.peek(listing.page, part, wanted):
                status, reason = row["status"], row["reason"]
                if action not in actions.allowed(status, reason):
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

    def redone_in_vain(self, ids: Sequence[int], from_step: str) -> set[int]:
        """Those that were retracted, so that a redo from this step could publish nothing."""
        peek = self._resources.store.peek
        return {job_id for part in pages(ids) for job_id in peek(redos.in_vain, part, from_step)}

    def rows(self, ids: Iterable[int]) -> list[JobRow]:
        """Each job once, in the order given. Raises BadInput for one that does not exist."""

        def read(sql: Sql) -> list[Row]:
            return [actions.get(sql, job_id) for job_id in dict.fromkeys(ids)]

        return [build(JobRow, row) for row in self._resources.store.read(read)]

    def with_data(self, wanted: JobFilter, limit: int | None = None) -> Iterator[JobWithData]:
        """Newest first."""
        return self.listed_with_data(self.matching(wanted, limit).ids, wanted)

    def listed_with_data(self, ids: Sequence[int], wanted: JobFilter) -> Iterator[JobWithData]:
        """`listed`, a page at a time, so that a slow reader keeps no snapshot open."""
        for part in pages(ids):
            rows = self._resources.store.peek(listing.page, part, wanted, True)
            yield from (build(JobWithData, row) for row in rows)

    def detail(self, job_id: int) -> JobDetail:
        def read(sql: Sql) -> JobDetail:
            actions.get(sql, job_id)
            rows, names = listing.whole(sql, job_id), ItemNames(sql)
            (job,) = names.added_to(rows["job"], "id", "detail")
            items = {row["path"]: names.of(job_id, row["path"]) for row in rows["steps"]}
            return JobDetail(
                build(JobWithData, job),
                job["traceback"],
                [build(StepRow, row) for row in rows["steps"]],
                [build(AttemptRow, row) for row in rows["attempts"]],
                [build(CallRow, row) for row in rows["calls"]],
                [
                    build(EventRow, row)
                    for row in names.added_to(rows["events"], "job_id", "message")
                ],
                {path: item for path, item in items.items() if item},
                files=[build(FileRow, row) for row in files.of_job(sql, job_id)],
            )

        return self._resources.store.read(read)


def pages(items: Sequence[T], size: int = PAGE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def offered(status: str, reason: str | None, dry_run: bool, pruned: bool) -> set[str]:
    """The actions that apply to a job's state, without those that this job would refuse."""
    possible = actions.allowed(status, reason)
    if dry_run:
        return possible & {"cancel", "quarantine"}
    return possible - {"retry", "retry_from"} if pruned else possible


def job_rows(sql: Sql, rows: Iterable[Row]) -> list[JobRow]:
    return [build(JobRow, row) for row in ItemNames(sql).added_to(rows, "id", "detail")]


def build(kind: type[T], row: Row | dict[str, Any]) -> T:
    """A dataclass from the row's columns of the same names."""
    values = {name: row[name] for name in kind.__dataclass_fields__}  # type: ignore[attr-defined]
    for name in JSON_COLUMNS.intersection(values):
        values[name] = values[name] and json.loads(values[name])
    return kind(**values)
