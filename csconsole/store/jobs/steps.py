"""Steps, their attempts and their turns. Every write here is fenced by the job's lease."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.store import events
from csconsole.store.jobs import leases
from csconsole.store.jobs.leases import Lease
from csconsole.store.sql import Row, Sql
from csconsole.text import data_without_secrets, redact, without_secrets


@dataclass
class Step:
    """A row of `steps`; the table says what each field means."""

    path: str
    kind: str
    started_at: float
    state: str = "open"
    attempts: int = 0
    reason: str | None = None
    detail: str | None = None
    shown: str | None = None
    result: str | None = None

    @classmethod
    def from_row(cls, row: Row) -> "Step":
        return cls(**{name: row[name] for name in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Attempt:
    outcome: str
    started_at: float
    reasons: Sequence[str] = ()
    role: str | None = None
    model: str | None = None
    findings: Sequence[dict[str, Any]] = ()
    feedback: str | None = None
    output: str | None = None
    request: dict[str, Any] | None = None
    transcript: Sequence[dict[str, Any]] = ()


def save(sql: Sql, now: float, lease: Lease, step: Step) -> None:
    done = step.state == "done"
    leases.hold(sql, now, lease, attempts=step.attempts, stored=done)
    sql.run(
        """INSERT INTO steps (job_id, path, kind, state, attempts, reason, detail, shown, result,
            started_at, finished_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE
        SET (kind, state, attempts, reason, detail, shown, result, finished_at)
            = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?11)""",
        (
            *(lease.job_id, step.path, step.kind, step.state, step.attempts, step.reason),
            *(step.detail and redact(step.detail), step.shown, step.result, step.started_at),
            now if step.state in ("done", "failed") else None,
        ),
    )


def add_attempt(sql: Sql, now: float, lease: Lease, site: str, step: Step, attempt: Attempt) -> int:
    """Record an attempt, with the calls made since the last one. Call it after `save`."""
    key = (lease.job_id, step.path)
    attempt_id = sql.insert(
        """INSERT INTO attempts (job_id, path, number, outcome, role, model, started_at,
            finished_at, reasons, findings, feedback, output, request, transcript)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(*key, step.attempts, attempt.outcome, attempt.role, attempt.model),
            *(attempt.started_at, now, _hidden([*map(redact, attempt.reasons)]) or "[]"),
            _hidden(attempt.findings),
            attempt.feedback and without_secrets(attempt.feedback),
            attempt.output and without_secrets(attempt.output),
            *(_hidden(attempt.request), _hidden(attempt.transcript)),
        ),
    )
    sql.run(
        "UPDATE calls SET attempt_id = ? WHERE job_id = ? AND path = ? AND attempt_id IS NULL",
        (attempt_id, *key),
    )
    if attempt.outcome in ("passed", "rejected"):
        message = f"Attempt {step.attempts} {attempt.outcome}"
        message += f": {' '.join(attempt.reasons)}" if attempt.reasons else "."
        events.add(
            sql, now, attempt.outcome, message, job_id=lease.job_id, site=site, step=step.path
        )
    return attempt_id


def mark_odd(sql: Sql, job_id: int, path: str, evidence: str) -> None:
    sql.run(
        "UPDATE steps SET reason = 'drift', detail = ? WHERE job_id = ? AND path = ?",
        (evidence, job_id, path),
    )


def turns(sql: Sql, job_id: int, path: str) -> dict[str, Any]:
    rows = sql.rows("SELECT slot, body FROM turns WHERE job_id = ? AND path = ?", (job_id, path))
    return {slot: json.loads(body) for slot, body in rows}


def add_turn(sql: Sql, now: float, lease: Lease, path: str, slot: str, body: Any) -> None:
    leases.hold(sql, now, lease)
    sql.run(
        "REPLACE INTO turns (job_id, path, slot, body) VALUES (?, ?, ?, ?)",
        (lease.job_id, path, slot, json.dumps(body)),
    )


def drop_turns(sql: Sql, job_id: int, path: str) -> None:
    sql.run("DELETE FROM turns WHERE job_id = ? AND path = ?", (job_id, path))


def _hidden(value: object) -> str | None:
    if not value:
        return None
    return json.dumps(data_without_secrets(value, numbers=False), ensure_ascii=False)
