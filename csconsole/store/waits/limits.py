"""`[limits]`: which attempt may begin, among all jobs, sites and machines.

An attempt counts from when it takes its turn until a window after a time by which it had surely
begun, so no delay in between can crowd a window. A job that finds no room waits in line, as a row.
Shortly before there is room, the next in line is woken, and an offer keeps its place.
"""

import json
import math
from collections.abc import Iterable

from csconsole.config.settings import LimitTable
from csconsole.store import notes
from csconsole.store.jobs import queue
from csconsole.store.sql import Row, Sql

# How `waits_for` begins for a job in line. The limit's name follows.
LINE = "limit:"
# A job is woken so long before its turn, and a worker waits about so long for one.
LEAD_SECONDS = 0.15
OFFER_SECONDS = 1.0  # After this an offer keeps no place, though its job still skips the line.
FORGOTTEN_SECONDS = 3600
CLOCK_SLACK_SECONDS = 5.0
# A line under a rate per second moves evenly, a little faster than the rate. Otherwise each
# second's turns would all go at once, and another site would wait for the next second.
PACE = 0.9


def take(
    sql: Sql, now: float, name: str, limit: LimitTable, job_id: int, owner: int, is_direct: bool
) -> tuple[int | None, float]:
    """The id of the turn, or else the seconds after which to ask again: infinity to wait in line.

    A command that someone is waiting for never joins the line.
    """
    _tidy(sql, now, name, limit)
    query = "SELECT min(id) FROM limit_turns WHERE name = ? AND state = 'offered' AND job_id = ?"
    if offer_id := sql.value(query, (name, job_id)):
        sql.run("DELETE FROM limit_turns WHERE id = ?", (offer_id,))
    goes_first = offer_id or is_direct
    if not goes_first and _next_in_line(sql, name, ""):
        return None, math.inf
    seconds = _free_at(sql, now, name, limit, 0 if goes_first else _offers(sql, now, name)) - now
    if seconds <= 0:
        started = "INSERT INTO limit_turns (name, job_id, state, owner) VALUES (?, ?, 'running', ?)"
        return sql.insert(started, (name, job_id, owner)), 0
    if is_direct:
        seconds = LEAD_SECONDS if seconds == math.inf else min(seconds, OFFER_SECONDS)
    elif seconds > 2 * LEAD_SECONDS:
        return None, math.inf
    _keep_place(sql, name, job_id, now + seconds)
    return None, seconds


def began(sql: Sql, now: float, turn: int) -> None:
    sql.run(
        "UPDATE limit_turns SET counted_at = ? WHERE id = ? AND counted_at IS NULL", (now, turn)
    )


def end(sql: Sql, now: float, turn: int, owner: int) -> None:
    _end(sql, now, "id = ?2 AND owner = ?3", turn, owner)


def end_those_of_process(sql: Sql, now: float, owner: int) -> None:
    _end(sql, now, "owner = ?2", owner)


def after_run(sql: Sql, now: float, names: Iterable[str], job_id: int, was_isolated: bool) -> None:
    """A thread that has timed out keeps its turn until it ends. A run's own process is gone."""
    for name in names:
        query = "DELETE FROM limit_turns WHERE name = ? AND state = 'offered' AND job_id = ?"
        sql.run(query, (name, job_id))
        if was_isolated:
            _end(sql, now, "name = ?2 AND job_id = ?3", name, job_id)


def next_offer(sql: Sql, now: float, name: str, limit: LimitTable) -> float:
    """When `offer` will have a job to wake, unless something changes. It may be infinity."""
    if not _next_in_line(sql, name, ""):
        return math.inf
    paced_to, _ = _progress(sql, now, name)
    return max(paced_to, _free_at(sql, now, name, limit, _offers(sql, now, name))) - LEAD_SECONDS


def offer(sql: Sql, now: float, name: str, limit: LimitTable) -> None:
    """Wake as many jobs as are about to have room. Their sites take turns."""
    while (due := next_offer(sql, now, name, limit)) <= now:
        job = _next_in_line(sql, name, _progress(sql, now, name)[1])
        assert job
        turn_at = max(now, due + LEAD_SECONDS)
        _keep_place(sql, name, job["id"], turn_at)
        queue.wake_job(sql, job["id"], LINE + name)
        paced_to = (
            turn_at + PACE / limit.starts if limit.starts and limit.window_seconds == 1 else 0
        )
        notes.put(sql, LINE + name, json.dumps([paced_to, job["site"]]))


def follow_clock(sql: Sql, jump: float) -> None:
    """A clock that jumps forward must not empty the windows."""
    sql.run("UPDATE limit_turns SET counted_at = counted_at + ?", (jump,))


def _free_at(sql: Sql, now: float, name: str, limit: LimitTable, ahead: int) -> float:
    """When there is room behind so many others. Infinity if that depends on a running attempt."""
    ((running, begun),) = sql.rows(
        "SELECT count(*), count(counted_at) FROM limit_turns WHERE name = ? AND state = 'running'",
        (name,),
    )
    if limit.concurrency and running + ahead >= limit.concurrency:
        return math.inf
    if limit.starts is None:
        return now
    if (room := limit.starts - (running - begun) - ahead) <= 0:
        return math.inf
    in_the_way: float | None = sql.value(
        """SELECT counted_at FROM limit_turns WHERE name = ? AND state IN ('running', 'ended')
        AND counted_at > ? ORDER BY counted_at DESC LIMIT 1 OFFSET ?""",
        (name, now - limit.window_seconds, room - 1),
    )
    return now if in_the_way is None else in_the_way + limit.window_seconds


def _offers(sql: Sql, now: float, name: str) -> int:
    query = """SELECT count(*) FROM limit_turns
        WHERE name = ? AND state = 'offered' AND counted_at BETWEEN ? AND ?"""
    offers: int = sql.value(query, (name, now, now + CLOCK_SLACK_SECONDS))
    return offers


def _keep_place(sql: Sql, name: str, job_id: int, turn_at: float) -> None:
    sql.run(
        "INSERT INTO limit_turns (name, job_id, state, counted_at) VALUES (?, ?, 'offered', ?)",
        (name, job_id, turn_at + OFFER_SECONDS),
    )


def _next_in_line(sql: Sql, name: str, last_site: str) -> Row | None:
    """Of the first site after that one which is not paused. It hops over those that are."""
    paused = {row["site"] for row in sql.rows("SELECT site FROM pauses")}
    for site in () if "" in paused else dict.fromkeys((last_site, "")):
        while job := sql.row(
            """SELECT id, site FROM jobs INDEXED BY jobs_in_line WHERE waits_for = ? AND site > ?
            ORDER BY site, priority DESC, id LIMIT 1""",
            (LINE + name, site),
        ):
            if (site := job["site"]) not in paused:
                return job
    return None


def _progress(sql: Sql, now: float, name: str) -> tuple[float, str]:
    """The earliest time for the line's next turn, and the site that had the last."""
    paced_to, site = json.loads(notes.get(sql, LINE + name) or '[0, ""]')
    return (0 if paced_to > now + CLOCK_SLACK_SECONDS else paced_to), site


def _end(sql: Sql, now: float, which: str, *values: object) -> None:
    sql.run(
        f"""UPDATE limit_turns SET state = 'ended', counted_at = coalesce(counted_at, ?1)
        WHERE {which} AND state = 'running'""",
        (now, *values),
    )


def _tidy(sql: Sql, now: float, name: str, limit: LimitTable) -> None:
    old = "DELETE FROM limit_turns WHERE name = ? AND state = ? AND counted_at <= ?"
    sql.run(old, (name, "ended", now - limit.window_seconds))
    sql.run(old, (name, "offered", now - FORGOTTEN_SECONDS))


def restart_turns_from_the_future(sql: Sql, now: float) -> None:
    """The clock was set back while no engine was watching."""
    sql.run("UPDATE limit_turns SET counted_at = ?1 WHERE counted_at > ?1", (now,))
