"""Adding jobs, and waking those that wait."""

from collections.abc import Mapping
from functools import cache
from itertools import chain

from csconsole.store.sql import Sql
from csconsole.values.records import ROOM, NewJob
from csconsole.values.states import PARKED, WAITS, Reason

# How `waits_for` begins for a run that waits for another run of its schedule. The name follows.
SCHEDULE = "schedule:"
IN_A_WAIT = f"waits_for IN {tuple(map(str, WAITS))}"
IS_PARKED = f"coalesce(reason, '') IN {tuple(map(str, PARKED))}"
# A job that was queued for seven o'clock starts at seven, whatever the clock does meanwhile.
# A step that waits has a deadline of its own, which `waiting.follow_clock` moves.
_WAITS_A_SPAN = f"wake_at IS NOT NULL AND status = 'queued' AND NOT {IS_PARKED}"
ROWS_AT_ONCE = 50
_WITH_KEY = "SELECT id FROM jobs WHERE (pipeline, site, key) = (?, ?, ?)"


def with_key_of(sql: Sql, job: NewJob) -> int | None:
    job_id: int | None = sql.value(_WITH_KEY, (job.pipeline, job.site, job.key))
    return job_id


def add(sql: Sql, now: float, job: NewJob, owner: int | None = None) -> tuple[int, bool]:
    """The job's id, and whether it is new. No engine takes a job that has an `owner`."""
    identity = (job.pipeline, job.site, job.key)
    if known := with_key_of(sql, job):
        return known, False
    marks = (job.label, job.batch)
    job_id = sql.insert(
        """INSERT INTO jobs (pipeline, site, key, priority, schedule, parent_id, dry_run, owner,
            status, created_at, updated_at, label, batch, cycle_id)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 'queued', ?9, ?9, ?10, ?11,
            (SELECT iif(schedule IS NULL, cycle_id, id) FROM jobs WHERE id = ?6))""",
        (*identity, job.priority, job.schedule, job.parent_id, job.dry_run, owner, now, *marks),
    )
    sql.run("INSERT INTO job_data (job_id, input) VALUES (?, ?)", (job_id, job.input))
    if job.not_before is not None:
        put_off(sql, job_id, job.not_before)
    return job_id, True


def add_all(
    sql: Sql, now: float, like: NewJob, inputs: Mapping[str, str]
) -> tuple[dict[str, int], set[str]]:
    """`add` for an operator's inputs, by key. Returns each key's id, and the keys that are new.

    Many go in one statement, since SQLite keeps a journal for each statement that has a trigger.
    """
    where = (like.pipeline, like.site)
    ids = {key: sql.value(_WITH_KEY, (*where, key)) for key in inputs}
    last = sql.value("SELECT coalesce(max(id), 0) FROM jobs")
    new = dict(enumerate((key for key in ids if not ids[key]), last + 1))
    shared, rows = (*where, like.priority, like.label, like.batch, now), list(new.items())
    while rows:
        part = rows[: ROWS_AT_ONCE if len(rows) >= ROWS_AT_ONCE else 1]
        sql.run(_insert_of(len(part)), (*shared, *chain.from_iterable(part)))
        del rows[: len(part)]
    data = [(job_id, inputs[key]) for job_id, key in new.items()]
    sql.run_many("INSERT INTO job_data (job_id, input) VALUES (?, ?)", data)
    for job_id, key in new.items():
        ids[key] = job_id
        if like.not_before is not None:
            put_off(sql, job_id, like.not_before)
    return ids, set(new.values())


@cache
def _insert_of(rows: int) -> str:
    each = (
        f"(?1, ?2, ?3, ?4, ?5, ?6, ?6, 'queued', ?{7 + 2 * n}, ?{8 + 2 * n})" for n in range(rows)
    )
    columns = "pipeline, site, priority, label, batch, created_at, updated_at, status, id, key"
    return f"INSERT INTO jobs ({columns}) VALUES {', '.join(each)}"


def put_off(sql: Sql, job_id: int, until: float, how: str = "queued") -> None:
    sql.run(
        "UPDATE jobs SET wake_at = ?, reason = ?, detail = ?, waits_for = NULL WHERE id = ?",
        (until, Reason.NOT_BEFORE, f"It was {how} for a later time.", job_id),
    )


_WAKE = "UPDATE jobs SET wake_at = NULL, waits_for = NULL, reason = NULL, detail = NULL WHERE"
# A parked run has given up its schedule's turn, and so has one in review.
_UNPARK = f"""UPDATE jobs SET status = 'queued', wake_at = NULL, detail = NULL,
    waits_for = '{SCHEDULE}' || schedule, reason = iif(schedule IS NULL, NULL, 'schedule') WHERE"""


def next_wake(sql: Sql) -> float | None:
    wake_at: float | None = sql.value("SELECT min(wake_at) FROM jobs WHERE wake_at IS NOT NULL")
    return wake_at


def wake_due(sql: Sql, now: float) -> None:
    """A review that has timed out is among them."""
    sql.run(f"{_UNPARK} wake_at <= ? AND ({IS_PARKED} OR reason = 'review')", (now,))
    sql.run(f"{_WAKE} wake_at <= ?", (now,))


def wake_parked(sql: Sql, which: str, *values: object) -> None:
    """Those of these jobs that are in a wait. `which` must find them by their ids."""
    sql.run(f"{_UNPARK} {which} AND {IS_PARKED} AND reason != 'not_before'", values)


def is_in_a_wait(sql: Sql, job_id: int, now: float) -> bool:
    query = f"SELECT 1 FROM jobs WHERE id = ? AND {IN_A_WAIT} AND (wake_at IS NULL OR wake_at > ?)"
    return bool(sql.value(query, (job_id, now)))


def awaited(sql: Sql) -> list[str]:
    """The conditions that jobs wait for. A schedule is among them only when its turn is free.

    The waits of steps are left out, since whoever ends one wakes its job.
    """
    found = [""]
    while name := sql.value("SELECT min(waits_for) FROM jobs WHERE waits_for > ?", (found[-1],)):
        found.append(name)
    return [name for name in found[1:] if name not in WAITS and not _schedule_is_busy(sql, name)]


def wake_waiting_for(sql: Sql, condition: str) -> None:
    if not condition.startswith(SCHEDULE):
        sql.run(f"{_WAKE} waits_for = ?", (condition,))
    elif not _schedule_is_busy(sql, condition):
        sql.run(f"{_WAKE} id = (SELECT min(id) FROM jobs WHERE waits_for = ?)", (condition,))


def wake_job(sql: Sql, job_id: int, condition: str) -> None:
    sql.run(f"{_WAKE} id = ? AND waits_for = ?", (job_id, condition))


def run_at_work(sql: Sql, schedule: str, besides: int = 0) -> int | None:
    """The run that has its schedule's turn. A cancelled one keeps it while it finishes a step."""
    job_id: int | None = sql.value(
        f"""SELECT id FROM jobs INDEXED BY jobs_owner
        WHERE owner IS NOT NULL AND schedule = ?1 AND id != ?2
        UNION ALL SELECT id FROM jobs
        WHERE schedule = ?1 AND status = 'queued' AND waits_for IS NOT ?3 AND id != ?2
        AND NOT {IS_PARKED} LIMIT 1""",
        (schedule, besides, SCHEDULE + schedule),
    )
    return job_id


def _schedule_is_busy(sql: Sql, condition: str) -> bool:
    name = condition.removeprefix(SCHEDULE)
    return name != condition and run_at_work(sql, name) is not None


def offer_room(sql: Sql, site: str) -> None:
    """Wake two jobs after a call has settled. Waking all would replay the backlog each time."""
    sql.run(
        f"""{_WAKE} id IN (SELECT id FROM jobs INDEXED BY jobs_waits_for
            WHERE waits_for = '{ROOM}' ORDER BY site != ?, id LIMIT 2)""",
        (site,),
    )


def shift_waits(sql: Sql, now: float, jump: float) -> None:
    """The clock has jumped: each wait that began before it keeps the time that it had left."""
    sql.run(
        f"""UPDATE jobs SET wake_at = wake_at + ?2, updated_at = min(updated_at, ?1)
        WHERE {_WAITS_A_SPAN} AND updated_at NOT BETWEEN ?1 - 1 AND ?1 + 1""",
        (now, jump),
    )


def restart_waits_from_the_future(sql: Sql, now: float) -> None:
    """The clock was set back while no engine was watching."""
    sql.run(
        f"""UPDATE jobs SET wake_at = ?1 + wake_at - updated_at, updated_at = ?1
        WHERE {_WAITS_A_SPAN} AND updated_at > ?1""",
        (now,),
    )
