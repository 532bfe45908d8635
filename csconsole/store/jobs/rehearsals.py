"""What `csconsole.testing` asks of its small, throwaway database."""

from collections.abc import Mapping, Sequence

from csconsole.store.jobs import claims
from csconsole.store.sql import Sql

NO_JOB = 0


def whole_memory(sql: Sql, site: str) -> dict[str, str]:
    return dict(map(tuple, sql.rows("SELECT key, value FROM memory WHERE site = ?", (site,))))


def add_earlier_claims(sql: Sql, site: str, keys_by_name: Mapping[str, Sequence[str]]) -> None:
    for name, keys in keys_by_name.items():
        claims.take(sql, claims.Claimant(site, name, NO_JOB, name), keys)


def all_claims(sql: Sql, site: str) -> dict[str, list[str]]:
    """The keys that are taken, by name, in the order of their taking."""
    found: dict[str, list[str]] = {}
    query = "SELECT name, key FROM claims WHERE site = ? AND NOT given_back ORDER BY id"
    for name, key in sql.rows(query, (site,)):
        found.setdefault(name, []).append(key)
    return found


def follow_ups(sql: Sql, job_id: int) -> list[tuple[str, str]]:
    """The pipeline and input of each job that this one has enqueued."""
    rows = sql.rows(
        """SELECT pipeline, input FROM jobs JOIN job_data ON job_id = jobs.id
        WHERE parent_id = ? ORDER BY jobs.id""",
        (job_id,),
    )
    return list(map(tuple, rows))
