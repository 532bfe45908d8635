"""What the holder of a link can see and decide.

Each decision names the `state` that its page showed, and is checked against it in the transaction
that carries it out. So a second tap, or a page that is out of date, changes nothing.
"""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from csconsole.errors import BadInput, Refused
from csconsole.store import events, pauses
from csconsole.store.operator import job_changes
from csconsole.store.sql import Sql
from csconsole.store.steps import redos, redrafts
from csconsole.store.watch import drafts, history
from csconsole.text import holds_secret
from csconsole.values.records import Seen
from csconsole.watch import kill_switch
from csconsole.watch.causes import of_cause
from csconsole.watch.links import Scope
from csconsole.watch.needs import Need
from csconsole.watch.remedies import StoppedJob, Verb
from csconsole.workspace.actions import TURN_SECONDS
from csconsole.workspace.jobs import chunks
from csconsole.workspace.workspace import Workspace

MOST_REDRAFTS = 3  # of one job, by its reviewers
ON_JOBS: dict[str, Callable[[Sql, float, Seen], None]] = {
    Verb.RETRY: job_changes.retry,
    Verb.RELEASE: job_changes.release,
    Verb.CANCEL: job_changes.cancel,
}


class Stale(Refused):
    """What the page showed has been decided, or has changed."""


class NotHere(Refused):
    """No such draft waits. One of another site looks the same as one that never was."""


class NotAllowed(Refused):
    """The link's scope does not cover it."""


@dataclass(frozen=True)
class Draft:
    job_id: int
    site: str
    why: str  # for the operator
    state: str
    shown: dict[str, Any]
    earlier: dict[str, Any] | None  # what the review showed before the last redo
    can_redraft: bool  # A model wrote it.
    is_out_of_redrafts: bool

    @property
    def is_partly_hidden(self) -> bool:
        return holds_secret(self.shown["text"])


@dataclass(frozen=True)
class Overview:
    needs: list[Need]  # worst first
    pauses: dict[str | None, float]  # by site, since when
    sites: list[str | None]  # what the link can pause. None is everything.
    event_id: int  # the last one before all this was read
    simulated: bool


def state_of_jobs(jobs: Sequence[StoppedJob]) -> str:
    """It starts with the time of the newest, so that jobs which stop later do not spoil it."""
    states = [(job.id, job.status, job.updated_at) for job in jobs]
    return f"{max(job.updated_at for job in jobs)!r}:{_digest(states)}"


def name_of(need: Need) -> str:
    return _digest(need.key)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


class Decisions:
    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        self._workspace = workspace
        self._store = workspace.resources.store
        self._scope = scope

    def waiting(self) -> list[int]:
        """The jobs with a draft, oldest first."""
        return self._store.peek(drafts.waiting, self._scope.site)

    def draft(self, job_id: int, state: str | None = None) -> Draft:
        return self._store.read(self._draft, job_id, state)

    def approve(self, job_id: int, state: str, edit: str | None = None) -> None:
        result = None if edit is None else self._workspace.reviews.check_edit(job_id, edit)

        def release(sql: Sql, now: float) -> None:
            if self._draft(sql, job_id, state).is_partly_hidden:
                raise NotAllowed
            job_changes.release(sql, now, Seen(job_id), result)

        self._write(release)

    def ask_again(self, job_id: int, state: str, note: str) -> None:
        def reject(sql: Sql, now: float) -> None:
            draft = self._draft(sql, job_id, state)
            if draft.is_out_of_redrafts or not draft.can_redraft:
                raise NotAllowed
            job_changes.reject(sql, now, Seen(job_id), note)

        self._write(reject)

    def decline(self, job_id: int, state: str) -> None:
        def cancel(sql: Sql, now: float) -> None:
            self._draft(sql, job_id, state)
            job_changes.cancel(sql, now, Seen(job_id))

        self._write(cancel)

    def overview(self) -> Overview:
        """A link for one site has none of the shared needs, which may name other sites."""
        self._require_operator(site := self._scope.site)
        event_id = self._store.peek(events.last_id)
        status = self._workspace.health.status(by_cause=True)
        needs, sites = status.needs, list[str | None]([site])
        if site is None:
            sites += sorted({*self._workspace.config.sites, *self._store.peek(history.sites)})
        else:
            needs = [own for need in needs if (own := _part_of(need, site))]
        paused = {pause.site: pause.since for pause in status.pauses}
        return Overview(needs, paused, sites, event_id, status.simulated)

    def settle(self, verb: str, need_name: str, until: float, state: str) -> int:
        """Retry, release or cancel the jobs that a need had when it was shown. Returns how many."""
        found = (need for need in self.overview().needs if not need.is_review)
        need = next((need for need in found if name_of(need) == need_name), None)
        jobs = [job for job in need.evidence.stopped if job.updated_at <= until] if need else []
        if not jobs or state_of_jobs(jobs) != state:
            raise Stale
        refusals: list[Exception] = []

        def act(sql: Sql, now: float, part: Sequence[StoppedJob]) -> None:
            for job in part:
                try:
                    with sql.undone_if_refused():
                        if job_changes.get(sql, job.id)["updated_at"] != job.updated_at:
                            raise Stale
                        ON_JOBS[verb](sql, now, Seen(job.id, job.status))
                except (BadInput, Refused) as refusal:
                    refusals.append(refusal)

        for part in chunks(jobs):
            self._write(act, part)
            time.sleep(TURN_SECONDS)
        if len(refusals) == len(jobs):
            raise refusals[0]
        return len(jobs) - len(refusals)

    def pause(self, site: str | None, event_id: int) -> None:
        if site not in self.overview().sites:
            raise NotAllowed

        def add(sql: Sql, now: float) -> None:
            detail = f"Paused {site or 'everything'} by hand."
            if events.has_resumed(sql, site, event_id) or not pauses.add(
                sql, now, site, pauses.BY_HAND, detail
            ):
                raise Stale

        self._write(add)

    def resume(self, site: str | None, since: float) -> None:
        self._require_operator(site)

        def lift(sql: Sql, now: float) -> None:
            if (site, since) not in [(each["site"], each["since"]) for each in pauses.current(sql)]:
                raise Stale
            pauses.lift(sql, now, site)
            kill_switch.after_resume(sql, now, site)

        self._write(lift)

    def _require_operator(self, site: str | None) -> None:
        if self._scope.is_reviewer or not self._scope.covers(site):
            raise NotAllowed

    def _draft(self, sql: Sql, job_id: int, state: str | None) -> Draft:
        missing = NotHere() if state is None else Stale()
        try:
            job = job_changes.get(sql, job_id)
        except BadInput:
            raise missing from None
        if not (self._scope.covers(job["site"]) and (shown := drafts.shown(sql, job))):
            raise missing
        if state not in (None, present := _digest([job_id, job["updated_at"], shown])):
            raise missing
        can_redraft = False
        with suppress(Refused):
            can_redraft = bool(redrafts.drafts_before(sql, job))
        used = drafts.redrafts_by(sql, job_id, self._scope.name) if self._scope.is_reviewer else 0
        return Draft(
            *(job_id, job["site"], job["detail"] or "", present, json.loads(shown)),
            earlier=redos.shown_before(sql, job_id, job["step"]),
            can_redraft=can_redraft,
            is_out_of_redrafts=used >= MOST_REDRAFTS,
        )

    def _write(self, change: Callable[..., None], *args: object) -> None:
        def logged(sql: Sql) -> None:
            last = events.last_id(sql)
            change(sql, time.time(), *args)
            events.credit_link(sql, last, self._scope.name, f"By {self._scope}.")

        self._workspace.resources.write(logged)


def _part_of(need: Need, site: str) -> Need | None:
    if need.site == site:
        return need
    own = [job for job in need.evidence.stopped if job.site == site]
    return of_cause(need.name, own) if own else None
