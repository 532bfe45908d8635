"""The ledger: each call's reservation and settlement, and the totals that caps limit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from csconsole.store.jobs import queue
from csconsole.store.sql import Sql

# How `waits_for` begins for a job behind a day or month cap that is spent.
SPENT_CAP = "cap:"
# The owner of a call in a batch. No process has this id, so the reservation outlives them all.
NO_OWNER = 0
_OF_PROCESSES = f"calls INDEXED BY calls_reserved WHERE state = 'reserved' AND owner > {NO_OWNER}"


@dataclass(frozen=True)
class Charge:
    """Who a call is for. With no site it counts against the shared day and month alone."""

    purpose: str
    role: str
    owner: int
    site: str = ""
    job_id: int | None = None
    path: str | None = None
    fallback: bool = False  # The role's fallback takes the call.


@dataclass(frozen=True)
class Use:
    spent: int = 0
    reserved: int = 0
    batched: int = 0  # the part of `reserved` that batches hold


@dataclass(frozen=True)
class Uses:
    job_tokens: Use
    job_usd: Use
    site_day: Use
    site_month: Use
    day: Use
    month: Use


@dataclass(frozen=True)
class Allowance:
    """The most that one process may spend on its calls after a given one."""

    owner: int
    after_call: int
    limit: int


@dataclass(frozen=True)
class Settlement:
    """`settled` from reported usage, `free`, or an `estimate`: with no usage, the worst case."""

    state: str
    tokens: int = 0
    cost: int = 0
    saving: int = 0
    usage: Mapping[str, int] = field(default_factory=dict)
    stop_reason: str | None = None
    error: str | None = None
    request_id: str | None = None
    stop_details: str | None = None  # JSON
    batch_saving: int = 0


USAGE = (
    *("input_tokens", "output_tokens", "cache_read_tokens"),
    *("cache_write_tokens", "cache_write_1h_tokens", "web_searches"),
)


def uses(sql: Sql, day: str, site: str, job_id: int | None = None) -> Uses:
    values = {"day": day, "month": day[:7], "site": site, "job": job_id}
    total = "SELECT cost FROM totals WHERE (period, site) ="
    (row,) = sql.rows(
        f"""SELECT
        (SELECT tokens - tokens_at_retry FROM jobs WHERE id = :job),
        sum(tokens) FILTER (WHERE job_id = :job),
        (SELECT cost - cost_at_retry FROM jobs WHERE id = :job),
        sum(cost) FILTER (WHERE job_id = :job),
        ({total} (:day, :site)), sum(cost) FILTER (WHERE site = :site AND day = :day),
        ({total} (:month, :site)), sum(cost) FILTER (WHERE site = :site AND day LIKE :month || '%'),
        ({total} (:day, '')), sum(cost) FILTER (WHERE day = :day),
        ({total} (:month, '')), sum(cost) FILTER (WHERE day LIKE :month || '%'),
        EXISTS (SELECT 1 FROM batch_totals) FROM {_OF_PROCESSES}""",
        values,
    )
    batched = _held_by_batches(sql, day, site, job_id) if row[-1] else [0] * 6
    return Uses(
        *(
            Use(row[2 * at] or 0, (row[2 * at + 1] or 0) + held, held)
            for at, held in enumerate(batched)
        )
    )


def _held_by_batches(sql: Sql, day: str, site: str, job_id: int | None) -> list[int]:
    """In the order of the fields of `Uses`."""
    cost = "(SELECT cost FROM batch_totals WHERE period = {} AND site = {})".format
    (row,) = sql.rows(
        f"""SELECT (SELECT tokens FROM batch_totals WHERE period = :job AND site = ''),
        {cost(":job", "''")}, {cost(":day", ":site")}, {cost(":month", ":site")},
        {cost(":day", "''")}, {cost(":month", "''")}""",
        {"day": day, "month": day[:7], "site": site, "job": f"#{job_id}"},
    )
    return [held or 0 for held in row]


def _hold_for_batch(
    sql: Sql, day: str, site: str, job_id: int | None, tokens: int, cost: int
) -> None:
    """Negative amounts give the room back."""
    keys = [(period, whose) for period in (day, day[:7]) for whose in {site, ""}]
    keys.append((f"#{job_id}", ""))
    sql.run_many(
        """INSERT INTO batch_totals VALUES (?, ?, ?, ?) ON CONFLICT (period, site) DO UPDATE
        SET tokens = batch_totals.tokens + excluded.tokens,
            cost = batch_totals.cost + excluded.cost""",
        [(*key, tokens, cost) for key in keys],
    )
    if tokens < 0:
        sql.run_many("DELETE FROM batch_totals WHERE period = ? AND site = ? AND tokens = 0", keys)


def allow(sql: Sql, owner: int, limit: int) -> Allowance:
    return Allowance(owner, sql.value("SELECT max(id) FROM calls") or 0, limit)


def use_of(sql: Sql, allowance: Allowance) -> Use:
    ((spent, reserved),) = sql.rows(
        """SELECT sum(cost) FILTER (WHERE state != 'reserved'),
            sum(cost) FILTER (WHERE state = 'reserved') FROM calls WHERE id > ? AND owner = ?""",
        (allowance.after_call, allowance.owner),
    )
    return Use(spent or 0, reserved or 0)


def reserve(
    sql: Sql, now: float, day: str, charge: Charge, model: str, tokens: int, cost: int, price: str
) -> int:
    if charge.owner == NO_OWNER:
        _hold_for_batch(sql, day, charge.site, charge.job_id, tokens, cost)
    return sql.insert(
        """INSERT INTO calls (purpose, role, owner, site, job_id, path, fallback, day, model, state,
            tokens, cost, price, started_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'reserved', ?, ?, ?, ?)""",
        (*vars(charge).values(), day, model, tokens, cost, price, now),
    )


def state_of(sql: Sql, call_id: int) -> str | None:
    state: str | None = sql.value("SELECT state FROM calls WHERE id = ?", (call_id,))
    return state


def settle(sql: Sql, now: float, call_id: int, settlement: Settlement) -> None:
    """Book a call on the day it was reserved. It needs no lease, as the money is spent anyway.

    An estimate is settled a second time if its owner was declared dead and then woke up.
    """
    (call,) = sql.rows("SELECT * FROM calls WHERE id = ?", (call_id,))
    kept = settlement.state == "estimate" and not settlement.usage
    tokens, cost = (call["tokens"], call["cost"]) if kept else (settlement.tokens, settlement.cost)
    sql.run(
        f"""UPDATE calls SET (state, tokens, cost, saving, stop_reason, error, finished_at,
            request_id, stop_details, batch_saving, {", ".join(USAGE)})
            = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?""",
        (
            *(settlement.state, tokens, cost, settlement.saving),
            *(settlement.stop_reason, settlement.error, now),
            *(settlement.request_id, settlement.stop_details, settlement.batch_saving),
            *(settlement.usage.get(name, 0) for name in USAGE),
            call_id,
        ),
    )
    first_time = call["state"] == "reserved"
    if not first_time:
        tokens, cost = tokens - call["tokens"], cost - call["cost"]
        for condition in queue.awaited(sql):
            # They may have waited only because of the estimate.
            if condition.startswith(SPENT_CAP):
                queue.wake_waiting_for(sql, condition)
    day, site = call["day"], call["site"]
    if first_time and call["owner"] == NO_OWNER:
        _hold_for_batch(sql, day, site, call["job_id"], -call["tokens"], -call["cost"])
    sql.run_many(
        "INSERT INTO totals VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET cost = cost + ?3",
        [(period, whose, cost) for period in (day, day[:7]) for whose in {site, ""}],
    )
    sql.run(
        """INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET calls = calls + ?5, tokens = tokens + ?6, cost = cost + ?7, saving = saving + ?8""",
        (day, site, call["role"], call["model"], first_time, tokens, cost, settlement.saving),
    )
    sql.run(
        "UPDATE jobs SET tokens = tokens + ?, cost = cost + ? WHERE id = ?",
        (tokens, cost, call["job_id"]),
    )
    queue.offer_room(sql, site)


def write_off(sql: Sql, now: float, owner: int) -> None:
    """The owner is gone, so the usage of its calls in flight will never be learned."""
    lost = Settlement("estimate", error="Its process ended before the reply was stored.")
    for call in sql.rows("SELECT id FROM calls WHERE state = 'reserved' AND owner = ?", (owner,)):
        settle(sql, now, call["id"], lost)


def write_off_silent(sql: Sql, now: float, since: float, but: int) -> bool:
    """Write off the calls of owners that have not renewed since then, as an engine would."""
    silent = sql.rows(
        f"""SELECT id FROM processes WHERE renewed_at < ? AND id != ?
        AND id IN (SELECT owner FROM {_OF_PROCESSES})""",
        (since, but),
    )
    for process in silent:
        write_off(sql, now, process["id"])
    return bool(silent)


def any_in_flight(sql: Sql) -> bool:
    return bool(sql.value("SELECT 1 FROM calls INDEXED BY calls_reserved WHERE state = 'reserved'"))
