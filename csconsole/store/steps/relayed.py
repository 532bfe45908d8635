"""What is stored of the calls through the gateway, among a job's turns.

A reply is a turn of its step, so it goes when the step is done, rejected or redone. What a person
reads of the call outlasts that, as an attempt does, and goes when the job is pruned.
"""

from secrets import token_hex
from typing import Any

from csconsole.store.sql import Row, Sql
from csconsole.store.steps import steps, texts
from csconsole.text import data_without_secrets

REPLY = "gateway"  # A reply's slot is this, its request's digest and a number.
_SHOWN = "\tgateway"  # No step has this path, since a step's name is printable.


def reply_slots(sql: Sql, job_id: int, path: str) -> list[str]:
    """A reply that was forgotten is null."""
    query = "SELECT slot FROM turns WHERE job_id = ? AND path = ? AND body != 'null'"
    return [slot for (slot,) in sql.rows(query, (job_id, path)) if slot.startswith(f"{REPLY} ")]


def reply(sql: Sql, job_id: int, path: str, slot: str) -> Any:
    query = "SELECT body FROM turns WHERE job_id = ? AND path = ? AND slot = ?"
    return texts.Reader(sql).loads(sql.value(query, (job_id, path, slot)))


def keep_shown(sql: Sql, job_id: int, path: str, shown: dict[str, Any]) -> None:
    body = data_without_secrets(shown, numbers=False)
    steps.add_turn(sql, job_id, _SHOWN, f"{token_hex(8)} {path}", body)


def shown_slots(sql: Sql, job_id: int) -> list[Row]:
    """Oldest first, each with the path of its step."""
    query = """SELECT slot, substr(slot, 18) AS step FROM turns
        WHERE job_id = ? AND path = ? ORDER BY id"""
    return sql.rows(query, (job_id, _SHOWN))


def shown(sql: Sql, job_id: int, slot: str) -> dict[str, Any]:
    """Empty if the job has been pruned since."""
    return reply(sql, job_id, _SHOWN, slot) or {}
