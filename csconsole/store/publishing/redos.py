"""What `retry --from` would forget and keep of a job."""

from csconsole.store.sql import Row, Sql


def steps_with_costs(sql: Sql, job_id: int) -> list[Row]:
    """In the job's order. `cost` is None for a step that has called no model since it began."""
    return sql.rows(
        """SELECT steps.id, steps.path, kind, steps.state, detail, updatable, update_due, corrected,
            paid.cost
        FROM steps LEFT JOIN (
            SELECT calls.path, sum(cost) AS cost FROM calls JOIN steps AS own
                ON own.job_id = calls.job_id AND own.path = calls.path
            WHERE calls.job_id = :job AND calls.started_at >= own.started_at GROUP BY calls.path
        ) AS paid ON paid.path = steps.path
        WHERE job_id = :job ORDER BY steps.id""",
        {"job": job_id},
    )
