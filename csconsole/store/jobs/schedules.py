"""How far each schedule has fired, and the turns that its runs take."""

from csconsole.store import events
from csconsole.store.jobs import leases, queue
from csconsole.store.schema.job_tables import Jobs, Schedules
from csconsole.store.sql import Row, Sql
from csconsole.values.records import NewJob, Outcome
from csconsole.values.states import JobStatus, Reason

# A due time further ahead than this means that the clock was wrong at the last firing.
FUTURE_LIMIT_SECONDS = 86_400


def track(sql: Sql, now: float, crons: dict[str, str]) -> None:
    """A new or edited schedule starts from now, with nothing to catch up."""
    sql.run(Schedules.delete().where(Schedules.name.not_in(list(crons))))
    sql.run_many(
        f"""INSERT INTO schedules (name, cron, due_at) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET cron = ?2, due_at = ?3
        WHERE cron != ?2 OR due_at > ?3 + {FUTURE_LIMIT_SECONDS}""",
        [(name, cron, now) for name, cron in crons.items()],
    )


def current(sql: Sql) -> list[Row]:
    return sql.rows("SELECT * FROM schedules ORDER BY name")


def fired_until(sql: Sql, name: str) -> float | None:
    due_at: float | None = sql.value("SELECT due_at FROM schedules WHERE name = ?", (name,))
    return due_at


def fire(sql: Sql, now: float, due_at: float, job: NewJob) -> None:
    """Queue the run that is due, unless it was fired before or the last one has not ended."""
    unfired = "UPDATE schedules SET due_at = ?1 WHERE name = ?2 AND due_at < ?1"
    if not sql.run(unfired, (due_at, job.schedule)):
        return
    if busy := unfinished_run(sql, job.schedule):
        message = f"Schedule {job.schedule} skipped a run: job {busy} has not ended."
        events.add(sql, now, "skipped", message, site=job.site, data={"schedule": job.schedule})
    else:
        start_run(sql, now, job)


def unfinished_run(sql: Sql, name: str | None) -> int | None:
    job_id: int | None = sql.value(
        f"""SELECT id FROM jobs WHERE id = (SELECT job_id FROM schedules WHERE name = ?)
        AND (status = 'queued' OR status = 'running') AND NOT {queue.IS_PARKED}""",
        (name,),
    )
    return job_id


def start_run(sql: Sql, now: float, job: NewJob) -> int:
    job_id, _ = queue.add(sql, now, job)
    sql.run("UPDATE schedules SET job_id = ? WHERE name = ?", (job_id, job.schedule))
    events.add(sql, now, "fired", f"Schedule {job.schedule} fired.", job_id=job_id, site=job.site)
    wait_for_turn(sql, now, job_id, job.schedule)
    return job_id


def wait_for_turn(sql: Sql, now: float, job_id: int, name: str | None) -> None:
    """Call it on a job that has just been queued. One run of a schedule is at work at a time."""
    if name is None or not (other := queue.run_at_work(sql, name, besides=job_id)):
        return
    detail = f"It waits for job {other}, since schedule {name} has one run at work at a time."
    wait = Jobs.update(reason=Reason.SCHEDULE, detail=detail, waits_for=queue.SCHEDULE + name)
    if sql.run(wait.where(Jobs.id == job_id, Jobs.status == JobStatus.QUEUED)):
        site = sql.value(Jobs.select(Jobs.site).where(Jobs.id == job_id))
        leases.log_outcome(
            sql, now, job_id, site, Outcome(JobStatus.QUEUED, Reason.SCHEDULE, detail)
        )
