"""What `csconsole.testing` asks of its small, throwaway database."""

from collections.abc import Mapping, Sequence

from csconsole.store.jobs import queue
from csconsole.store.schema.job_tables import Claims, JobData, Jobs, Memory
from csconsole.store.sql import Sql
from csconsole.store.steps import claims

NO_JOB = 0


def whole_memory(sql: Sql, site: str) -> dict[str, str]:
    return {
        row["key"]: row["value"] for row in sql.rows(Memory.select().where(Memory.site == site))
    }


def add_earlier_claims(sql: Sql, site: str, keys_by_name: Mapping[str, Sequence[str]]) -> None:
    for name, keys in keys_by_name.items():
        claims.take(sql, claims.Claimant(site, name, NO_JOB, name), keys)


def all_claims(sql: Sql, site: str) -> dict[str, list[str]]:
    """The keys that are taken, by name, in the order of their taking."""
    found: dict[str, list[str]] = {}
    taken = Claims.select(Claims.name, Claims.key).where(Claims.site == site, ~Claims.given_back)
    for name, key in sql.rows(taken.order_by(Claims.id)):
        found.setdefault(name, []).append(key)
    return found


def follow_ups(sql: Sql, job_id: int) -> list[tuple[str, str]]:
    """The pipeline and input of each job that this one has enqueued."""
    jobs = Jobs.select(Jobs.pipeline, JobData.input).join(JobData, on=JobData.job_id == Jobs.id)
    return list(map(tuple, sql.rows(jobs.where(Jobs.parent_id == job_id).order_by(Jobs.id))))


def sent(sql: Sql) -> list[tuple[str, str]]:
    """The name and data of each event that the job has sent."""
    query = "SELECT name, data FROM sent_events ORDER BY id"
    return list(map(tuple, sql.rows(query)))


def disown_if_parked(sql: Sql, job_id: int) -> None:
    """A job that waits for ever is no longer its process's, which is about to end."""
    sql.run(f"UPDATE jobs SET owner = NULL WHERE id = ? AND {queue.IN_A_WAIT}", (job_id,))
