"""What the kill switch has counted of each site and pipeline. A `site` of None means every site."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from csconsole.store import notes
from csconsole.store.schema.watch_tables import Excused, Tallies
from csconsole.store.sql import Cached, Row, Sql
from csconsole.values.lineups import SIDE, STAND_IN
from csconsole.values.records import LeasedJob

_OWN = f"state = 'settled' AND purpose != '{SIDE}' AND purpose != '{STAND_IN}'"
# Only an engine's jobs are in `stranded`, so those of `csconsole run` have no time.
_NEIGHBOUR = """SELECT id, reason, step, cost > cost_at_retry AS paid,
    (SELECT at FROM stranded WHERE job_id = jobs.id) AS stopped_at FROM jobs NOT INDEXED"""
_ABOUT_JOB = f"""SELECT cost_at_retry > 0 AS retried,
        iif(cost = 0, 0, min(cost - cost_at_retry, (SELECT coalesce(sum(cost), 0) FROM calls
            WHERE job_id = ?1 AND {_OWN}
            AND NOT (pipeline = 'studio.article' AND path IN ('reword', 'overlap'))))) AS cost,
        iif(cost = 0, 0, (SELECT coalesce(max(
                input_tokens + cache_read_tokens + cache_write_tokens + cache_write_1h_tokens
            ), 0) FROM (
                SELECT min(id) AS first_id FROM calls
                WHERE job_id = ?1 AND {_OWN} AND purpose != 'judge' GROUP BY path
            ) CROSS JOIN calls ON calls.id = first_id)) AS size,
        cost > 0 AND EXISTS (SELECT 1 FROM calls WHERE job_id = ?1
            AND (fallback = 1 OR purpose = '{STAND_IN}')) AS by_stand_in,
        EXISTS (SELECT 1 FROM excused WHERE job_id = ?1) AS excused
    FROM jobs WHERE id = ?1"""


class Spent(NamedTuple):
    job_id: int
    cost: int
    whole: bool  # It was done with no retry and no stand-in, so its cost may count as usual.
    size: int  # the tokens of its largest prompt; 0 if that is not known


class Usual(NamedTuple):
    """A job of the baseline."""

    cost: int
    size: int


@dataclass
class Counters:
    rejected: list[int] = field(default_factory=list)  # or crashed
    recent: list[Spent] = field(default_factory=list)
    usual: tuple[Usual, ...] = ()


def about_job(sql: Sql, job_id: int) -> Row:
    """All that the kill switch needs of it, in one statement, since it runs for every job.

    The cost leaves out estimates: a crash books the worst case of every call in flight.
    It leaves out the calls of `cheaper` too, which must trip nothing.
    The size is of each step's first call, so that retries and an agent's turns excuse no cost.
    An article that gave way to another page paid only to ask, and would make the rest look dear.
    """
    (job,) = sql.rows(_ABOUT_JOB, (job_id,))
    return job


def _load(sql: Sql, keys: Sequence[tuple[str, str]]) -> list[Counters]:
    query = "SELECT rejected, recent, usual FROM tallies WHERE site = ? AND pipeline = ?"
    return [_from_lists(*map(json.loads, sql.row(query, key) or ["[]"] * 3)) for key in keys]


def _from_lists(rejected: list[int], recent: list[Any], usual: list[Any]) -> Counters:
    return Counters(rejected, [Spent(*job) for job in recent], tuple(Usual(*job) for job in usual))


def _save(sql: Sql, tallies: Mapping[tuple[str, str], Counters]) -> None:
    sql.run_many(
        "REPLACE INTO tallies (site, pipeline, rejected, recent, usual) VALUES (?, ?, ?, ?, ?)",
        [(*key, *map(json.dumps, vars(counted).values())) for key, counted in tallies.items()],
    )


_TALLIES = Cached("tallies", _load, _save)


def of(sql: Sql, site: str, pipeline: str) -> Counters:
    """Whoever changes them must `save` them."""
    return _TALLIES.get(sql, (site, pipeline))[0]


def save(sql: Sql, site: str, pipeline: str, counted: Counters) -> None:
    _TALLIES.put(sql, {(site, pipeline): counted})


def reasons_of(sql: Sql, job_ids: list[int]) -> set[str | None]:
    query = "SELECT reason FROM jobs WHERE id IN (SELECT value FROM json_each(?))"
    return {row["reason"] for row in sql.rows(query, (json.dumps(job_ids),))}


def has_done_between(sql: Sql, job: LeasedJob, other_id: int) -> bool:
    """Whether a job of the same site and pipeline that was queued between these two is done."""
    query = """SELECT 1 FROM jobs WHERE id > ? AND id < ? AND status = 'done'
        AND site = ? AND pipeline = ? LIMIT 1"""
    return bool(sql.value(query, (*sorted((job.id, other_id)), job.site, job.pipeline)))


def as_neighbour(sql: Sql, job_id: int) -> Row:
    return sql.rows(f"{_NEIGHBOUR} WHERE id = ?", (job_id,))[0]


def neighbours(sql: Sql, job: LeasedJob, most: int) -> list[list[Row]]:
    """Its pipeline's jobs before it and after it, nearest first, that have paid or still may."""
    return [
        sql.rows(
            f"""{_NEIGHBOUR} WHERE site = ? AND pipeline = ? AND NOT dry_run
            AND (cost > cost_at_retry AND status != 'cancelled'
                OR status = 'queued' OR status = 'running') AND {side} LIMIT ?""",
            (job.site, job.pipeline, job.id, most),
        )
        for side in ("id < ? ORDER BY id DESC", "id > ? ORDER BY id")
    ]


def act_raised(sql: Sql, job_id: int, path: str) -> bool:
    """Whether the step's last attempt was an `act` that raised, and not a transient error."""
    query = "SELECT outcome FROM attempts WHERE job_id = ? AND path = ? ORDER BY id DESC LIMIT 1"
    return bool(sql.value(query, (job_id, path)) == "unknown")


def resumed_at(sql: Sql, site: str) -> float:
    return max(float(notes.get(sql, f"resumed:{each}") or 0) for each in ("", site))


def reset(sql: Sql, now: float, site: str | None) -> None:
    """Reset the counters, and exempt the jobs that are under way from them. Baselines stay."""
    notes.put(sql, f"resumed:{site or ''}", str(now))
    sql.run(Tallies.update(rejected="[]", recent="[]").where(Tallies.matching(site=site)))
    sql.run(
        """INSERT OR IGNORE INTO excused SELECT id FROM jobs
        WHERE status IN ('queued', 'running', 'quarantined') AND site = coalesce(?, site)
            AND (status = 'running' OR tokens > tokens_at_retry)""",
        (site,),
    )


def is_exempt(sql: Sql, job_id: int) -> bool:
    return bool(sql.value("SELECT 1 FROM excused WHERE job_id = ?", (job_id,)))


def end_exemption(sql: Sql, job_id: int) -> None:
    sql.run(Excused.delete().where(Excused.job_id == job_id))


def forget_usual_cost(sql: Sql, site: str, pipeline: str | None) -> int:
    """Returns for how many pipelines."""
    wanted = Tallies.matching(site=site, pipeline=pipeline)
    return sql.run(Tallies.update(recent="[]", usual="[]").where(wanted))


def names(sql: Sql) -> list[Row]:
    return sql.rows("SELECT site, pipeline, NULL AS step FROM tallies")


def prune(sql: Sql) -> None:
    """Drop the exemptions of cancelled jobs, which never reach the kill switch."""
    sql.run(
        "DELETE FROM excused WHERE (SELECT status FROM jobs WHERE id = job_id) = 'cancelled'",
    )
