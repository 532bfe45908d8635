"""What `retry --from` would forget and keep of a job."""

import json
from collections.abc import Sequence

from csconsole.store.sql import Row, Sql
from csconsole.values.records import KEPT, UPDATE_SUFFIX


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


def in_vain(sql: Sql, job_ids: Sequence[int], from_step: str) -> set[int]:
    """The jobs whose redo would reach a retracted `once`, and no other.

    Any other may be a live post, which today's code can update even if the code that ran could not.
    """
    rows = sql.rows(
        """SELECT ahead.job_id, ahead.corrected
        FROM steps AS chosen JOIN steps AS ahead ON ahead.job_id = chosen.job_id
        WHERE chosen.job_id IN (SELECT value FROM json_each(:ids)) AND chosen.path = :path
            AND ahead.kind = 'once' AND (ahead.id >= chosen.id OR ahead.detail = :kept)""",
        {"ids": json.dumps(job_ids), "path": from_step.removesuffix(UPDATE_SUFFIX), "kept": KEPT},
    )
    still_out = {job_id for job_id, corrected in rows if corrected != "retracted"}
    return {job_id for job_id, _ in rows} - still_out
