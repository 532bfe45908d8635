"""Lists of jobs, and everything about one."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from csconsole.store.jobs import actions, listing
from csconsole.store.jobs.actions import Seen
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.jobs.map_items import ItemNames
from csconsole.store.sql import Row, Sql
from csconsole.workspace.resources import Resources

T = TypeVar("T")

PAGE = 200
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

    def named(self, path: str) -> str:
        """A step's path, with the map's item that it stands for."""
        return f"{path} ({self.items[path]})" if path in self.items else path

    @property
    def review(self) -> dict[str, Any] | None:
        """The `text` and `context` that wait for the operator."""
        held = (step for step in self.steps if step.path == self.job.step)
        return next((step.shown for step in held if self.job.reason == "review"), None)


class Jobs:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def newest(self, wanted: JobFilter, limit: int, before_id: int | None = None) -> list[JobRow]:
        return self._resources.store.read(
            lambda sql: job_rows(sql, listing.newest(sql, wanted, limit, before_id))
        )

    def rows(self, ids: Iterable[int]) -> list[JobRow]:
        """Each job once, in the order given. Raises BadInput for one that does not exist."""

        def read(sql: Sql) -> list[Row]:
            return [actions.get(sql, job_id) for job_id in dict.fromkeys(ids)]

        return [build(JobRow, row) for row in self._resources.store.read(read)]

    def with_data(self, wanted: JobFilter, limit: int | None = None) -> Iterator[JobWithData]:
        """Newest first, a page at a time, so that a slow reader keeps no snapshot open."""
        before_id, left = None, limit
        while left is None or left > 0:
            size = PAGE if left is None else min(PAGE, left)
            rows = self._resources.store.peek(listing.newest, wanted, size, before_id, True)
            yield from (build(JobWithData, row) for row in rows)
            if len(rows) < size:
                return
            before_id, left = rows[-1]["id"], None if left is None else left - size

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
            )

        return self._resources.store.read(read)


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
