"""The ledger: each call's reservation and settlement, and the totals that caps limit."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from operator import itemgetter
from typing import NamedTuple

from csconsole.store import cost_sums
from csconsole.store.jobs import queue
from csconsole.store.sql import Cached, Sql
from csconsole.values.frozen import frozen
from csconsole.values.records import ROOM, USAGE
from csconsole.values.states import CallState

# How `waits_for` begins for a job behind a day or month cap that is spent.
SPENT_CAP = "cap:"
# The owner of a call in a batch. No process has this id, so the reservation outlives them all.
NO_OWNER = 0
_OF_PROCESSES = f"calls INDEXED BY calls_reserved WHERE state = 'reserved' AND owner > {NO_OWNER}"


@frozen
class Charge:
    """Who a call is for. With no site it counts against the shared day and month alone."""

    purpose: str
    role: str
    owner: int
    site: str = ""
    job_id: int | None = None
    path: str | None = None
    fallback: bool = False  # The role's fallback takes the call.


class Use(NamedTuple):
    spent: int = 0
    reserved: int = 0
    batched: int = 0  # the part of `reserved` that batches hold


@frozen
class Uses:
    job_tokens: Use
    job_usd: Use
    site_day: Use
    site_month: Use
    day: Use
    month: Use


@frozen
class Allowance:
    """The most that one process may spend on its calls after a given one."""

    owner: int
    after_call: int
    limit: int


@frozen
class Settlement:
    """An estimate with no usage keeps the worst case that was reserved."""

    state: CallState
    tokens: int = 0
    cost: int = 0
    saving: int = 0
    usage: Mapping[str, int] = field(default_factory=dict)
    stop_reason: str | None = None
    error: str | None = None
    request_id: str | None = None
    stop_details: str | None = None  # JSON
    batch_saving: int = 0


_Amount = tuple[int, int]  # tokens and cost
_Whose = tuple[str, str]  # a period and a site
_Total = tuple[int, int]  # spent and reserved

_NO_USAGE, _COUNTS = dict.fromkeys(USAGE, 0), itemgetter(*USAGE)
_INPUTS = itemgetter(
    "input_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens"
)

_OF_JOB = """SELECT tokens - tokens_at_retry, reserved_tokens, cost - cost_at_retry, reserved_cost,
    EXISTS (SELECT 1 FROM batch_totals) FROM (SELECT 1) LEFT JOIN jobs ON id = ?"""
_TO_SETTLE = f"""SELECT calls.owner, calls.state, calls.tokens, calls.cost, saving, batch_saving,
    EXISTS (SELECT 1 FROM jobs WHERE waits_for = '{ROOM}') AS is_room_awaited,
    {cost_sums.ABOUT_A_CALL} WHERE calls.id = ?"""
_SETTLE = f"""UPDATE calls SET (state, tokens, cost, saving, stop_reason, error, finished_at,
    request_id, stop_details, batch_saving, {", ".join(USAGE)})
    = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"""


def _load_totals(sql: Sql, keys: Sequence[_Whose]) -> list[_Total]:
    wanted = " OR ".join(["period = ? AND site = ?"] * len(keys))
    query = f"SELECT period, site, cost, reserved FROM totals WHERE {wanted}"
    found = {(row[0], row[1]): (row[2], row[3]) for row in sql.rows(query, sum(keys, ()))}
    return [found.get(key, (0, 0)) for key in keys]


def _save_totals(sql: Sql, totals: Mapping[_Whose, _Total]) -> None:
    sql.run_many(
        """INSERT INTO totals (period, site, cost, reserved) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET cost = ?3, reserved = ?4""",
        [(*key, *total) for key, total in totals.items()],
    )


_TOTALS = Cached("totals", _load_totals, _save_totals)


def _totals_for(day: str, site: str) -> tuple[_Whose, ...]:
    """In the order of the fields of `Uses`. With no site, the first two are the last two."""
    return (day, site), (day[:7], site), (day, ""), (day[:7], "")


def uses(sql: Sql, day: str, site: str, job_id: int | None = None) -> Uses:
    """From running totals, so it takes as long with thousands of calls in flight as with none."""
    ((tokens, its_tokens, cost, its_cost, has_batches),) = sql.rows(_OF_JOB, (job_id,))
    of_job = (tokens or 0, its_tokens or 0), (cost or 0, its_cost or 0)
    totals = (*of_job, *_TOTALS.get(sql, *_totals_for(day, site)))
    batched = _held_by_batches(sql, day, site, job_id) if has_batches else [0] * 6
    return Uses(*[Use(*total, held) for total, held in zip(totals, batched, strict=True)])


def _add_up(
    sql: Sql,
    day: str,
    site: str,
    job_id: int | None,
    spent: _Amount,
    reserved: _Amount,
    booked: str | None = None,
) -> None:
    keys = _totals_for(day, site)
    totals = [(cost + spent[1], held + reserved[1]) for cost, held in _TOTALS.get(sql, *keys)]
    _TOTALS.put(sql, dict(zip(keys, totals, strict=True)))
    sql.run(
        """UPDATE jobs SET booked = coalesce(?, booked), tokens = tokens + ?, cost = cost + ?,
        reserved_tokens = reserved_tokens + ?, reserved_cost = reserved_cost + ? WHERE id = ?""",
        (booked, *spent, *reserved, job_id),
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
    _add_up(sql, day, charge.site, charge.job_id, spent=(0, 0), reserved=(tokens, cost))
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
    (call,) = sql.rows(_TO_SETTLE, (call_id,))
    usage = settlement.usage or _NO_USAGE
    kept = settlement.state == CallState.ESTIMATE and not settlement.usage
    tokens, cost = (call["tokens"], call["cost"]) if kept else (settlement.tokens, settlement.cost)
    sql.run(
        _SETTLE,
        (
            *(settlement.state, tokens, cost, settlement.saving),
            *(settlement.stop_reason, settlement.error, now),
            *(settlement.request_id, settlement.stop_details, settlement.batch_saving),
            *_COUNTS(usage),
            call_id,
        ),
    )
    first_time = call["state"] == CallState.RESERVED
    if not first_time:
        tokens, cost = tokens - call["tokens"], cost - call["cost"]
        for condition in queue.awaited(sql):
            # They may have waited only because of the estimate.
            if condition.startswith(SPENT_CAP):
                queue.wake_waiting_for(sql, condition)
    day, site = call["day"], call["site"]
    if first_time and call["owner"] == NO_OWNER:
        _hold_for_batch(sql, day, site, call["job_id"], -call["tokens"], -call["cost"])
    freed = (-call["tokens"], -call["cost"]) if first_time else (0, 0)
    sums = cost_sums.Sums(
        *(int(first_time), tokens, cost),
        cache_saving=settlement.saving - call["saving"],
        batch_saving=settlement.batch_saving - call["batch_saving"],
        input_tokens=sum(_INPUTS(usage)),
        output_tokens=usage["output_tokens"],
    )
    booked = cost_sums.book(sql, call, sums, has_answered=settlement.stop_reason is not None)
    _add_up(sql, day, site, call["job_id"], spent=(tokens, cost), reserved=freed, booked=booked)
    if call["is_room_awaited"]:
        queue.offer_room(sql, site)


def write_off(sql: Sql, now: float, owner: int) -> None:
    """The owner is gone, so the usage of its calls in flight will never be learned."""
    lost = Settlement(CallState.ESTIMATE, error="Its process ended before the reply was stored.")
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


def is_calling(sql: Sql, model: str) -> bool:
    """A probe is too small to show what a model costs, so it does not count."""
    query = f"SELECT 1 FROM {_OF_PROCESSES} AND model = ? AND purpose != 'probe' LIMIT 1"
    return bool(sql.value(query, (model,)))


def any_in_flight(sql: Sql) -> bool:
    return bool(sql.value("SELECT 1 FROM calls INDEXED BY calls_reserved WHERE state = 'reserved'"))
