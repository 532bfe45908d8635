"""Checks new jobs against their pipeline, here or in a child process."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.pipelines.registry import python_path
from csconsole.errors import BadInput
from csconsole.system.child_process import NoAnswer, Parent, call_in_child
from csconsole.text import one_line
from csconsole.values.records import NewJob
from csconsole.workspace.resources import Resources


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
        jobs = call_in_child(
            _check, str(config), plain, environment=environment, folder=config.parent
        )
    except NoAnswer as error:
        raise BadInput(f"The pipelines did not load. {error} Run `csconsole check`.") from None
    return [NewJob(**job) for job in jobs]


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value)


def _check(parent: Parent, config: str, arguments: Sequence[Any]) -> list[dict[str, Any]]:
    resources = Resources(Path(config))
    resources.may_change_directory = True
    return [asdict(job) for job in check_jobs(resources, *arguments)]
