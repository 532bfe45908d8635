"""Outputs that passed their checks, and what the operator says of them."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from csconsole.errors import BadInput, Refused
from csconsole.store import events
from csconsole.store.operator.details import build
from csconsole.store.sql import Sql
from csconsole.store.watch import marks
from csconsole.text import indented
from csconsole.values.records import LARGEST_ID
from csconsole.workspace.resources import Resources

if TYPE_CHECKING:
    from csconsole.experiments.new_cases import Added

IN_WORDS = {"pass": "good", "fail": "bad"}


@dataclass(frozen=True)
class Mark:
    id: int
    job_id: int
    attempt_id: int
    site: str
    pipeline: str
    path: str
    at: float
    lot: float | None  # None for a rejection in review
    verdict: str | None  # pass or fail; None while it waits
    marked_at: float | None

    @property
    def about(self) -> str:
        return f'"{self.path}" of job {self.job_id}'


@dataclass(frozen=True)
class Shown:
    """What the operator reads. The judge's findings are left out, so that they sway nobody."""

    output: str
    prompt: str
    system: str | None
    model: str | None


class SpotChecks:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def waiting(self, limit: int) -> list[Mark]:
        return [build(Mark, row) for row in self._resources.store.peek(marks.waiting, limit)]

    def count_waiting(self) -> int:
        return self._resources.store.peek(marks.count_waiting)

    def marked(self, limit: int) -> list[Mark]:
        """The last one first."""
        return [build(Mark, row) for row in self._resources.store.peek(marks.latest, limit)]

    def get(self, mark_id: int) -> Mark:
        return self._resources.store.peek(_get, mark_id)

    def shown(self, mark: Mark) -> Shown | None:
        """None once its job has been pruned."""
        output, request, model = self._resources.store.read(marks.output_of, mark.attempt_id)
        if output is None:
            return None
        return Shown(indented(output), request.get("prompt") or "", request.get("system"), model)

    def mark(self, mark_id: int, verdict: str) -> Mark:
        """A second mark replaces the first."""

        def put(sql: Sql) -> Mark:
            mark, now = _get(sql, mark_id), time.time()
            if mark.lot is None:
                raise Refused(f"{mark.about} was rejected in a review, and is no spot check.")
            marks.put(sql, now, mark_id, verdict)
            message = f'Marked "{mark.path}" as {IN_WORDS[verdict]}, in spot check {mark_id}.'
            job_id, site = mark.job_id, mark.site
            events.add(sql, now, "marked", message, job_id=job_id, site=site, by_operator=True)
            return _get(sql, mark_id)

        return self._resources.write(put)

    def make_golden(self, mark: Mark) -> "Added":
        """The marked output becomes a case for the judge, with the operator's verdict."""
        from csconsole.experiments.new_cases import add_marked_case

        if mark.verdict is None:
            raise Refused(f"{mark.about} has no mark yet. Mark it as good or bad first.")
        return add_marked_case(self._resources, mark.job_id, mark.attempt_id, mark.verdict)


def _get(sql: Sql, mark_id: int) -> Mark:
    if not (0 < mark_id <= LARGEST_ID and (row := marks.get(sql, mark_id))):
        raise BadInput(f"There is no spot check {mark_id}. `csconsole spot-check` shows the next.")
    return build(Mark, row)
