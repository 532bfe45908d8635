"""What an operator can do to one job in review."""

import json
import time
from contextlib import suppress
from typing import Any

from csconsole.engine.steps.review import edit_as_json, read_edit
from csconsole.errors import BadInput, nearest
from csconsole.experiments.golden_sets import imported_schema
from csconsole.store.operator import job_changes
from csconsole.store.steps import redrafts
from csconsole.text import one_line
from csconsole.values.records import Seen
from csconsole.workspace.jobs import Jobs
from csconsole.workspace.resources import Resources


class Reviews:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def release(self, job: Seen, edit: str | None = None, at: float | None = None) -> None:
        """The edit of a draft with fields is JSON."""
        result = None if edit is None else self.check_edit(job.id, edit)
        self._resources.write_as_owner(job_changes.release, time.time(), job, result, at)

    def check_edit(self, job_id: int, edit: str) -> str:
        """The review's result as JSON, or BadInput for an edit that the job could not use.

        If a draft's class cannot be imported here, only its choices are checked. The job checks
        the rest as it resumes.
        """
        shown = Jobs(self._resources).detail(job_id).review or {}
        result, schema = edit_as_json(shown, edit), None
        if path := shown.get("schema_class"):
            with suppress(BadInput), self._resources.pipelines_for_now():
                schema = imported_schema(path)
        if schema:
            read_edit(result, schema)
        elif choices := shown.get("choices"):
            _require_choices(json.loads(result), choices)
        return result

    def reject(self, job: Seen, note: str, from_step: str | None = None) -> str:
        """Returns the name of the step that is asked again."""
        return self._resources.write_as_owner(job_changes.reject, time.time(), job, note, from_step)

    def steps_to_redraft(self, job_id: int) -> list[str]:
        """What `reject` takes as `from_step`. Its default is first."""
        return self._resources.store.read(
            lambda sql: list(redrafts.drafts_before(sql, job_changes.in_review(sql, job_id)))
        )


def _require_choices(fields: dict[str, Any], choices: dict[str, list[str | None]]) -> None:
    """A job that is released for later would notice only when its time has come."""
    for name, allowed in choices.items():
        given = fields.get(name, [])
        for value in given if isinstance(given, list) else [given]:
            if value not in allowed:
                hint = nearest(str(value), list(filter(None, allowed)))
                shown = one_line(json.dumps(value, ensure_ascii=False), 60)
                raise BadInput(f'The edit does not fit: "{name}" cannot be {shown}. {hint}'.strip())
