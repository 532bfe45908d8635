"""Fills a database with a long past, far faster than an engine could."""

import sqlite3
import time
from contextlib import closing

from csconsole.store.database import Store

YEAR = 365 * 86_400
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT :first UNION ALL SELECT i + 1 FROM n WHERE i < :last)"
_NEW_JOBS = "FROM jobs WHERE id >= :first"

_FINISHED = (
    f"""{_NUMBERS} INSERT INTO jobs (id, pipeline, site, key, status, reason, detail, fence,
        attempts, pruned, created_at, updated_at, code, label)
    SELECT i, :pipeline, 'site-' || (i % :sites), printf('%016x', i * 2654435761 % 4294967296),
        iif(i % 100, 'done', 'failed'), iif(i % 100, NULL, 'rejected'),
        iif(i % 100, NULL, 'Step "two": It is too short.'), 2, 1,
        i % 100 AND (:last - i) * :gap > 80 * 86400,
        :now - (:last - i) * :gap - 1, :now - (:last - i) * :gap,
        printf('%08x', i / 50000), iif(i / 5000 % 10, NULL, 'load-' || (i / 50000)) FROM n""",
    f"INSERT INTO job_data (job_id, input, result) SELECT id, '{{}}', id {_NEW_JOBS}",
    """INSERT INTO steps (job_id, path, kind, state, attempts, started_at, finished_at, result,
        code)
    SELECT jobs.id, name.value, 'step', 'done', 1, created_at, updated_at, iif(pruned, NULL, '1'),
        code
    FROM jobs CROSS JOIN json_each('["one", "two", "three"]') AS name WHERE jobs.id >= :first
    """,
    f"""INSERT INTO events (at, kind, job_id, site, message)
    SELECT updated_at, status, id, site, coalesce(detail, 'Done.') {_NEW_JOBS} AND NOT pruned""",
)
_QUEUED = (
    f"""{_NUMBERS} INSERT INTO jobs (id, pipeline, site, key, status, created_at, updated_at)
    SELECT i, :pipeline, :site, 'queued-' || i, 'queued', :now, :now FROM n""",
    f"INSERT INTO job_data (job_id, input) SELECT id, '{{}}' {_NEW_JOBS}",
)


def add_finished_jobs(path, jobs=1_000_000, *, pipeline="three_steps", sites=5):
    """A year of jobs on site-0, site-1, …, with three steps each. One in a hundred has failed.

    Every 50,000 jobs have a new code version, and the first 5,000 of them a label.
    Those that retention would have pruned are pruned, so an engine finds no such task waiting.
    """
    _insert(path, _FINISHED, jobs, pipeline=pipeline, sites=sites, gap=YEAR / jobs)


def add_queued_jobs(path, jobs=100_000, *, site, pipeline="three_steps"):
    _insert(path, _QUEUED, jobs, pipeline=pipeline, site=site)


def _insert(path, statements, jobs, **values):
    Store(path).close()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000"
        )
        (first,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM jobs").fetchone()
        values.update(first=first, last=first + jobs - 1, now=time.time())
        with database:
            for statement in statements:
                database.execute(statement, values)
        database.execute("PRAGMA journal_mode = WAL")
