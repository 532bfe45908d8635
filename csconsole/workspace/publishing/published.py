"""The list of every action that has happened."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.store.jobs import matching
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.publishing import publications
from csconsole.store.publishing.publications import Found, Total
from csconsole.store.sql import Row
from csconsole.text import data_without_secrets, utc_time
from csconsole.values.addresses import address_in
from csconsole.values.money import to_usd
from csconsole.values.states import JobStatus
from csconsole.workspace.jobs import SEARCHED_JOBS, chunks
from csconsole.workspace.resources import Resources

_UPDATE_BY_STATUS = {
    JobStatus.QUEUED: "updating",
    JobStatus.RUNNING: "updating",
    JobStatus.QUARANTINED: "held",
}


@dataclass(frozen=True)
class Publication:
    job_id: int
    site: str
    pipeline: str
    step: str
    result: Any
    code: str | None  # the version that wrote what is out now
    cost: int
    at: float
    state: str  # live, updated or retracted
    under_way: str | None  # retracting, updating, or held on the way to an update
    why_left: str | None  # by the last `retract`

    @property
    def address(self) -> str:
        return address_in(self.result)

    def as_record(self) -> dict[str, Any]:
        """The action as other programs get it, in JSON or CSV."""
        return {
            "job": self.job_id,
            "site": self.site,
            "step": self.step,
            "result": data_without_secrets(self.result),
            "code": self.code,
            "cost_usd": to_usd(self.cost),
            "at": utc_time(self.at),
            "state": self.state,
        }


@dataclass(frozen=True)
class Matches:
    found: list[Found]  # newest first
    is_partial: bool  # older ones were not looked at

    @property
    def cost(self) -> int:
        return sum(each.cost for each in self.found)

    @property
    def job_ids(self) -> list[int]:
        return list(dict.fromkeys(each.job_id for each in self.found))


class Published:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def matching(self, wanted: JobFilter, most: int | None = None) -> Matches:
        """It looks at the `most` newest that pass every filter but `contains`."""
        store = self._resources.store
        if wanted.contains is not None and wanted.since is None and wanted.label is None:
            most = most or SEARCHED_JOBS
        found = store.read(publications.matching, wanted, most and most + 1)
        matches = Matches(found[:most], most is not None and len(found) > most)
        if wanted.contains is None:
            return matches
        with_text = {
            job_id
            for ids in chunks(matches.job_ids)
            for job_id in store.peek(matching.containing, ids, wanted.contains, in_sources=False)
        }
        return Matches(
            [one for one in matches.found if one.job_id in with_text], matches.is_partial
        )

    def newest(self, wanted: JobFilter, limit: int) -> tuple[Matches, Total]:
        """The start of `matching`, and the total of all of it."""
        if wanted.contains is None:
            found, total = self._resources.store.read(publications.newest_and_total, wanted, limit)
            return Matches(found, False), total
        every = self.matching(wanted)
        total = Total(len(every.found), len(every.job_ids), every.cost)
        return Matches(every.found[:limit], every.is_partial), total

    def listed(self, found: Sequence[Found]) -> Iterator[Publication]:
        for part in chunks(found):
            rows = self._resources.store.peek(publications.page, [one.step_id for one in part])
            yield from (_built(rows[one.step_id], one.cost) for one in part if one.step_id in rows)


def _built(row: Row, cost: int) -> Publication:
    under_way = None
    if row["retraction"] and not row["why_left"]:
        under_way = "retracting"
    elif row["update_due"]:
        under_way = _UPDATE_BY_STATUS.get(row["status"])
    return Publication(
        job_id=row["job_id"],
        site=row["site"],
        pipeline=row["pipeline"],
        step=row["path"],
        result=json.loads(row["result"] or "null"),
        code=row["code"],
        cost=cost,
        at=row["finished_at"],
        state=row["corrected"] or "live",
        under_way=under_way,
        why_left=row["why_left"],
    )
