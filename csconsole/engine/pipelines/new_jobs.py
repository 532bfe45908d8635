"""Checks everything about a job or an event before it is stored."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from csconsole.config import DEFAULT_SITE, Config
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.pipelines.signature import through_json
from csconsole.errors import BadInput
from csconsole.values.records import NewEvent, NewJob

LONGEST_NAME = 2000
HIGHEST_PRIORITY = 10**9


def new_job(
    pipelines: Pipelines,
    pipeline: str,
    input: object,
    site: str | None = None,
    key: str | None = None,
    priority: int = 0,
) -> NewJob:
    checked = pipelines.get(pipeline).signature.check({} if input is None else input)
    if not isinstance(priority, int) or abs(priority) > HIGHEST_PRIORITY:
        raise BadInput(f"A priority is a whole number within ±{HIGHEST_PRIORITY:,}.")
    return NewJob(
        pipeline,
        DEFAULT_SITE if site is None else require_name("site", site),
        secrets.token_hex(8) if key is None else require_name("key", key),
        json.dumps(checked, ensure_ascii=False),
        priority,
    )


def new_event(name: str, data: object, site: str | None = None, key: str | None = None) -> NewEvent:
    """Its data has the limits of a job's input."""
    if not isinstance(data, Mapping | None):
        raise BadInput("An event's data is a JSON object: " + '{"name": "value"}')
    return NewEvent(
        DEFAULT_SITE if site is None else require_name("site", site),
        require_name("name of an event", name),
        json.dumps(through_json(data or {}, "The event's data"), ensure_ascii=False),
        None if key is None else require_name("key", key),
    )


def scheduled_job(pipelines: Pipelines, config: Config, name: str, due: float) -> NewJob:
    """Its key is its schedule and due time, so no run can be queued twice."""
    schedule = config.schedules[name]
    key = f"{name}@{datetime.fromtimestamp(due, UTC).isoformat().replace('+00:00', 'Z')}"
    job = new_job(pipelines, schedule.pipeline, schedule.input, schedule.site, key)
    return replace(job, schedule=name)


def require_name(what: str, name: object) -> str:
    if not (isinstance(name, str) and name.strip() and len(name) <= LONGEST_NAME):
        raise BadInput(f"A {what} is text of 1 to {LONGEST_NAME:,} characters.")
    if name.encode(errors="replace").decode() != name:
        raise BadInput(f"This {what} is not valid UTF-8 text.")
    return name
