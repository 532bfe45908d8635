"""The keys that `job.claim` has taken. Each belongs to one step, and none is ever pruned.

A cancelled job's keys are free as soon as `_GIVES_BACK` is true of it. Nothing is written until
another job takes one, so the code that ends a job need not give them back.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from csconsole.errors import Refused
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import action_steps
from csconsole.store.steps.site_memory import narrowed
from csconsole.text import one_line
from csconsole.values.step_rules import Action, Fate, as_sql, kinds_with

_PINNING = as_sql(kinds_with(Action.CANCEL, Fate.PIN))
# A follow-up job proves that an `enqueue` happened, even if that step is no longer stored.
_GIVES_BACK = f"""status = 'cancelled' AND owner IS NULL
    AND NOT EXISTS (SELECT 1 FROM jobs AS follow_up WHERE follow_up.parent_id = jobs.id)
    AND NOT EXISTS (
        SELECT 1 FROM steps WHERE job_id = jobs.id AND kind IN {_PINNING})"""


@dataclass(frozen=True)
class Claimant:
    """A `claim` step. The children of a map share its name, and differ in its path."""

    site: str
    name: str
    job_id: int
    path: str


def take(sql: Sql, claimant: Claimant, keys: Sequence[str]) -> list[str]:
    """Take the keys that are free or that a redo gives back, and return them in order.

    A step that a redo has kept takes no free key, since what used its keys may have gone out.
    """
    job_id, path = claimant.job_id, claimant.path
    returned = _take_back(sql, claimant, keys)
    query = "SELECT result FROM steps WHERE job_id = ? AND path = ? AND kept > 0 AND state = 'done'"
    if before := sql.value(query, (job_id, path)):
        action_steps.reached(sql, job_id, [path])
        return [*json.loads(before), *returned]
    free = _free(sql, claimant, keys)
    _give_back(sql, [holder for holder in free.values() if holder])
    sql.run_many(
        "INSERT INTO claims (site, name, job_id, path, key) VALUES (?, ?, ?, ?, ?)",
        [(claimant.site, claimant.name, job_id, path, key) for key in free],
    )
    taken = {*free, *returned}
    return [key for key in dict.fromkeys(keys) if key in taken]


def _take_back(sql: Sql, claimant: Claimant, keys: Sequence[str]) -> list[str]:
    """Move the job's own keys here from the steps that a redo has kept and not reached.

    A child of a map is named after its item, so an item that has changed comes under a new path.
    A key stays where it is if its child has begun an action, which the new child would repeat.
    """
    job_id, taken = claimant.job_id, list[str]()
    for key in dict.fromkeys(keys):
        holder = _holder(sql, claimant.site, claimant.name, key)
        if not holder or holder["job_id"] != job_id:
            continue
        if holder["path"] == claimant.path:  # If the step is new, the key was carried over to it.
            taken += [] if is_done(sql, claimant) else [key]
            continue
        old, scope = (job_id, holder["path"]), holder["path"].removesuffix(claimant.name)
        step = sql.row("SELECT result, kept FROM steps WHERE job_id = ? AND path = ?", old)
        had = step and step["result"]
        is_left = step and step["kept"] if had else _is_left_by_old_name(sql, job_id, scope, key)
        if is_left and not _has_acted(sql, job_id, scope):
            if had:
                rest = [each for each in json.loads(had) if each != key]
                query = "UPDATE steps SET result = ? WHERE job_id = ? AND path = ?"
                sql.run(query, (json.dumps(rest, ensure_ascii=False), *old))
            sql.run("UPDATE claims SET path = ? WHERE id = ?", (claimant.path, holder["id"]))
            taken.append(key)
    return taken


def _is_left_by_old_name(sql: Sql, job_id: int, scope: str, key: str) -> bool:
    """A key that was carried over has no step yet, so the one that first took it answers for it."""
    rows = sql.rows(
        """SELECT name, claims.path FROM claims
        JOIN steps ON steps.job_id = claims.job_id AND steps.path = claims.path
        WHERE claims.job_id = ? AND key = ? AND kept > 0""",
        (job_id, key),
    )
    return any(path == scope + name for name, path in rows)


def is_done(sql: Sql, claimant: Claimant) -> bool:
    query = "SELECT 1 FROM steps WHERE job_id = ? AND path = ? AND state = 'done'"
    return bool(sql.value(query, (claimant.job_id, claimant.path)))


def _has_acted(sql: Sql, job_id: int, scope: str) -> bool:
    query = f"""SELECT 1 FROM steps WHERE job_id = ? AND kind IN {_PINNING}
        AND state IN ('done', 'acting') AND substr(path, 1, ?) = ? LIMIT 1"""
    return bool(sql.value(query, (job_id, len(scope), scope)))


def preview(sql: Sql, claimant: Claimant, keys: Iterable[str]) -> list[str]:
    """What `take` would return to a dry run, whose earlier claims are in its steps alone."""
    steps = sql.rows(
        "SELECT path, result FROM steps WHERE job_id = ? AND kind = 'claim' AND state = 'done'",
        (claimant.job_id,),
    )
    previewed = {
        key
        for path, result in steps
        if path == claimant.name or path.endswith(f"]/{claimant.name}")
        for key in json.loads(result)
    }
    return [key for key in _free(sql, claimant, keys) if key not in previewed]


def take_again(sql: Sql, job_id: int) -> None:
    """Take back the keys of a job that is retried, because its stored steps rely on them."""
    lost = sql.rows("SELECT * FROM claims WHERE job_id = ? AND given_back ORDER BY id", (job_id,))
    holders = [_holder(sql, claim["site"], claim["name"], claim["key"]) for claim in lost]
    for claim, holder in zip(lost, holders, strict=True):
        if holder and not _gives_back(sql, holder["job_id"]):
            raise Refused(
                f"Cannot retry job {job_id}: its claims were given back or forgotten, and "
                f'job {holder["job_id"]} now has "{one_line(claim["key"], 80)}" under '
                f'"{claim["name"]}". Enqueue a new job for the keys that are still free.'
            )
    _give_back(sql, [holder for holder in holders if holder])
    sql.run("UPDATE claims SET given_back = 0 WHERE job_id = ? AND given_back", (job_id,))


def page(
    sql: Sql, site: str | None, keys: Sequence[str], before: int | None, limit: int
) -> list[Row]:
    """The claims that stand, newest first."""
    where, values = narrowed(site, keys)
    if before is not None:
        where += f" AND id < {before:d}"
    return sql.rows(
        f"""SELECT id, site, name, key, job_id FROM claims WHERE {where} AND NOT given_back
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = claims.job_id AND {_GIVES_BACK})
        ORDER BY id DESC LIMIT {limit:d}""",
        values,
    )


def forget(sql: Sql, site: str, keys: Sequence[str]) -> int:
    """The rows stay, so that a retry of their job takes the keys again or is refused."""
    where, values = narrowed(site, keys)
    where += " AND NOT given_back"
    if held := sql.row(
        f"""SELECT key, job_id FROM claims WHERE {where} AND EXISTS (
            SELECT 1 FROM jobs WHERE jobs.id = claims.job_id
            AND (owner IS NOT NULL OR status IN ('queued', 'running', 'quarantined'))) LIMIT 1""",
        values,
    ):
        raise Refused(
            f'Job {held["job_id"]} has claimed "{one_line(held["key"], 80)}" and has not ended, so '
            "nothing was forgotten. Let it end, or cancel it."
        )
    return sql.run(f"UPDATE claims SET given_back = 1 WHERE {where}", values)


def _free(sql: Sql, claimant: Claimant, keys: Iterable[str]) -> dict[str, Row | None]:
    """Each free key, with the claim of the cancelled job that had it, if one did."""
    holders = {key: _holder(sql, claimant.site, claimant.name, key) for key in keys}
    jobs = {holder["job_id"] for holder in holders.values() if holder}
    giving = {job_id for job_id in jobs if _gives_back(sql, job_id)}
    return {key: held for key, held in holders.items() if not held or held["job_id"] in giving}


def _holder(sql: Sql, site: str, name: str, key: str) -> Row | None:
    return sql.row(
        """SELECT id, job_id, path FROM claims
        WHERE site = ? AND name = ? AND key = ? AND NOT given_back""",
        (site, name, key),
    )


def _gives_back(sql: Sql, job_id: int) -> bool:
    return bool(sql.value(f"SELECT 1 FROM jobs WHERE id = ? AND {_GIVES_BACK}", (job_id,)))


def _give_back(sql: Sql, claims: Iterable[Row]) -> None:
    sql.run_many("UPDATE claims SET given_back = 1 WHERE id = ?", [(row["id"],) for row in claims])
