"""Steps, their attempts and their turns. Every write here is fenced by the job's lease."""

import json
from dataclasses import fields
from typing import Any

from csconsole.store import cost_sums, events
from csconsole.store.jobs import leases
from csconsole.store.sql import Sql
from csconsole.store.steps import texts
from csconsole.text import data_without_secrets, redact, without_secrets
from csconsole.values.records import ON_DISK, Attempt, Lease, Step
from csconsole.values.states import Reason, StepKind, StepMark, StepState

# The results that are read with a job's steps are about this long, all together.
MOST_IN_MEMORY = 2**23
ALWAYS_IN_MEMORY = 100

_JSON = json.JSONEncoder(ensure_ascii=False)
_REASONS: dict[str, Reason | StepMark] = {each: each for each in (*Reason, *StepMark)}
_KINDS: dict[str, StepKind] = {each: each for each in StepKind}
_STATES: dict[str, StepState] = {each: each for each in StepState}


def of_job(sql: Sql, job_id: int) -> list[Step]:
    """In the job's order. A result that is large for a job of this many steps is left ON_DISK."""
    result = if_short("result", longest_in_memory(sql, job_id))
    columns = ", ".join(result if each.name == "result" else each.name for each in fields(Step))
    rows = sql.each(f"SELECT {columns} FROM steps WHERE job_id = ? ORDER BY id", (job_id,))
    return [_as_step(*row) for row in rows]


def result_of(sql: Sql, job_id: int, path: str) -> str | None:
    query = "SELECT result FROM steps WHERE job_id = ? AND path = ?"
    result: str | None = sql.value(query, (job_id, path))
    return result


def longest_in_memory(sql: Sql, job_id: int) -> int:
    """It halves as the steps double, so that there are few statements to prepare."""
    steps: int = sql.value("SELECT count(*) FROM steps WHERE job_id = ?", (job_id,))
    return max(ALWAYS_IN_MEMORY, MOST_IN_MEMORY >> steps.bit_length())


def if_short(column: str, longest: int) -> str:
    return f"iif(length({column}) > {longest}, '{ON_DISK}', {column}) AS {column}"


def _as_step(path: str, kind: str, started_at: float, state: str, *rest: Any) -> Step:
    step = Step(path, _KINDS[kind], started_at, _STATES[state], *rest)
    step.reason = step.reason and _REASONS[step.reason]
    return step


def save(sql: Sql, now: float, lease: Lease, step: Step, code: str | None = None) -> bool:
    """Returns whether the job may begin new work. `code` is for a step that has none.

    An action that is found to have happened keeps the code version that began it. One that is
    updated keeps the time at which it happened.
    """
    done, code = step.state == StepState.DONE, step.code or code
    is_admitted = leases.hold(sql, now, lease, attempts=step.attempts, stored=done, code=code)
    sql.run(
        """INSERT INTO steps (job_id, path, kind, state, attempts, reason, detail, shown, result,
            started_at, finished_at, code, updatable, update_due, corrected, prompts, preparatory)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE
        SET (kind, state, attempts, reason, detail, shown, result, updatable, update_due, corrected,
            prompts, preparatory, finished_at, code)
            = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?13, ?14, ?15, ?16, ?17,
                iif(state = 'done' AND kind = 'once', finished_at, ?11),
                iif(state = 'acting' AND ?4 != 'open' AND attempts >= ?5, code, ?12))""",
        (
            *(lease.job_id, step.path, step.kind, step.state, step.attempts, step.reason),
            *(step.detail and redact(step.detail), step.shown, step.result, step.started_at),
            now if step.state in (StepState.DONE, StepState.FAILED) else None,
            *(code, step.updatable, step.update_due, step.corrected, step.prompts),
            step.preparatory,
        ),
    )
    return is_admitted


def version_of(sql: Sql, job_id: int, path: str) -> dict[str, Any]:
    """The step's `code` and `prompts`, as they are stored."""
    row = sql.row("SELECT code, prompts FROM steps WHERE job_id = ? AND path = ?", (job_id, path))
    return {"code": row["code"], "prompts": row["prompts"]} if row else {}


class CleanAttempt:
    """An attempt as it is stored, without secrets. Make it before the transaction begins."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        request, self.shared = texts.split_off(data_without_secrets(attempt.request, numbers=False))
        self.columns = (
            _hidden([*map(redact, attempt.reasons)]) or "[]",
            _hidden(attempt.findings),
            attempt.feedback and without_secrets(attempt.feedback),
            attempt.output and without_secrets(attempt.output),
            _JSON.encode(request) if request else None,
            _hidden(attempt.transcript),
        )


def add_attempt(
    sql: Sql, now: float, lease: Lease, site: str, step: Step, clean: CleanAttempt
) -> int:
    """Record an attempt, with the calls made since the last one. Call it after `save`."""
    key, attempt = (lease.job_id, step.path), clean.attempt
    texts.keep_all(sql, lease.job_id, clean.shared)
    attempt_id = sql.insert(
        """INSERT INTO attempts (job_id, path, number, outcome, role, model, started_at,
            finished_at, reasons, findings, feedback, output, request, transcript)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(*key, step.attempts, attempt.outcome, attempt.role, attempt.model),
            *(attempt.started_at, now, *clean.columns),
        ),
    )
    sql.run(
        "UPDATE calls SET attempt_id = ? WHERE job_id = ? AND path = ? AND attempt_id IS NULL",
        (attempt_id, *key),
    )
    if attempt.outcome == "rejected":
        cost_sums.add_rejection(sql, *key, attempt_id)
    if attempt.outcome in ("passed", "rejected"):
        message = f"Attempt {step.attempts} {attempt.outcome}"
        message += f": {' '.join(attempt.reasons)}" if attempt.reasons else "."
        events.add(
            sql, now, attempt.outcome, message, job_id=lease.job_id, site=site, step=step.path
        )
    return attempt_id


def was_odd_before(sql: Sql, job_id: int, moment: float) -> bool:
    query = "SELECT 1 FROM steps WHERE job_id = ? AND reason = 'drift' AND finished_at < ?"
    return bool(sql.value(query, (job_id, moment)))


def turns(sql: Sql, job_id: int, path: str) -> dict[str, Any]:
    rows = sql.rows("SELECT slot, body FROM turns WHERE job_id = ? AND path = ?", (job_id, path))
    reader = texts.Reader(sql)
    return {slot: reader.loads(body) for slot, body in rows}


def add_turn(sql: Sql, job_id: int, path: str, slot: str, body: Any) -> None:
    """Call it after `save`."""
    sql.run(
        "REPLACE INTO turns (job_id, path, slot, body) VALUES (?, ?, ?, ?)",
        (job_id, path, slot, json.dumps(texts.sharing(sql, job_id, body))),
    )


def drop_turns(sql: Sql, job_id: int, path: str) -> None:
    sql.run("DELETE FROM turns WHERE job_id = ? AND path = ?", (job_id, path))


def _hidden(value: object) -> str | None:
    if not value:
        return None
    return _JSON.encode(data_without_secrets(value, numbers=False))
