"""Golden comparisons and the replies bought for them, swaps, and what is known of each model."""

import json
from collections.abc import Iterable

from csconsole.store import events, notes
from csconsole.store.sql import Row, Sql

KEPT_COMPARISONS = 20  # for each role
LISTED = "listed_models"


def reply(sql: Sql, key: str, since: float) -> Row | None:
    return sql.row("SELECT * FROM golden_replies WHERE key = ? AND bought_at >= ?", (key, since))


def keep_reply(
    sql: Sql, now: float, key: str, text: str, stop_reason: str, cost: int, seconds: float
) -> None:
    values = (key, text, stop_reason, cost, seconds, now)
    sql.run("REPLACE INTO golden_replies VALUES (?, ?, ?, ?, ?, ?)", values)


def drop_replies(sql: Sql, keys: Iterable[str], before: float) -> None:
    """These, and all that are older."""
    sql.run_many("DELETE FROM golden_replies WHERE key = ?", [(key,) for key in keys])
    sql.run("DELETE FROM golden_replies WHERE bought_at < ?", (before,))


def add_comparison(sql: Sql, role: str, body: str) -> None:
    sql.run("INSERT INTO comparisons (role, body) VALUES (?, ?)", (role, body))
    sql.run(
        """DELETE FROM comparisons WHERE id IN
        (SELECT id FROM comparisons WHERE role = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
        (role, KEPT_COMPARISONS),
    )


def comparisons(sql: Sql, role: str | None, limit: int) -> list[str]:
    rows = sql.rows(
        "SELECT body FROM comparisons WHERE role = coalesce(?, role) ORDER BY id DESC LIMIT ?",
        (role, limit),
    )
    return [row["body"] for row in rows]


def add_swap(
    sql: Sql, now: float, role: str, old: str, new: str, literal: str, forced: bool, evidence: str
) -> Row:
    (swap,) = sql.rows(
        """INSERT INTO swaps (at, role, old, new, old_literal, forced, evidence)
        VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING *""",
        (now, role, old, new, literal, forced, evidence),
    )
    message = f"Swapped {role} from {old} to {new}{', by force' * forced}. {evidence}"
    data = {"role": role, "from": old, "to": new, "forced": forced}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def last_swap_in_force(sql: Sql) -> Row | None:
    return sql.row("SELECT * FROM swaps WHERE undone_at IS NULL ORDER BY id DESC LIMIT 1")


def undo_swap(sql: Sql, now: float, swap_id: int) -> Row:
    (swap,) = sql.rows("UPDATE swaps SET undone_at = ? WHERE id = ? RETURNING *", (now, swap_id))
    message = f"Swapped {swap['role']} back from {swap['new']} to {swap['old']}."
    data = {"role": swap["role"], "from": swap["new"], "to": swap["old"], "undo": True}
    events.add(sql, now, "swap", message, by_operator=True, data=data)
    return swap


def swaps(sql: Sql, limit: int) -> list[Row]:
    return sql.rows("SELECT * FROM swaps ORDER BY id DESC LIMIT ?", (limit,))


def facts(sql: Sql) -> dict[str, Row]:
    return {row["model"]: row for row in sql.rows("SELECT * FROM model_facts")}


def put_facts(sql: Sql, now: float, model: str, lifecycle: str, retires_at: float | None) -> None:
    sql.run("REPLACE INTO model_facts VALUES (?, ?, ?, ?)", (model, lifecycle, retires_at, now))


def listed(sql: Sql) -> list[str]:
    """The models that the provider last offered."""
    return list(json.loads(notes.get(sql, LISTED) or "[]"))


def put_listed(sql: Sql, models: list[str]) -> None:
    notes.put(sql, LISTED, json.dumps(models))
