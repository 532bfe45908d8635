"""Whether any work is left that can move by itself. `--drain` ends when there is none."""

from collections.abc import Callable, Sequence

from csconsole.config import Config
from csconsole.store import cluster
from csconsole.store.jobs import next_job, queue
from csconsole.store.operator import uploads
from csconsole.store.publishing import retractions
from csconsole.store.sql import Sql
from csconsole.values.records import BATCH


def has_work(
    sql: Sql, owner: int, held_by: set[str], can_run: Callable[[str], bool] = lambda pipeline: True
) -> bool:
    """Whether any job can still move without a person, a new day, or a change to `held_by`.

    Only the jobs of pipelines that `can_run` count.
    """

    def any_job(where: str, *values: object) -> bool:
        first = sql.value(f"SELECT pipeline FROM {where} LIMIT 1", values)
        if first is None or can_run(first):  # so a lone engine never reads them all
            return first is not None
        rows = sql.rows(f"SELECT DISTINCT pipeline FROM {where}", values)
        return any(can_run(row["pipeline"]) for row in rows)

    if any_job("jobs WHERE owner = ?", owner):
        return True
    if retractions.any_pending(sql) or uploads.any_accepted(sql):
        return True
    paused = {row["site"] for row in sql.rows("SELECT site FROM pauses")}
    if "" in paused:
        return False
    unpaused = "site NOT IN (SELECT site FROM pauses) AND owner IS NULL"
    # A wait for a job moves if that job does, which then counts itself.
    timed = (
        "wake_at NOT NULL AND status = 'queued' AND coalesce(reason, '') NOT IN ('event', 'job')"
    )
    return (
        any(site not in paused and can_run(pipeline) for site, pipeline in next_job.ready(sql))
        or any_job(f"jobs INDEXED BY jobs_wake_at WHERE {timed} AND {unpaused}")
        or any(
            any_job(f"jobs WHERE waits_for = ? AND {unpaused}", condition)
            for condition in queue.awaited(sql)
            if condition not in held_by
        )
    )


def queues_have_work(sql: Sql, config: Config, queues: Sequence[str], held_by: set[str]) -> bool:
    """`has_work`, for these queues of a cluster. A job that no machine can run is held too."""
    machines = cluster.living(sql)

    def counts(pipeline: str) -> bool:
        has_machine = any(machine.can_run(config)(pipeline) for machine in machines)
        return has_machine and config.queue_of(pipeline) in queues

    return any(has_work(sql, machine.id, held_by, counts) for machine in machines)


def batches_are_others(sql: Sql, config: Config, queues: Sequence[str]) -> bool:
    """Whether jobs wait for batches, but none of these queues does."""
    rows = sql.rows("SELECT DISTINCT pipeline FROM jobs WHERE waits_for = ?", (BATCH,))
    return bool(rows) and not any(config.queue_of(row["pipeline"]) in queues for row in rows)
