"""Queues the rows that `enqueue` has read: all of them or none, and without holding anyone up."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import chain, pairwise
from typing import Any

from csconsole.engine.pipelines.new_jobs import require_name
from csconsole.store import notes
from csconsole.store.jobs import actions, queue, uploads
from csconsole.store.jobs.uploads import InputRow, Queued
from csconsole.store.sql import Sql
from csconsole.values.records import NewJob
from csconsole.workspace import Workspace
from csconsole.workspace.inputs.checking import check_jobs
from csconsole.workspace.inputs.row_files import Inputs

PART_ROWS, PART_CHARACTERS = 2000, 2**22
# After each part, the write lock is left free for this share of the time that the part took.
REST = 0.25


def upload(
    workspace: Workspace,
    pipeline: str,
    inputs: Inputs,
    site: str | None = None,
    priority: int = 0,
    label: str | None = None,
    not_before: float | None = None,
    batch: bool = False,
    update: bool = False,
) -> Iterator[Queued]:
    """Yields what became of each part. From the first on, all of them are sure to be queued."""
    resources, parts = workspace.resources, _parts(inputs.rows)
    first = next(parts)
    sample = (json.loads(first[0].input), first[0].key)
    (like,) = check_jobs(resources, pipeline, [sample], site, priority)
    label = None if label is None else require_name("label", label)
    like = replace(like, input="", key="", label=label, not_before=not_before, batch=batch)
    layout = json.dumps(asdict(inputs.layout)) if inputs.layout else None
    config, upload_id = resources.config, 0

    def store(sql: Sql, part: list[InputRow], is_last: bool) -> tuple[int, Queued | None]:
        now, own_id = time.time(), upload_id
        if not own_id:
            notes.require_config(sql, config)
            own_id = uploads.begin(sql, now, like, update, layout)
        uploads.stage(sql, own_id, part)
        if is_last:
            uploads.accept(sql, now, own_id)
        return own_id, uploads.queue_part(sql, now, own_id)

    for part, following in pairwise(chain([first], parts, [[]])):
        upload_id, queued = resources.write(store, part, not following)
    while queued:
        yield queued
        started = time.monotonic()
        if queued := resources.write(uploads.queue_part, time.time(), upload_id):
            time.sleep(REST * (time.monotonic() - started))


def to_be_run(
    workspace: Workspace, pipeline: str, site: str, rows: Iterable[InputRow], updating: bool
) -> list[dict[str, Any]]:
    """The inputs that `enqueue` would give to a job, without storing anything."""

    def would_run(sql: Sql, row: InputRow) -> bool:
        if not (job_id := row.key and queue.with_key_of(sql, NewJob(pipeline, site, row.key, ""))):
            return True
        differs = updating and uploads.has_other_input(sql, job_id, row.input)
        return differs and not actions.why_input_stays(sql, job_id)

    distinct = {row.key or place: row for place, row in enumerate(rows)}.values()
    peek = workspace.resources.store.peek
    return [json.loads(row.input) for row in distinct if peek(would_run, row)]


def _parts(rows: Iterable[InputRow]) -> Iterator[list[InputRow]]:
    part, size = [], 0
    for row in rows:
        part.append(row)
        size += len(row.input)
        if len(part) == PART_ROWS or size >= PART_CHARACTERS:
            yield part
            part, size = [], 0
    if part:
        yield part
