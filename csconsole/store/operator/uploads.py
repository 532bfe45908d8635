"""Queues the rows of one `enqueue`, and records which row of a file each job came from.

One transaction for a million rows would hold up every site. So the rows are first stored in parts
that nothing reads, and one small commit accepts them all. After that each part becomes jobs, by the
command or, if that has died, by the engine.
"""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from typing import NamedTuple

from csconsole.errors import Refused
from csconsole.store.jobs import queue
from csconsole.store.operator import job_changes
from csconsole.store.sql import Row, Sql
from csconsole.values.records import NewJob

# A command that has made no progress for so long is taken for dead.
SILENT_SECONDS = 10
UNACCEPTED_SECONDS = 86_400


class InputRow(NamedTuple):
    input: str  # JSON
    key: str | None
    number: int | None = None  # in its table
    digest: str | None = None  # of the cells that make its input and key


@dataclass
class Queued:
    """What became of some rows. The lists are of jobs' ids."""

    ids: list[int] = field(default_factory=list)  # one for each row
    new: list[int] = field(default_factory=list)
    differing: list[int] = field(default_factory=list)  # from their rows, before any update
    left: dict[int, str] = field(default_factory=dict)  # why these took no update
    other_label: list[int] = field(default_factory=list)

    def extend(self, more: "Queued") -> None:
        self.ids += more.ids
        self.new += more.new
        self.differing += more.differing
        self.left |= more.left
        self.other_label += more.other_label


def begin(sql: Sql, now: float, like: NewJob, update: bool, layout: str | None) -> int:
    return sql.insert(
        "INSERT INTO uploads (template, updates, layout, touched_at) VALUES (?, ?, ?, ?)",
        (json.dumps(asdict(like)), update, layout, now),
    )


def stage(sql: Sql, upload_id: int, rows: Sequence[InputRow]) -> None:
    sql.run(
        "INSERT INTO upload_parts (upload_id, inputs) VALUES (?, ?)",
        (upload_id, json.dumps(rows, ensure_ascii=False)),
    )


def _with_keys(rows: Iterable[InputRow]) -> list[tuple[str, str, int | None, str | None]]:
    """Random keys that lie close together. Scattered, each would rewrite a page of their index."""
    start = secrets.randbits(64)
    made = ((start + (n << 44) + secrets.randbits(44)) % 2**64 for n in count())
    return [(input, key or f"{next(made):016x}", at, digest) for input, key, at, digest in rows]


def accept(sql: Sql, now: float, upload_id: int) -> None:
    query = "UPDATE uploads SET accepted = 1, touched_at = ? WHERE id = ? AND touched_at > ?"
    if not sql.run(query, (now, upload_id, now - UNACCEPTED_SECONDS / 2)):
        raise Refused("The rows took half a day to store, and were dropped. Enqueue them again.")


def queue_part(sql: Sql, now: float, upload_id: int, by_command: bool = True) -> Queued | None:
    """Make jobs of the next part, if there is one."""
    part = sql.row(
        """SELECT upload_parts.id, inputs, template, updates FROM upload_parts
        JOIN uploads ON uploads.id = upload_id
        WHERE upload_id = ? AND accepted ORDER BY upload_parts.id LIMIT 1""",
        (upload_id,),
    )
    if not part:
        return None
    like, rows = NewJob(**json.loads(part["template"])), json.loads(part["inputs"])
    queued = queue_rows(sql, now, like, rows, part["updates"], upload_id)
    sql.run("DELETE FROM upload_parts WHERE id = ?", (part["id"],))
    if by_command:
        sql.run("UPDATE uploads SET touched_at = ? WHERE id = ?", (now, upload_id))
    return queued


def queue_rows(
    sql: Sql, now: float, like: NewJob, rows: Iterable[InputRow], update: bool, upload_id: int = 0
) -> Queued:
    """Each job is `like` this one, but for its input and key. A table's rows need their upload."""
    queued, origins = Queued(), []
    keyed, inputs = _with_keys(rows), dict[str, str]()
    for input, key, _, _ in keyed:
        inputs.setdefault(key, input)
    ids, new = queue.add_all(sql, now, like, inputs)
    for input, key, number, digest in keyed:
        queued.ids.append(job_id := ids[key])
        if key in new:
            new.remove(key)
            queued.new.append(job_id)
        elif not _follow_up(sql, now, job_id, replace(like, input=input), update, queued):
            continue  # A job that keeps another input must not give its answer to this row.
        if digest:
            origins.append((job_id, number, digest, upload_id))
    if origins:
        query = "REPLACE INTO job_rows (job_id, number, digest, upload_id) VALUES (?, ?, ?, ?)"
        sql.run_many(query, origins)
    return queued


def abandoned(sql: Sql, now: float) -> int | None:
    """An accepted upload whose command has died. A clock that was set back counts as silence."""
    upload_id: int | None = sql.value(
        """SELECT upload_id FROM upload_parts JOIN uploads ON uploads.id = upload_id
        WHERE accepted AND touched_at NOT BETWEEN ? AND ? LIMIT 1""",
        (now - SILENT_SECONDS, now + SILENT_SECONDS),
    )
    return upload_id


def any_accepted(sql: Sql) -> bool:
    query = "SELECT 1 FROM upload_parts JOIN uploads ON uploads.id = upload_id WHERE accepted"
    return bool(sql.value(f"{query} LIMIT 1"))


def origins(sql: Sql, job_ids: Sequence[int]) -> list[Row]:
    return sql.rows(
        "SELECT * FROM job_rows WHERE job_id IN (SELECT value FROM json_each(?))",
        (json.dumps(job_ids),),
    )


def layout_of(sql: Sql, upload_id: int) -> str:
    layout: str = sql.value("SELECT layout FROM uploads WHERE id = ?", (upload_id,))
    return layout


def prune(sql: Sql, now: float) -> bool:
    """Drop one part that was never accepted, or else the uploads that nothing refers to."""
    before = (now - UNACCEPTED_SECONDS,)
    if sql.run(
        """DELETE FROM upload_parts WHERE id = (SELECT min(upload_parts.id) FROM upload_parts
        JOIN uploads ON uploads.id = upload_id WHERE NOT accepted AND touched_at < ?)""",
        before,
    ):
        return True
    sql.run(
        """DELETE FROM uploads WHERE touched_at < ?
        AND NOT EXISTS (SELECT 1 FROM upload_parts WHERE upload_id = uploads.id)
        AND NOT EXISTS (SELECT 1 FROM job_rows WHERE upload_id = uploads.id)""",
        before,
    )
    return False


def has_other_input(sql: Sql, job_id: int, input: str) -> bool:
    stored = sql.value("SELECT input FROM job_data WHERE job_id = ?", (job_id,))
    return bool(stored != input and json.loads(stored) != json.loads(input))


def _follow_up(
    sql: Sql, now: float, job_id: int, row: NewJob, update: bool, queued: Queued
) -> bool:
    """For a row whose key has a job already. Returns whether that job now has the row's input."""
    if row.label and row.label != sql.value("SELECT label FROM jobs WHERE id = ?", (job_id,)):
        queued.other_label.append(job_id)
    if not has_other_input(sql, job_id, row.input):
        return True
    queued.differing.append(job_id)
    if update:
        try:
            job_changes.replace_input(sql, now, job_id, row.input, row.not_before)
            return True
        except Refused as error:
            queued.left[job_id] = str(error)
    return False
