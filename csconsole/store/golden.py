"""Golden comparisons and the replies bought for them, swaps, and what is known of each model."""

import json
from collections.abc import Iterable

from csconsole.store import events, notes
from csconsole.store.schema.golden import Comparisons, GoldenReplies, ModelFacts, Swaps
from csconsole.store.sql import Row, Sql

KEPT_COMPARISONS = 20  # for each role
LISTED = "listed_models"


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


def add_swap(
    sql: Sql, now: float, role: str, old: str, new: str, literal: str, forced: bool, evidence: str
) -> Row:
    insert = Swaps.insert(
        at=now, role=role, old=old, new=new, old_literal=literal, forced=forced, evidence=evidence
    )
    (swap,) = sql.rows(insert.returning(Swaps))
    message = f"Swapped {role} from {old} to {new}{', by force' if forced else ''}. {evidence}"
    data = {"role": role, "from": old, "to": new, "forced": forced}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def last_swap_in_force(sql: Sql) -> Row | None:
    return sql.row(
        Swaps.select().where(Swaps.undone_at.is_null()).order_by(Swaps.id.desc()).limit(1)
    )


def undo_swap(sql: Sql, now: float, swap_id: int) -> Row:
    (swap,) = sql.rows(Swaps.update(undone_at=now).where(Swaps.id == swap_id).returning(Swaps))
    message = f"Swapped {swap['role']} back from {swap['new']} to {swap['old']}."
    data = {"role": swap["role"], "from": swap["new"], "to": swap["old"], "undo": True}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def swaps(sql: Sql, limit: int) -> list[Row]:
    return sql.rows(Swaps.select().order_by(Swaps.id.desc()).limit(limit))


def facts(sql: Sql) -> dict[str, Row]:
    return {row["model"]: row for row in sql.rows(ModelFacts.select())}


def put_facts(sql: Sql, now: float, model: str, lifecycle: str, retires_at: float | None) -> None:
    facts = {"lifecycle": lifecycle, "retires_at": retires_at, "checked_at": now}
    sql.run(ModelFacts.upsert(model=model, **facts))


def listed(sql: Sql) -> list[str]:
    """The models that the provider last offered."""
    return list(json.loads(notes.get(sql, LISTED) or "[]"))


def put_listed(sql: Sql, models: list[str]) -> None:
    notes.put(sql, LISTED, json.dumps(models))
