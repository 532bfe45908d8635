"""What the report is computed from. A `site` of None means every site."""

import json
from dataclasses import dataclass, field

from csconsole.store.jobs.queue import IS_PARKED
from csconsole.store.pauses import PAUSED
from csconsole.store.schema.job_tables import STOPPED, JobCounts, Jobs
from csconsole.store.schema.operation_tables import ATTENDED
from csconsole.store.sql import Row, Sql

_NOTABLE = (
    *("tripped", "paused", "resumed", "alarm", "notice", "cleared"),
    *("died", "downtime", "new_normal", "clock", "swap", "cheaper", "lost_clicks"),
)
NO_END = 1e12  # a time after all others
# However busy the workspace, a look for repeated skips reads no more than this.
_SKIPS_READ, _JOBS_READ = 2000, 20_000


@dataclass
class Skips:
    """The times that one optional step of a site's pipeline gave None."""

    site: str
    pipeline: str
    step: str
    message: str  # of the latest
    last_at: float
    first_at: float
    job_ids: list[int] = field(default_factory=list)  # newest first


def last_attended(sql: Sql) -> Row | None:
    return sql.row(
        f"""SELECT at, kind, job_id, message FROM events INDEXED BY events_attended
        WHERE {ATTENDED} ORDER BY at DESC LIMIT 1"""
    )


def engine_life(sql: Sql) -> tuple[float | None, float | None]:
    """When the first engine started, and the last sign of life from the latest or its cluster."""
    engine = "FROM processes WHERE kind = 'engine' ORDER BY id"
    query = f"""SELECT (SELECT started_at {engine} LIMIT 1), renewed_at, member
        {engine} DESC LIMIT 1"""
    first, last, is_member = sql.row(query) or (None, None, None)
    if is_member:
        last = sql.value("SELECT max(renewed_at) FROM processes WHERE member IS NOT NULL")
    return first, last


def jobs_owned_by(sql: Sql, process_id: int) -> int:
    jobs: int = sql.value("SELECT count(*) FROM jobs WHERE owner = ?", (process_id,))
    return jobs


def pipelines_owned_by(sql: Sql, process_id: int) -> list[str]:
    """The pipeline of each of its jobs."""
    rows = sql.rows("SELECT pipeline FROM jobs WHERE owner = ? ORDER BY pipeline", (process_id,))
    return [row["pipeline"] for row in rows]


def step_of(sql: Sql, job_id: int) -> str | None:
    """The step at which a job stopped."""
    step: str | None = sql.value(Jobs.select(Jobs.step).where(Jobs.id == job_id))
    return step


def overruns(sql: Sql, since: float, until: float) -> Row | None:
    """The last call that cost more than was reserved, and how many `calls` did."""
    return sql.row(
        """SELECT at, job_id, message, count(*) OVER () AS calls
        FROM events INDEXED BY events_overrun
        WHERE kind = 'overrun' AND at BETWEEN ? AND ? ORDER BY at DESC LIMIT 1""",
        (since, until),
    )


def sites(sql: Sql) -> list[str]:
    return [row["site"] for row in sql.rows(JobCounts.select(JobCounts.site).distinct())]


def jobs_ended(sql: Sql, since: float, until: float = NO_END) -> list[Row]:
    """By site. `idle` are the scheduled jobs that found nothing to do."""
    unpruned = "jobs INDEXED BY jobs_unpruned WHERE status = 'done' AND NOT pruned"
    # Retention takes the oldest first. Only a period that reaches back that far needs a scan.
    is_recent = sql.value(f"SELECT 1 FROM {unpruned} AND updated_at < ? LIMIT 1", (since,))
    done = unpruned if is_recent else "jobs NOT INDEXED WHERE status = 'done'"
    return sql.rows(
        f"""SELECT site, sum(NOT routine) AS done, sum(routine) AS idle, 0 AS failed
        FROM {done} AND updated_at >= ?1 AND updated_at < ?2 AND NOT dry_run GROUP BY site
        UNION ALL SELECT site, 0, 0, count(*) FROM jobs INDEXED BY jobs_status
        WHERE status = 'failed' AND updated_at >= ?1 AND updated_at < ?2 AND NOT dry_run
        GROUP BY site""",
        (since, until),
    )


def jobs_waiting(sql: Sql) -> list[Row]:
    return sql.rows(
        """SELECT site, sum(iif(status = 'quarantined', jobs, 0)) AS quarantined,
            sum(iif(status IN ('queued', 'running'), jobs, 0)) AS unfinished
        FROM job_counts GROUP BY site"""
    )


def attempts(sql: Sql, since: float, until: float = NO_END) -> list[Row]:
    return sql.rows(
        """SELECT site, sum(outcome IN ('passed', 'rejected')) AS judged,
            sum(outcome = 'rejected') AS rejected, sum(outcome = 'transient') AS transient_errors
        FROM attempts INDEXED BY attempts_finished_at CROSS JOIN jobs ON jobs.id = job_id
        WHERE finished_at >= ? AND finished_at < ? AND NOT dry_run GROUP BY site""",
        (since, until),
    )


def spending(sql: Sql, since: float, until: float = NO_END) -> list[Row]:
    """By site, which is empty for probes and comparisons. Pruned calls count by whole days."""
    return sql.rows(
        """SELECT site, sum(cost) AS cost, sum(iif(state = 'estimate', cost, 0)) AS estimated,
            sum(iif(fallback AND stop_reason IS NOT NULL, 1, 0)) AS fallback_calls,
            sum(batch_saving) AS batch_saving
        FROM calls INDEXED BY calls_started_at WHERE started_at >= ?1 AND started_at < ?2
        AND state != 'reserved' GROUP BY site UNION ALL
        SELECT site, sum(cost), sum(estimated), 0, 0 FROM pruned_calls
        WHERE last_at >= ?1 AND last_at < ?2 GROUP BY site""",
        (since, until),
    )


def cycles(sql: Sql, since: float, until: float = NO_END) -> list[Row]:
    """By site: the cycles that have spent anything since then, and all that they have cost."""
    of_pruned_jobs = ""
    # Only a period that reaches back to pruned calls needs this scan.
    if sql.value("SELECT 1 FROM pruned_calls WHERE last_at >= ? LIMIT 1", (since,)):
        of_pruned_jobs = """UNION ALL SELECT iif(schedule IS NULL, cycle_id, id) FROM jobs
            WHERE pruned AND cost > 0 AND updated_at >= ?1 AND updated_at < ?2"""
    return sql.rows(
        f"""SELECT site, count(*) AS cycles, sum(cost + (
            SELECT coalesce(sum(cost), 0) FROM jobs AS follow_up WHERE follow_up.cycle_id = jobs.id
        )) AS cycles_cost FROM jobs WHERE id IN (
            SELECT iif(schedule IS NULL, cycle_id, jobs.id)
            FROM calls INDEXED BY calls_started_at CROSS JOIN jobs ON jobs.id = job_id
            WHERE started_at >= ?1 AND started_at < ?2 AND state != 'reserved'
            AND calls.cost > 0 {of_pruned_jobs}
        ) GROUP BY site""",
        (since, until),
    )


def stopped_jobs(sql: Sql) -> list[Row]:
    """By site and reason: jobs that are in quarantine, have failed, or wait for a spent cap."""
    return sql.rows(
        f"""SELECT groups.*, detail, step FROM (
            SELECT site, status, reason, count(*) AS jobs, min(id) AS first_id
            FROM jobs INDEXED BY jobs_stopped WHERE {STOPPED} GROUP BY status, reason, site
        ) AS groups CROSS JOIN jobs ON jobs.id = first_id"""
    )


def blocked_schedules(sql: Sql, seconds: float) -> list[Row]:
    """The schedules that have skipped a run because a job at least that old has not ended."""
    return sql.rows(
        f"""SELECT name, id, site, status, reason, created_at
        FROM schedules CROSS JOIN jobs ON jobs.id = job_id
        WHERE status IN ('queued', 'running') AND due_at >= created_at + ? AND NOT {PAUSED}
        AND NOT {IS_PARKED} ORDER BY name""",
        (seconds,),
    )


def skipped_steps(sql: Sql, since: float, until: float = NO_END) -> list[Row]:
    """By site: how many optional steps gave None."""
    return sql.rows(
        """SELECT jobs.site, count(*) AS skipped
        FROM events INDEXED BY events_optional CROSS JOIN jobs ON jobs.id = job_id
        WHERE kind = 'optional' AND at >= ? AND at < ? AND NOT dry_run GROUP BY jobs.site""",
        (since, until),
    )


def repeated_skips(sql: Sql, since: float, lately: float, site: str | None) -> list[Skips]:
    """The optional steps that gave None in their last two jobs, the latter `lately`."""
    found: dict[tuple[str, str, str], Skips] = {}
    for whose, pipeline, step, job_id, at, message in sql.rows(
        f"""SELECT jobs.site, pipeline, events.step, job_id, at, message
        FROM events INDEXED BY events_optional CROSS JOIN jobs ON jobs.id = job_id
        WHERE kind = 'optional' AND at >= ? AND NOT dry_run AND jobs.site = coalesce(?, jobs.site)
        ORDER BY at DESC LIMIT {_SKIPS_READ}""",
        (since, site),
    ):
        key = (whose, pipeline, step)
        skips = found.setdefault(key, Skips(*key, message, at, at))
        skips.first_at = at
        if job_id not in skips.job_ids[-1:]:
            skips.job_ids.append(job_id)
    repeated = {
        key: skips for key, skips in found.items() if skips.job_ids[1:] and skips.last_at >= lately
    }
    if not repeated:
        return []
    for whose, pipeline, step, worked_in in sql.rows(
        f"""SELECT site, pipeline, path, max(job_id)
        FROM steps INDEXED BY steps_path CROSS JOIN jobs ON jobs.id = job_id
        WHERE job_id >= max(?, (SELECT max(id) FROM jobs) - {_JOBS_READ})
            AND +path IN (SELECT value FROM json_each(?)) AND state = 'done'
            AND (steps.reason IS NULL OR steps.reason = 'drift')
        GROUP BY site, pipeline, path""",
        (
            min(min(skips.job_ids[:2]) for skips in repeated.values()),
            json.dumps([step for *_, step in repeated]),
        ),
    ):
        key = (whose, pipeline, step)
        if key in repeated and worked_in >= min(repeated[key].job_ids[:2]):
            del repeated[key]
    return sorted(repeated.values(), key=lambda skips: -len(skips.job_ids))


def notable_events(
    sql: Sql, since: float, site: str | None, limit: int, until: float = NO_END
) -> list[Row]:
    """The latest notable events, oldest first."""
    return sql.rows(
        f"""SELECT at, kind, site, message FROM (
            SELECT * FROM events INDEXED BY events_job WHERE job_id IS NULL AND kind IN {_NOTABLE}
            UNION ALL SELECT * FROM events INDEXED BY events_overrun WHERE kind = 'overrun'
        ) WHERE at >= ?1 AND at < ?4 AND coalesce(site = ?2, 1) ORDER BY id DESC LIMIT ?3""",
        (since, site, limit, until),
    )[::-1]
