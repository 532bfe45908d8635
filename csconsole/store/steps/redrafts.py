"""`reject`: which steps are asked again with the operator's note, and what they are told."""

import json
import math
from collections.abc import Sequence

from csconsole.errors import BadInput, Refused, nearest
from csconsole.store.sql import Row, Sql
from csconsole.text import without_secrets
from csconsole.values.step_paths import maps_around, without_items
from csconsole.values.step_rules import Action, Fate, as_sql, kinds_with

_DRAFTS = as_sql(kinds_with(Action.REJECT, Fate.REDRAFT))


def drafts_before(sql: Sql, job: Row) -> dict[str, list[Row]]:
    """The model steps that led to the job's review, the one that it names or else the last first.

    The children of a map share a name, unless the review is in one of them.
    """
    rows = sql.rows(
        f"""SELECT id, path FROM steps WHERE job_id = ?1 AND kind IN {_DRAFTS}
        AND state = 'done' AND id < (SELECT id FROM steps WHERE job_id = ?1 AND path = ?2)
        ORDER BY id DESC""",
        (job["id"], job["step"]),
    )
    own = dict(maps_around(job["step"]))
    found: dict[str, list[Row]] = {}
    for row in rows:
        if all(own.get(name, child) == child for name, child in maps_around(row["path"])):
            found.setdefault(without_items(row["path"]), []).append(row)
    if not found:
        raise Refused(
            f"No model step came before the review of job {job['id']}, so none can take a note. "
            "Edit the text, or cancel the job."
        )
    query = "SELECT shown FROM steps WHERE job_id = ? AND path = ?"
    named = json.loads(sql.value(query, (job["id"], job["step"])) or "{}").get("redraft")
    return dict(sorted(found.items(), key=lambda each: each[0].rpartition("/")[2] != named))


def chosen(sql: Sql, job: Row, name: str | None) -> list[Row]:
    drafts = drafts_before(sql, job)
    if name is None:
        return next(iter(drafts.values()))
    one = [row for rows in drafts.values() for row in rows if row["path"] == name]
    if not (found := one or drafts.get(name)):
        raise BadInput(
            f'Job {job["id"]} has no model step "{name}" before its review. {nearest(name, drafts)}'
        )
    return found


def following(sql: Sql, job_id: int, drafts: Sequence[Row]) -> list[str]:
    """The steps that may have used these drafts. Other children of a map have not."""
    first: dict[str, float] = {}  # by child
    maps = set()
    for draft in drafts:
        for name, child in maps_around(draft["path"]):
            maps.add(name)
            first[child] = min(draft["id"], first.get(child, math.inf))
    ids, found = {draft["id"] for draft in drafts}, []
    start = min(ids)
    for step in sql.rows("SELECT id, path FROM steps WHERE job_id = ? AND id > ?", (job_id, start)):
        # With the slash, a child's own record counts as a step in that child.
        around = maps_around(f"{step['path']}/")
        limits = [first.get(child, math.inf) for name, child in around if name in maps]
        if step["id"] not in ids and step["id"] > max(limits, default=start):
            found.append(step["path"])
    return found


def reopen(sql: Sql, step_id: int, note: str) -> None:
    """The step keeps its place, and its `shown` has the draft and every note so far."""
    ((shown, result),) = sql.rows("SELECT shown, result FROM steps WHERE id = ?", (step_id,))
    notes = [*json.loads(shown or "{}").get("notes", []), without_secrets(note)]
    draft = json.loads(result)
    told = {"notes": notes, "draft": draft and without_secrets(draft)}
    sql.run(
        "UPDATE steps SET state = 'open', result = NULL, shown = ? WHERE id = ?",
        (json.dumps(told, ensure_ascii=False), step_id),
    )
