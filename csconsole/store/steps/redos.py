"""What `retry --from`, `reject` and a new input do to a job's stored steps."""

import json
from collections.abc import Sequence
from typing import Any, cast

from csconsole.errors import BadInput, nearest
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import steps
from csconsole.store.waits import step_waits
from csconsole.values.records import UPDATE_SUFFIX, Step, edit_of
from csconsole.values.states import StepKind, StepMark, StepState
from csconsole.values.step_rules import Action, Fate, as_sql, kinds_with

_AMONG = "IN (SELECT value FROM json_each(?2))"
# In place of a redo's number, this marks what a review showed, to compare its next draft with.
_SHOWN_BEFORE = 0
_KEPT = "Kept when the job was redone."


def paths(sql: Sql, job_id: int, kinds: Sequence[str] | None = None) -> list[str]:
    """In the job's order."""
    rows = sql.rows("SELECT path, kind FROM steps WHERE job_id = ? ORDER BY id", (job_id,))
    return [path for path, kind in rows if kinds is None or kind in kinds]


def paths_from(sql: Sql, job_id: int, first: str) -> list[str]:
    stored = paths(sql, job_id)
    if first not in stored:
        raise BadInput(f'Job {job_id} has no step "{first}". {nearest(first, stored)}')
    # A retraction has called off what an earlier redo had yet to reach, so this one takes it up.
    called_off = sql.rows(
        """SELECT path FROM steps JOIN jobs ON jobs.id = job_id
        WHERE job_id = ? AND kept > 0 AND retracted ORDER BY steps.id""",
        (job_id,),
    )
    return [*dict.fromkeys([*stored[stored.index(first) :], *(path for (path,) in called_off)])]


def apply(
    sql: Sql, job_id: int, action: Action, paths: Sequence[str], drafts: Sequence[str] = ()
) -> None:
    """Give each of these steps the fate that the table has for it. The caller reopens `drafts`."""
    number = _set_aside(sql, job_id, [*drafts, *paths])
    _mark_outdated_events(sql, job_id, [*drafts, *paths])
    values = (job_id, json.dumps(paths))

    def steps_to(*fates: Fate) -> str:
        return f"job_id = ?1 AND path {_AMONG} AND kind IN {as_sql(kinds_with(action, *fates))}"

    sql.run(f"DELETE FROM turns WHERE job_id = ?1 AND path {_AMONG}", values)
    sql.run(f"UPDATE events SET mark = NULL WHERE job_id = ?1 AND step {_AMONG}", values)
    sql.run(
        f"""DELETE FROM claims WHERE job_id = ?1
        AND path IN (SELECT path FROM steps WHERE {steps_to(Fate.FREE)})""",
        values,
    )
    # The caller has refused if a step to REFUSE has begun, so these hold nothing.
    dropped = steps_to(Fate.FORGET, Fate.REDRAFT, Fate.FREE, Fate.REFUSE)
    sql.run(f"DELETE FROM steps WHERE {dropped}", values)
    sql.run(
        f"""INSERT INTO earlier_steps (job_id, redo, path, kind, shown)
        SELECT job_id, {_SHOWN_BEFORE}, path, kind, shown FROM steps
        WHERE {steps_to(Fate.REOPEN)} AND state IN ('held', 'done')""",
        values,
    )
    reviews = f"SELECT id, state, shown, result FROM steps WHERE {steps_to(Fate.REOPEN)}"
    for step_id, *review in sql.rows(reviews, values):
        if edit_of(*review) is None:
            sql.run("DELETE FROM steps WHERE id = ?", (step_id,))
        else:
            sql.run("UPDATE steps SET state = 'open' WHERE id = ?", (step_id,))
    # An action in doubt is marked too, since it may turn out to have happened.
    sql.run(
        f"""UPDATE steps SET update_due = 1 WHERE {steps_to(Fate.CORRECT)}
        AND state IN ('done', 'acting') AND corrected IS NOT 'retracted'""",
        values,
    )
    sql.run(
        f"""UPDATE steps SET kept = iif(kept > 0, kept, ?4),
        detail = iif(state = 'done', ?3, detail) WHERE job_id = ?1 AND path {_AMONG}""",
        (*values, _KEPT, number),
    )
    step_waits.drop_forgotten(sql, job_id)


def _mark_outdated_events(sql: Sql, job_id: int, paths: Sequence[str]) -> None:
    """Mark each wait after a model's step that is now redone, unless it has timed out.

    One that is still open counts too, since what it awaits an answer to is not sent again.
    """
    asking = as_sql(kinds_with(Action.REJECT, Fate.REDRAFT))
    sql.run(
        f"""UPDATE steps SET reason = '{StepMark.OUTDATED}' WHERE job_id = ?1 AND path {_AMONG}
        AND kind = '{StepKind.WAIT_FOR}' AND coalesce(result, '') != 'null' AND id > (
            SELECT min(id) FROM steps AS asked WHERE asked.job_id = ?1 AND asked.path {_AMONG}
            AND (asked.kind IN {asking} OR EXISTS (SELECT 1 FROM calls
                WHERE calls.job_id = ?1 AND calls.path = asked.path AND purpose != 'judge')))""",
        (job_id, json.dumps(paths)),
    )


def _set_aside(sql: Sql, job_id: int, paths: Sequence[str]) -> int:
    """Copy these steps' results, if an `undo` may need them. Returns the number of this redo."""
    number: int = 1 + max(
        sql.value("SELECT max(redo) FROM earlier_steps WHERE job_id = ?", (job_id,)) or 0,
        sql.value("SELECT max(kept) FROM steps WHERE job_id = ?", (job_id,)) or 0,
    )
    undoable = as_sql(kinds_with(Action.RETRACT, Fate.UNDO))
    sql.run(
        f"""INSERT INTO earlier_steps (job_id, redo, path, kind, shown, result)
        SELECT job_id, {number:d}, path, kind, shown, result FROM steps
        WHERE job_id = ?1 AND path {_AMONG} AND state = 'done' AND kind NOT IN {undoable}
        AND EXISTS (SELECT 1 FROM steps WHERE job_id = ?1 AND kind IN {undoable})""",
        (job_id, json.dumps(paths)),
    )
    return number


def shown_before(sql: Sql, job_id: int, path: str) -> dict[str, Any] | None:
    """What this review showed before the last redo."""
    query = f"""SELECT shown FROM earlier_steps
        WHERE job_id = ? AND path = ? AND redo = {_SHOWN_BEFORE} ORDER BY id DESC LIMIT 1"""
    return cast(dict[str, Any] | None, json.loads(sql.value(query, (job_id, path)) or "null"))


def steps_before(sql: Sql, job_id: int, redo: int) -> list[Step]:
    """The job's steps, with the results that they had before this redo. With 0, as they are."""
    found = {step.path: step for step in steps.of_job(sql, job_id)}
    query = """SELECT path, kind, shown, result FROM earlier_steps
        WHERE job_id = ? AND redo >= ? ORDER BY redo DESC"""
    for path, kind, shown, result in sql.rows(query, (job_id, redo)) if redo else ():
        found[path] = Step(path, StepKind(kind), 0, StepState.DONE, shown=shown, result=result)
    return list(found.values())


def steps_with_costs(sql: Sql, job_id: int) -> list[Row]:
    """In the job's order. `cost` is None for a step that has called no model since it began.

    Only a step that may hold an edit comes with its `shown` and `result`.
    """
    editable = f"kind IN {as_sql(kinds_with(Action.RETRY_FROM, Fate.REOPEN))}"
    return sql.rows(
        f"""SELECT steps.id, steps.path, kind, steps.state, kept, updatable, update_due, corrected,
            iif({editable}, shown, NULL) AS shown, iif({editable}, result, NULL) AS result,
            paid.cost
        FROM steps LEFT JOIN (
            SELECT calls.path, sum(cost) AS cost FROM calls JOIN steps AS own
                ON own.job_id = calls.job_id AND own.path = calls.path
            WHERE calls.job_id = :job AND calls.started_at >= own.started_at GROUP BY calls.path
        ) AS paid ON paid.path = steps.path
        WHERE job_id = :job ORDER BY steps.id""",
        {"job": job_id},
    )


def in_vain(sql: Sql, job_ids: Sequence[int], from_step: str | None) -> set[int]:
    """The retracted jobs that have nothing to gain from a retry.

    No action begins in them. But a post that `retract` had to leave can still be corrected.
    """
    rows = sql.rows(
        f"""SELECT id FROM jobs WHERE id IN (SELECT value FROM json_each(:ids)) AND retracted
        AND NOT EXISTS (
            SELECT 1 FROM steps AS live WHERE live.job_id = jobs.id AND live.state = 'done'
            AND live.kind IN {as_sql(kinds_with(Action.RETRY_FROM, Fate.CORRECT))}
            AND live.corrected IS NOT 'retracted' AND (live.update_due OR :path != ''
            AND live.kept > 0 OR live.id >= (
                SELECT id FROM steps WHERE job_id = jobs.id AND path = :path)))""",
        {"ids": json.dumps(job_ids), "path": (from_step or "").removesuffix(UPDATE_SUFFIX)},
    )
    return {job_id for (job_id,) in rows}
