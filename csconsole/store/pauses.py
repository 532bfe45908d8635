"""Pauses, by hand or by the kill switch. A `site` of None means everything."""

import json
from typing import Any

from csconsole.store import events, notes
from csconsole.store.schema.operation_tables import Pauses
from csconsole.store.sql import Row, Sql
from csconsole.text import redact

BY_HAND, RESTORED = "operator", "restored"
PAUSED = "EXISTS (SELECT 1 FROM pauses WHERE pauses.site IN ('', jobs.site))"


def is_trip(cause: str) -> bool:
    """Whether the engine stopped by itself."""
    return cause not in (BY_HAND, RESTORED)


def add(
    sql: Sql,
    now: float,
    site: str | None,
    cause: str,
    detail: str,
    evidence: dict[str, Any] | None = None,
) -> bool:
    """False if it was paused already. A trip replaces a pause by hand, to keep its evidence."""
    in_force = sql.value(Pauses.select(Pauses.cause).where(Pauses.site == (site or "")))
    if in_force and (in_force != BY_HAND or cause == BY_HAND):
        return False
    why = {"cause": cause, "detail": redact(detail), "evidence": json.dumps(evidence or {})}
    sql.run(Pauses.upsert(site=site or "", since=now, **why))
    by_hand = cause == BY_HAND
    data = {"cause": cause, "evidence": evidence or {}}
    kind = "paused" if by_hand else "tripped"
    events.add(sql, now, kind, detail, site=site, by_operator=by_hand, data=data)
    return True


def add_restored(sql: Sql, now: float, what_happened: str) -> None:
    """Pause a database that has gone back in time."""
    detail = (
        f"{what_happened} It lacks what was done and spent since, so the caps count too little, "
        "and a `once` with no `find` would repeat its action. Look through the queue, then resume."
    )
    add(sql, now, None, RESTORED, detail)
    notes.renew(sql, notes.LINK_SALT)  # It may also lack a revocation of links.


def lift(sql: Sql, now: float, site: str | None) -> bool:
    """False if there was no such pause."""
    cause = sql.value(Pauses.delete().where(Pauses.site == (site or "")).returning(Pauses.cause))
    if cause:
        message = f"Resumed {site or 'everything'}."
        events.add(sql, now, "resumed", message, site=site, by_operator=True, data={"cause": cause})
    return bool(cause)


def current(sql: Sql) -> list[Row]:
    return sql.rows(
        "SELECT nullif(site, '') AS site, cause, detail, evidence, since FROM pauses ORDER BY 1"
    )
