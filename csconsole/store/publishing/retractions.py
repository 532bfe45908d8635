"""The stored intent to undo a `once`. A row goes when it is undone, and stays if it is left."""

import json
from collections.abc import Sequence

from csconsole.store import events
from csconsole.store.schema.job_tables import Retractions
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import action_steps
from csconsole.text import redact
from csconsole.values.addresses import with_address
from csconsole.values.states import StepState
from csconsole.values.step_rules import Action, Fate, kinds_with

PENDING = "retractions.why_left IS NULL"
_OWNERLESS = """NOT EXISTS (SELECT 1 FROM processes WHERE processes.id = retractions.owner
    AND processes.state IN ('running', 'stopping'))"""


def ask(sql: Sql, now: float, job: Row, owner: int | None) -> None:
    """Store the intent for each `once` of the job that is out, the newest first."""
    job_id = job["id"]
    sql.run(Retractions.delete().where(Retractions.job_id == job_id))
    out = [
        step
        for step in action_steps.begun(sql, job_id, kinds_with(Action.RETRACT, Fate.UNDO))
        if step["corrected"] != "retracted"
    ]
    if out:
        about = {"job_id": job_id, "site": job["site"], "by_operator": True}
        events.add(sql, now, "retract", "Asked to retract what it has published.", **about)
    for step in sorted(out, key=lambda step: (step["finished_at"] or now, step["id"]))[::-1]:
        added = sql.insert(Retractions.insert(job_id=job_id, path=step["path"], owner=owner))
        if why := _why_out_of_reach(job, step):
            leave(sql, now, added, why)


def is_pending(sql: Sql, job_id: int) -> bool:
    return bool(sql.value(f"SELECT 1 FROM retractions WHERE job_id = ? AND {PENDING}", (job_id,)))


def any_pending(sql: Sql) -> bool:
    return bool(sql.value(f"SELECT 1 FROM retractions WHERE {PENDING} LIMIT 1"))


def any_for(sql: Sql, now: float, engine: int) -> bool:
    """Whether one is due that is this engine's, or no living process's."""
    return bool(
        sql.value(
            f"""SELECT 1 FROM retractions WHERE {PENDING} AND (owner = ? OR {_OWNERLESS})
            AND NOT EXISTS (SELECT 1 FROM retractions AS newer
                WHERE newer.job_id = retractions.job_id AND newer.id <= retractions.id
                AND newer.why_left IS NULL AND newer.wake_at > ?) LIMIT 1""",
            (engine, now),
        )
    )


def adopt(sql: Sql, engine: int) -> None:
    sql.run(f"UPDATE retractions SET owner = ? WHERE {PENDING} AND {_OWNERLESS}", (engine,))


def pending(sql: Sql, owner: int) -> list[Row]:
    """In the order in which they are to be undone."""
    return sql.rows(
        f"""SELECT retractions.id, steps.job_id, steps.path, kept, tries, retractions.wake_at,
            pipeline, site, key
        FROM retractions JOIN jobs ON jobs.id = retractions.job_id
        JOIN steps ON steps.job_id = retractions.job_id AND steps.path = retractions.path
        WHERE {PENDING} AND retractions.owner = ? ORDER BY retractions.id""",
        (owner,),
    )


def of_jobs(sql: Sql, job_ids: Sequence[int]) -> list[Row]:
    wanted = Retractions.select().where(Retractions.job_id.in_(job_ids))
    return sql.rows(wanted.order_by(Retractions.id))


def begin(sql: Sql, retraction: int, owner: int) -> str | None:
    """Count a try, and return the job's input. None if it is no longer this owner's to do."""
    mine = f"retractions.id = ? AND owner = ? AND {PENDING}"
    sql.run(f"UPDATE retractions SET tries = tries + 1 WHERE {mine}", (retraction, owner))
    input: str | None = sql.value(
        f"SELECT input FROM retractions JOIN job_data USING (job_id) WHERE {mine}",
        (retraction, owner),
    )
    return input


def finish(sql: Sql, now: float, job_id: int, path: str) -> None:
    step, values = "job_id = ? AND path = ?", (job_id, path)
    sql.run(f"DELETE FROM retractions WHERE {step}", values)
    sql.run(f"UPDATE steps SET corrected = 'retracted', update_due = 0 WHERE {step}", values)
    result = json.loads(sql.value(f"SELECT result FROM steps WHERE {step}", values) or "null")
    _log(sql, now, "retracted", with_address(f'"{path}" was retracted', result), job_id, path)


def put_off(sql: Sql, now: float, retraction: int, wake_at: float, why: str) -> None:
    sql.run(Retractions.update(wake_at=wake_at).where(Retractions.id == retraction))
    for row in sql.rows(Retractions.select().where(Retractions.id == retraction)):
        said = f'"{row["path"]}" is not retracted yet. {why}'
        _log(sql, now, "undo_waits", said, row["job_id"], row["path"])


def leave(sql: Sql, now: float, retraction: int, why: str) -> None:
    sql.run(Retractions.update(why_left=redact(why)).where(Retractions.id == retraction))
    for row in sql.rows(Retractions.select().where(Retractions.id == retraction)):
        said = f'"{row["path"]}" was not retracted. {why}'
        _log(sql, now, "left", said, row["job_id"], row["path"])


def withdraw(sql: Sql, now: float, owner: int) -> None:
    """A job of which nothing was touched is no longer retracted, so `retry` can bring it back."""
    rows = pending(sql, owner)
    sql.run_many(
        """UPDATE jobs SET retracted = 0 WHERE id = ?1
        AND NOT EXISTS (SELECT 1 FROM retractions WHERE job_id = ?1 AND tries > 0)
        AND NOT EXISTS (SELECT 1 FROM steps WHERE job_id = ?1 AND corrected = 'retracted')""",
        [(job_id,) for job_id in {row["job_id"] for row in rows}],
    )
    for row in rows:
        how = "in its undo, which may have worked" if row["tries"] else "first"
        leave(sql, now, row["id"], f"The command was interrupted {how}.")


def _why_out_of_reach(job: Row, step: Row) -> str | None:
    if step["state"] == StepState.ACTING:
        return "It may or may not have happened. Resolve that first."
    if "tool" in json.loads(step["shown"] or "{}"):
        return "It is an agent's tool call, which has no undo."
    if job["pruned"]:
        return "The job is so old that its steps' outputs are gone, so it cannot be replayed."
    return None


def _log(sql: Sql, now: float, kind: str, message: str, job_id: int, path: str) -> None:
    site = sql.value("SELECT site FROM jobs WHERE id = ?", (job_id,))
    events.add(sql, now, kind, message, job_id=job_id, site=site, step=path)
