"""A job, and everything that is stored about it, as typed values."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from csconsole.store.database import Store
from csconsole.store.jobs import listing
from csconsole.store.operator import job_changes
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import relayed, steps, stored_files, texts
from csconsole.store.steps.map_items import ItemNames
from csconsole.text import data_without_secrets, utc_time
from csconsole.values.money import to_usd
from csconsole.values.records import ON_DISK, Seen
from csconsole.values.states import JobStatus, Reason

T = TypeVar("T")

LINKED_JOBS = 200
RECORD_FIELDS = (
    *("id", "key", "pipeline", "site", "status", "reason", "attempts", "tokens", "cost_usd"),
    *("input", "result", "created_at", "updated_at", "code", "label", "detail"),
)
JSON_COLUMNS = frozenset(
    {
        *("input", "result", "shown", "reasons", "findings", "transcript"),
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
    def stopped_before_an_action(self) -> bool:
        """Whether it is a dry run that went as far as it may. A cancel by hand names no step."""
        return self.dry_run and self.status == JobStatus.CANCELLED and self.step is not None

    @property
    def allows(self) -> set[str]:
        """Among cancel, quarantine, release, resolve, retry, retry_from and wake."""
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


def _loaded(value: Any) -> Any:
    """One that was left on disk is a function, which reads it each time that it is asked for."""
    return value() if callable(value) else value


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
    code: str | None
    corrected: str | None  # of a `once`: updated or retracted
    large: dict[str, Any]

    @property
    def result(self) -> Any:
        return _loaded(self.large["result"])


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
    large: dict[str, Any]

    @property
    def output(self) -> str | None:
        """The traceback, if the attempt raised."""
        return cast(str | None, _loaded(self.large["output"]))

    @property
    def request(self) -> dict[str, Any] | None:
        return cast(dict[str, Any] | None, _loaded(self.large["request"]))

    @property
    def transcript(self) -> list[dict[str, Any]] | None:
        return cast(list[dict[str, Any]] | None, _loaded(self.large["transcript"]))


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
class RelayedRow:
    """A call through the gateway that was answered."""

    path: str
    # Gives its role, model, request_id, system, messages and answer, which may be large.
    read: Callable[[], dict[str, Any]] = field(compare=False)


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
    # The first LINKED_JOBS that it waits for, and that it started, each with one of those words.
    linked: list[tuple[str, JobRow]] = field(default_factory=list, kw_only=True)
    relayed: list[RelayedRow] = field(default_factory=list, kw_only=True)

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


_LARGE = {
    "steps": (StepRow, ("result",)),
    "attempts": (AttemptRow, ("output", "request", "transcript")),
}


def read_detail(sql: Sql, job_id: int, store: Store | None = None) -> JobDetail:
    """With a `store`, the large values of a large job stay there until they are asked for."""
    job_changes.get(sql, job_id)
    longest = steps.longest_in_memory(sql, job_id)
    columns = {table: _columns(table, longest) for table in _LARGE} if store else {}
    rows, names = listing.whole(sql, job_id, columns), ItemNames(sql)
    reader = texts.Reader(sql)

    def built(table: str, row: Row) -> Any:
        (kind, columns), place = _LARGE[table], (table, job_id, row["id"], row["path"])
        large = {
            name: partial(store.read, _large_value, *place, name)
            if store and row[name] == ON_DISK
            else _decoded(reader, name, row[name])
            for name in columns
        }
        return build(kind, dict(row, large=large))

    def relayed_row(slot: str, path: str) -> RelayedRow:
        if store:
            return RelayedRow(path, partial(store.read, relayed.shown, job_id, slot))
        return RelayedRow(path, relayed.shown(sql, job_id, slot).copy)

    (job,) = names.added_to(rows["job"], "id", "detail")
    items = {row["path"]: names.of(job_id, row["path"]) for row in rows["steps"]}
    linked = zip(("awaited", "started"), listing.linked(sql, job_id, LINKED_JOBS), strict=True)
    return JobDetail(
        build(JobWithData, job),
        job["traceback"],
        [built("steps", row) for row in rows["steps"]],
        [built("attempts", row) for row in rows["attempts"]],
        [build(CallRow, row) for row in rows["calls"]],
        [build(EventRow, row) for row in names.added_to(rows["events"], "job_id", "message")],
        {path: item for path, item in items.items() if item},
        files=[build(FileRow, row) for row in stored_files.of_job(sql, job_id)],
        linked=[(how, build(JobRow, row)) for how, found in linked for row in found],
        relayed=[relayed_row(*row) for row in relayed.shown_slots(sql, job_id)],
    )


def _columns(table: str, longest: int) -> str:
    kind, large = _LARGE[table]
    small = dict.fromkeys(["id", *(each.name for each in fields(kind) if each.name != "large")])
    return ", ".join([*small, *(steps.if_short(name, longest) for name in large)])


def _large_value(sql: Sql, table: str, job_id: int, row_id: int, path: str, column: str) -> Any:
    """None if a redo or pruning has dropped it since."""
    query = f"SELECT {column} FROM {table} WHERE id = ? AND job_id = ? AND path = ?"
    return _decoded(texts.Reader(sql), column, sql.value(query, (row_id, job_id, path)))


def _decoded(reader: texts.Reader, column: str, value: str | None) -> Any:
    if column == "request":
        return reader.loads(value)
    return json.loads(value) if value and column in JSON_COLUMNS else value


def offered(status: str, reason: str | None, dry_run: bool, pruned: bool) -> set[str]:
    """The actions that apply to a job's state, without those that this job would refuse."""
    possible = job_changes.allowed(status, reason)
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
