"""The sums behind `costs`. Each call adds to one row as it settles, and no row is ever pruned."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from csconsole.store.sql import Row, Sql
from csconsole.values.lineups import DISPENSABLE, SIDE, STAND_IN
from csconsole.values.step_paths import without_items

# Every time zone's day begins at a multiple of this.
QUARTER_HOUR = 900
# The pipeline, step and code of what was pruned before this table was kept. No name has a tab.
PRUNED = "\tpruned"
_JUDGE = "judge"
_IS_ANSWER = f"stop_reason IS NOT NULL AND purpose != '{SIDE}' AND purpose != '{_JUDGE}'"
# What `book` and `key_of` need of a call.
ABOUT_A_CALL = f"""calls.job_id, calls.path, purpose, calls.site, role, model, day, price, pipeline,
        booked, coalesce(steps.code, jobs.code) AS code, steps.attempts, EXISTS (
            SELECT 1 FROM calls AS other WHERE other.job_id = calls.job_id
            AND other.path = calls.path AND {_IS_ANSWER}) AS was_answered
    FROM calls LEFT JOIN jobs ON jobs.id = calls.job_id
    LEFT JOIN steps ON steps.job_id = calls.job_id AND steps.path = calls.path"""


class Key(NamedTuple):
    day: str
    site: str
    pipeline: str
    step: str
    code: str
    role: str
    model: str


@dataclass
class Sums:
    """The schema says what each field means."""

    calls: int = 0
    tokens: int = 0
    cost: int = 0
    cache_saving: int = 0
    batch_saving: int = 0
    cheaper_saving: int = 0
    retry_cost: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    output_cost: int = 0
    first_tries: int = 0
    first_rejected: int = 0
    jobs: int = 0


_SUMS = [field.name for field in fields(Sums)]
# A job has one site and pipeline, but may have several of each of these.
_COUNTED_APART = ("step", "code", "role", "model")
_COLUMNS = [*_SUMS, *(f"{name}_jobs" for name in _COUNTED_APART)]
_ADD = f"""INSERT INTO costs ({", ".join([*Key._fields, *_COLUMNS])})
    VALUES ({", ".join("?" * (len(Key._fields) + len(_COLUMNS)))}) ON CONFLICT DO UPDATE
    SET {", ".join(f"{name} = {name} + excluded.{name}" for name in _COLUMNS)}"""


def key_of(call: Row) -> Key:
    """A call of no job has its purpose for a step."""
    step = without_items(call["path"]) if call["pipeline"] and call["path"] else call["purpose"]
    pipeline, code = call["pipeline"] or "", call["code"] or ""
    return Key(call["day"], call["site"], pipeline, step, code, call["role"], call["model"])


def book(sql: Sql, call: Row, sums: Sums, has_answered: bool) -> str | None:
    """Add a settlement, whose sums are those of the ledger. Returns the job's new `booked`."""
    key, purpose, booked = key_of(call), call["purpose"], call["booked"] or ""
    is_answer = has_answered and purpose not in (SIDE, _JUDGE) and call["job_id"] is not None
    sums.first_tries = int(is_answer and not call["was_answered"])
    if purpose in DISPENSABLE:
        sums.cheaper_saving = -sums.cost
        if not sums.first_tries:  # The step's text is no longer for being sent to another model.
            sums.input_tokens = sums.output_tokens = 0
    elif call["attempts"] or not (sums.calls and has_answered):
        sums.retry_cost, sums.input_tokens, sums.output_tokens = sums.cost, 0, 0
    sums.output_cost = min(sums.cost, round(sums.output_tokens * _output_price(call["price"])))
    if call["job_id"] is None:
        add(sql, key, sums)
        return None
    new = ["" if mark in booked else mark for mark in _marks(key)]
    sums.jobs = int(not booked)
    add(sql, key, sums, [1 if mark else 0 for mark in new])
    return booked + "".join(new)


def add(sql: Sql, key: Key, sums: Sums, jobs_apart: Iterable[int] = (0, 0, 0, 0)) -> None:
    sql.run(_ADD, (*key, *vars(sums).values(), *jobs_apart))


def add_rejection(sql: Sql, job_id: int, path: str, attempt_id: int) -> None:
    """It counts only if it is of the step's first answer. So a pass costs no statement."""
    call = sql.row(
        f"""SELECT attempt_id, {ABOUT_A_CALL} WHERE calls.id = (
            SELECT min(id) FROM calls WHERE job_id = ? AND path = ? AND {_IS_ANSWER})""",
        (job_id, path),
    )
    if call and call["attempt_id"] == attempt_id:
        add(sql, key_of(call), Sums(first_rejected=1))


def add_cheaper_saving(sql: Sql, job_id: int, path: str, own_cost: int) -> None:
    """A cheap model has answered, in place of one that would have cost so much."""
    call = sql.row(
        f"""SELECT {ABOUT_A_CALL} WHERE calls.id = (SELECT min(id) FROM calls
            WHERE job_id = ? AND path = ? AND purpose = '{STAND_IN}' AND attempt_id IS NULL)""",
        (job_id, path),
    )
    if call:
        add(sql, key_of(call), Sums(cheaper_saving=own_cost))


def add_review(sql: Sql, now: float, job: Row, verdict: str) -> None:
    sql.run(
        "INSERT INTO review_verdicts (at, site, pipeline, code, verdict) VALUES (?, ?, ?, ?, ?)",
        (now, job["site"], job["pipeline"], job["code"] or "", verdict),
    )


def of_step(sql: Sql, since: str, site: str, pipeline: str, step: str, role: str) -> list[int]:
    """What the cache has saved it, its first answers, how many were rejected, and its calls."""
    (sums,) = sql.rows(
        """SELECT sum(cache_saving), sum(first_tries), sum(first_rejected), sum(calls) FROM costs
        WHERE day >= ? AND site = ? AND pipeline = ? AND step = ? AND role = ?""",
        (since, site, pipeline, step, role),
    )
    return [int(each or 0) for each in sums]


def by_day(
    sql: Sql, by: str, first: str, last: str, site: str | None, pipeline: str | None
) -> list[Row]:
    """Each row has a day, two parts of a name, and then the fields of `Sums`."""
    names = {"step": "pipeline, step", "week": "'', ''"}.get(by, f"'', {by}")
    groups = {"step": "day, pipeline, step", "week": "day"}.get(by, f"day, {by}")
    jobs = f"{by}_jobs" if by in _COUNTED_APART else "jobs"
    sums = ", ".join(f"sum({jobs if name == 'jobs' else name})" for name in _SUMS)
    return sql.rows(
        f"""SELECT day, {names}, {sums} FROM costs WHERE day >= ? AND day <= ?
        AND site = coalesce(?, site) AND pipeline = coalesce(?, pipeline) GROUP BY {groups}""",
        (first, last, site, pipeline),
    )


def reviews(
    sql: Sql, since: float, until: float, site: str | None, pipeline: str | None
) -> list[Row]:
    return sql.rows(
        f"""SELECT quarter, site, pipeline, code, verdict, count(*) AS reviews FROM (
            SELECT CAST(at / {QUARTER_HOUR} AS INTEGER) AS quarter, site, pipeline, code, verdict
            FROM review_verdicts WHERE at >= ? AND at < ?
            AND site = coalesce(?, site) AND pipeline = coalesce(?, pipeline)
        ) GROUP BY quarter, site, pipeline, code, verdict""",
        (since, until, site, pipeline),
    )


@lru_cache(maxsize=1024)
def _marks(key: Key) -> list[str]:
    return [f"{crc32(f'{kind} {getattr(key, kind)}'.encode()):08x}" for kind in _COUNTED_APART]


@lru_cache(maxsize=64)
def _output_price(stored: str) -> float:
    """Nano-dollars a token."""
    return float(json.loads(stored)["output"]) * 1000
