"""Checks new jobs and queues them: all of them or none, and without holding anyone up."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.pipelines.registry import python_path
from csconsole.errors import BadInput
from csconsole.store import notes
from csconsole.store.jobs import queue
from csconsole.store.operator import job_changes, uploads
from csconsole.store.operator.uploads import InputRow, Queued
from csconsole.store.sql import Sql
from csconsole.system.child_process import NoAnswer, Parent, call_in_child
from csconsole.text import one_line
from csconsole.values.records import NewJob
from csconsole.workspace.resources import Resources

PART_ROWS, PART_CHARACTERS = 2000, 2**22
# After each part, the write lock is left free for this share of the time that the part took.
REST = 0.25


@dataclass
class Layout:
    """How a file is read. It is stored, so that `export --into` can read it in the same way."""

    name: str
    sheet: str | None = None
    encoding: str = "utf-8"
    columns: list[str] = field(default_factory=list)  # those that make the input and the key


@dataclass(frozen=True)
class Inputs:
    rows: Iterable[InputRow]
    notices: list[str] = field(default_factory=list)
    layout: Layout | None = None  # of a table


def queue_all(resources: Resources, like: NewJob, inputs: Inputs, update: bool) -> Iterator[Queued]:
    """Yields what became of each part. From the first on, all of them are sure to be queued."""
    layout = json.dumps(asdict(inputs.layout)) if inputs.layout else None
    config, upload_id, queued = resources.config, 0, None

    def store(sql: Sql, part: list[InputRow], is_last: bool) -> tuple[int, Queued | None]:
        now, own_id = time.time(), upload_id
        if not own_id:
            notes.require_config(sql, config)
            if is_last and not layout:  # One commit holds them all, so nothing need be staged.
                return 0, uploads.queue_rows(sql, now, like, part, update)
            own_id = uploads.begin(sql, now, like, update, layout)
        uploads.stage(sql, own_id, part)
        if is_last:
            uploads.accept(sql, now, own_id)
        return own_id, uploads.queue_part(sql, now, own_id)

    for part, following in pairwise(chain(_parts(inputs.rows), [[]])):
        upload_id, queued = resources.write(store, part, not following)
    while queued:
        yield queued
        if not upload_id:
            return
        started = time.monotonic()
        if queued := resources.write(uploads.queue_part, time.time(), upload_id):
            time.sleep(REST * (time.monotonic() - started))


def check_jobs(
    resources: Resources,
    pipeline: str,
    rows: Iterable[tuple[object, str | None]],
    site: str | None,
    priority: int,
) -> list[NewJob]:
    """A job for each input and key."""
    pipelines = resources.pipelines
    jobs = [new_job(pipelines, pipeline, input, site, key, priority) for input, key in rows]
    if jobs:
        pipelines.check_site(resources.config, pipeline, jobs[0].site)
    return jobs


def check_in_folder(config: Path, arguments: Sequence[Any]) -> list[NewJob]:
    """`check_jobs` with these arguments, in a process that runs in the workspace's folder.

    A pipeline may read a relative path while it is imported, and the working directory of a program
    that only enqueues is not ours to change.
    """
    try:
        plain = json.loads(json.dumps(arguments, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"The input is not JSON: {one_line(str(error), 120)}.") from None
    environment = {**os.environ, "PYTHONPATH": python_path()}
    try:
        return call_in_child(_check, config, plain, environment=environment, folder=config.parent)
    except NoAnswer as error:
        raise BadInput(f"The pipelines did not load. {error} Run `csconsole check`.") from None


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)


def _check(parent: Parent, config: Path, arguments: Sequence[Any]) -> list[NewJob]:
    resources = Resources(config)
    resources.may_change_directory = True
    return check_jobs(resources, *arguments)


def to_be_run(
    resources: Resources, pipeline: str, site: str, rows: Iterable[InputRow], updating: bool
) -> list[dict[str, Any]]:
    """The inputs that `enqueue` would give to a job, without storing anything."""

    def would_run(sql: Sql, row: InputRow) -> bool:
        if not (job_id := row.key and queue.with_key_of(sql, NewJob(pipeline, site, row.key, ""))):
            return True
        differs = updating and uploads.has_other_input(sql, job_id, row.input)
        return differs and not job_changes.why_input_stays(sql, job_id)

    distinct = {row.key or place: row for place, row in enumerate(rows)}.values()
    peek = resources.store.peek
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
