"""Rows whose key has a job already: which of them differ from it, and replacing its input."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from csconsole.errors import Refused
from csconsole.store.jobs import actions, listing, queue
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.sql import Sql
from csconsole.values.records import NewJob
from csconsole.workspace.actions import TURN_SECONDS
from csconsole.workspace.jobs import pages
from csconsole.workspace.resources import Resources

Input = dict[str, Any]


@dataclass
class Compared:
    differing: list[tuple[int, Input]] = field(default_factory=list)  # with the row's input
    other_label: int = 0


def compare(resources: Resources, rows: Sequence[tuple[int, Input]], label: str | None) -> Compared:
    """Each row comes with the id of the job that has its key."""
    compared = Compared()
    for part in pages(list(dict(rows).items())):
        stored = resources.store.peek(listing.page, [row[0] for row in part], JobFilter(), True)
        for (job_id, input), job in zip(part, stored, strict=True):
            if json.loads(job["input"]) != input:
                compared.differing.append((job_id, input))
            compared.other_label += label not in (None, job["label"])
    return compared


def update(
    resources: Resources, rows: Sequence[tuple[int, Input]], not_before: float | None
) -> dict[int, str]:
    """Give these jobs their new inputs. Returns why the others were left, by id."""
    left: dict[int, str] = {}

    def replace(sql: Sql, part: Sequence[tuple[int, Input]]) -> None:
        for job_id, input in part:
            try:
                text = json.dumps(input, ensure_ascii=False)
                actions.replace_input(sql, time.time(), job_id, text, not_before)
            except Refused as error:
                left[job_id] = str(error)

    for part in pages(rows):
        resources.write(replace, part)
        time.sleep(TURN_SECONDS)
    return left


def to_be_run(
    resources: Resources,
    pipeline: str,
    site: str,
    rows: Sequence[tuple[Input, str | None]],
    updating: bool,
) -> list[Input]:
    """The inputs that `enqueue` would give to a job, without storing anything."""
    inputs = [input for input, key in rows if key is None]
    keyed = {key: input for input, key in rows if key is not None}
    known: list[tuple[int, Input]] = []
    for key, input in keyed.items():
        if job_id := resources.store.peek(queue.with_key_of, NewJob(pipeline, site, key, "")):
            known.append((job_id, input))
        else:
            inputs.append(input)
    if updating:
        inputs += [
            input
            for job_id, input in compare(resources, known, None).differing
            if not resources.store.read(actions.why_input_stays, job_id)
        ]
    return inputs
