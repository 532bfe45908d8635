"""Drops the bulk of old, done jobs. Keys, results, totals, memory and `once` records stay."""

from csconsole.store.sql import Sql

BATCH = 200


def prune(sql: Sql, before: float) -> int:
    """Prune one batch of jobs that were done before that time. Returns how many."""
    old = [
        (row["id"],)
        for row in sql.rows(
            """SELECT id FROM jobs INDEXED BY jobs_unpruned
            WHERE status = 'done' AND NOT pruned AND updated_at < ? LIMIT ?""",
            (before, BATCH),
        )
    ]
    for statement in (
        "UPDATE jobs SET pruned = 1 WHERE id = ?",
        "UPDATE steps SET result = NULL, shown = NULL WHERE job_id = ? AND kind != 'once'",
        """UPDATE attempts SET output = NULL, request = NULL, transcript = NULL, feedback = NULL
        WHERE job_id = ?""",
        "DELETE FROM turns WHERE job_id = ?",
        "DELETE FROM events WHERE job_id = ? AND NOT by_operator",
    ):
        sql.run_many(statement, old)
    return len(old)
