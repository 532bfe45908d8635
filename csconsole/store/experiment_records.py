"""The experiments' records: bought replies, comparisons, swaps, and each role's canary."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from csconsole.store import conditions, events, notes
from csconsole.store.schema.golden_tables import Comparisons, GoldenReplies, Swaps
from csconsole.store.schema.operation_tables import Notes
from csconsole.store.sql import Row, Sql

KEPT_COMPARISONS = 20  # for each role
SEARCHED_ATTEMPTS = 50_000
# Each is followed by the role. The first is an alarm and the second a notice.
FALLEN, INCOMPLETE = "canary:", "canary_incomplete:"
_LAST, _TURN, _RUNS = "canary_last:", "canary_turn:", "canary_runs:"


class Turn(NamedTuple):
    cron: str
    done_until: float  # Nothing that was due by then is left to run.
    tries: int = 0
    tried_at: float = 0.0


def reply(sql: Sql, key: str, since: float) -> Row | None:
    recent = GoldenReplies.select().where(GoldenReplies.bought_at >= since)
    return sql.row(recent.where(GoldenReplies.key == key))


def keep_reply(
    sql: Sql, now: float, key: str, text: str, stop_reason: str, cost: int, seconds: float
) -> None:
    bought = {"text": text, "stop_reason": stop_reason, "cost": cost, "seconds": seconds}
    sql.run(GoldenReplies.upsert(key=key, bought_at=now, **bought))


def drop_replies(sql: Sql, keys: Iterable[str], before: float) -> None:
    """Drop the replies with these keys, and all that were bought before that time."""
    unwanted = GoldenReplies.key.in_(list(keys)) | (GoldenReplies.bought_at < before)
    sql.run(GoldenReplies.delete().where(unwanted))


def add_comparison(sql: Sql, role: str, body: str) -> None:
    sql.run(Comparisons.insert(role=role, body=body))
    ids = Comparisons.select(Comparisons.id).where(Comparisons.role == role)
    old = ids.order_by(Comparisons.id.desc()).offset(KEPT_COMPARISONS)
    sql.run(Comparisons.delete().where(Comparisons.id.in_(old)))


def comparisons(sql: Sql, role: str | None, limit: int) -> list[str]:
    newest = Comparisons.select().order_by(Comparisons.id.desc()).limit(limit)
    return [row["body"] for row in sql.rows(newest.where(Comparisons.matching(role=role)))]


def jobs_answered_by(sql: Sql, role: str, model: str) -> list[Row]:
    """The id and pipeline of real jobs that got as far as a verdict on this model, newest first."""
    return sql.rows(
        """SELECT id, pipeline FROM jobs WHERE id IN (
            SELECT job_id FROM attempts
            WHERE id > (SELECT max(id) FROM attempts) - ? AND role = ? AND model = ?
        ) AND (status = 'done' OR reason IN ('rejected', 'review', 'drift'))
            AND NOT dry_run AND NOT pruned
        ORDER BY id DESC""",
        (SEARCHED_ATTEMPTS, role, model),
    )


def add_swap(
    sql: Sql, now: float, role: str, old: str, new: str, literal: str, forced: bool, evidence: str
) -> Row:
    insert = Swaps.insert(
        at=now, role=role, old=old, new=new, old_literal=literal, forced=forced, evidence=evidence
    )
    (swap,) = sql.rows(Swaps.select().where(Swaps.id == sql.insert(insert)))
    message = f"Swapped {role} from {old} to {new}{', by force' if forced else ''}. {evidence}"
    data = {"role": role, "from": old, "to": new, "forced": forced}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def last_swap_in_force(sql: Sql) -> Row | None:
    return sql.row(
        Swaps.select().where(Swaps.undone_at.is_null()).order_by(Swaps.id.desc()).limit(1)
    )


def undo_swap(sql: Sql, now: float, swap_id: int) -> Row:
    (swap,) = sql.rows("UPDATE swaps SET undone_at = ? WHERE id = ? RETURNING *", (now, swap_id))
    message = f"Swapped {swap['role']} back from {swap['new']} to {swap['old']}."
    data = {"role": swap["role"], "from": swap["new"], "to": swap["old"], "undo": True}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def swaps(sql: Sql, limit: int) -> list[Row]:
    return sql.rows(Swaps.select().order_by(Swaps.id.desc()).limit(limit))


def last_canary(sql: Sql, role: str) -> str | None:
    return notes.get(sql, _LAST + role)


def keep_canary(sql: Sql, role: str, body: str) -> None:
    notes.put(sql, _LAST + role, body)
    notes.put(sql, _RUNS + role, str(canary_runs(sql, role) + 1))


def canary_runs(sql: Sql, role: str) -> int:
    """How many have ever ended."""
    return int(notes.get(sql, _RUNS + role) or 0)


def canary_turn(sql: Sql, role: str) -> Turn | None:
    stored = notes.get(sql, _TURN + role)
    return Turn(*json.loads(stored)) if stored else None


def put_canary_turn(sql: Sql, role: str, new: Turn) -> None:
    notes.put(sql, _TURN + role, json.dumps(new))


def canary_roles(sql: Sql) -> set[str]:
    """Those that have a turn or a baseline."""
    names = [name for (name,) in sql.rows(Notes.select(Notes.name))]
    return {name.partition(":")[2] for name in names if name.startswith((_LAST, _TURN))}


def forget_canary(sql: Sql, now: float, role: str, message: str, with_turn: bool = False) -> None:
    """Drop the baseline, and end what was raised on it."""
    names = [_LAST + role, _TURN + role] if with_turn else [_LAST + role]
    sql.run(Notes.delete().where(Notes.name.in_(names)))
    for family in (FALLEN, INCOMPLETE):
        conditions.clear(sql, now, family + role, message)


def log_canary(sql: Sql, now: float, message: str, by_operator: bool = False) -> None:
    events.add(sql, now, "canary", message, by_operator=by_operator)
