"""What needs the operator now: one list, which every face, the report and the alerts show.

To add a kind of need, write an `of_...` function that gives its evidence and its remedies, call it
in `what_needs_you`, and give it a place in KINDS. An alarm only takes a row in `alarm_kinds.py`.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

from csconsole.store import conditions, pauses
from csconsole.store.operator.details import offered
from csconsole.store.pauses import BY_HAND, RESTORED
from csconsole.store.sql import Row, Sql
from csconsole.store.steps.map_items import ItemNames, with_item
from csconsole.store.waits import step_waits
from csconsole.store.watch import history, marks
from csconsole.text import count, duration, one_line, state_of
from csconsole.values.states import EngineState, JobStatus, Reason
from csconsole.watch.alarm_kinds import (
    CANARY,
    ISOLATED,
    LINKS,
    LOST,
    OLDER_CODE,
    RESTART,
    RESTART_NOTICES,
    STUCK,
    TEMPORAL,
    TOPICS,
    Condition,
    advice_for,
    title_of,
)
from csconsole.watch.remedies import (
    BEFORE_RELEASING,
    RELOAD,
    Remedy,
    StoppedJob,
    Verb,
    for_site,
    remedies_among,
    resolve_command,
    restart_commands,
)

# The kinds of need, worst first. `queued` is jobs behind a spent cap.
KINDS = (
    *("engine", "trip", "alarm", "pause", "queued", "notice", "schedule"),
    *("quarantined", "failed", "behind", "skipped", "spot_check"),
)
# This is a little over a day, so that a nightly job's skip is listed until the next run ends.
SKIP_LISTED_SECONDS = 26 * 3600
SKIPS_COUNTED_SECONDS = 31 * 86_400
LISTED_SKIPS = 10
# A run may outlast its schedule's interval by this long before it is listed.
BLOCKING_SECONDS = 3600

TRIPPED_BY = {
    "rejections": "rejections in a row",
    "crashes": "crashes in a row",
    "failures": "failures in a row",
    "cost_spike": "a cost spike",
    "drift": "drift",
    "account": "a fault of the provider account",
}
PAUSED_FOR = {
    **TRIPPED_BY,
    BY_HAND: "by hand",
    RESTORED: "a restored backup",
    "account": "the provider account",  # shorter, for a list
}
_JOBS_STATE = {
    "quarantined": "in quarantine",
    "failed": "failed",
    "queued": "waiting",
}
_NO_ENGINE = {
    EngineState.DEAD: "It died without stopping. If csconsole still runs, it starts a new one "
    "shortly.",
    EngineState.STOPPED: "No job runs and no schedule fires until an engine starts.",
    EngineState.STOPPING: "Steps in flight are finishing. Then, unless it is being replaced, no "
    "job runs until an engine starts.",
}


@dataclass(frozen=True)
class LiveState:
    """What is known of the engine from its lock file and the disk, and not from the database."""

    engine: EngineState = EngineState.RUNNING
    pid: int | None = None
    conditions: Sequence[Condition] = ()


class Evidence(NamedTuple):
    """What a need rests on, and its remedies act on. `pages/needs.py` reads the texts behind it."""

    job_ids: Sequence[int] = ()  # those that tripped a site, oldest first
    stopped: Sequence[StoppedJob] = ()  # newest first, once `causes` has split the need
    series: tuple[str, str | None, str | None] | None = None  # a watched site, pipeline and step
    role: str | None = None  # whose model is at fault


@dataclass(frozen=True)
class Need:
    kind: str  # one of KINDS
    site: str | None
    summary: str
    detail: str  # may quote a model
    command: str  # what to type first, which settles nothing that needs a look
    job_id: int | None = None  # the first of the jobs that it is about
    jobs: int = 0
    name: str = ""  # with its kind and site, it tells this need from the others
    since: float | None = None
    _: KW_ONLY
    label: str = ""  # two or three words for a list, if its kind says too little
    evidence: Evidence = Evidence()  # noqa: RUF009
    remedies: Sequence[Remedy] = ()
    hint: str = ""  # what no remedy can do for the operator

    @property
    def sentence(self) -> str:
        return f"{self.summary}. {self.detail}".strip()

    @property
    def key(self) -> tuple[str, str | None, str]:
        """It stays the same while the need is listed, also when jobs of another site join it."""
        return (self.kind, None if self.evidence.stopped else self.site, self.name)

    @property
    def is_pause(self) -> bool:
        return self.kind in ("trip", "pause")

    @property
    def is_review(self) -> bool:
        stopped = self.evidence.stopped
        reason = stopped[0].reason if stopped else self.name
        return self.kind == JobStatus.QUARANTINED and reason == Reason.REVIEW

    @property
    def is_fault(self) -> bool:
        """Whether the workspace counts as unhealthy while it stands."""
        return self.kind in ("engine", "alarm") or (self.is_pause and self.name != BY_HAND)

    def as_record(self) -> dict[str, Any]:
        """The need as other programs get it."""
        fields = ("kind", "site", "summary", "detail", "command", "job_id", "jobs")
        return {name: getattr(self, name) for name in fields}


_BEFORE_RESUMING = {
    "crashes": "Fix what kills the process.",
    "failures": "Mend the step at which they stop.",
    "account": "Put the key or the account right.",
    RESTORED: "Jobs may have run since this copy was taken. Check that first.",
}


def what_needs_you(
    sql: Sql, now: float, live_state: LiveState, site: str | None = None
) -> list[Need]:
    """The needs, worst first. It reads only small indexes, so a long history costs nothing."""
    stopped = ItemNames(sql).added_to(history.stopped_jobs(sql), "first_id", "detail")
    found = [
        *of_engine(live_state.engine),
        *of_pauses(sql),
        *(of_condition(each, live_state.pid) for each in conditions_of(sql, live_state)),
        *map(of_jobs, stopped),
        *map(of_blocked_schedule, history.blocked_schedules(sql, BLOCKING_SECONDS)),
        *map(of_jobs_behind, step_waits.behind_stopped_jobs(sql)),
        *of_skipped_steps(sql, now, site),
        *of_spot_checks(marks.count_waiting(sql, site)),
    ]
    wanted = (need for need in found if site is None or need.site in (None, site))
    return sorted(wanted, key=lambda need: KINDS.index(need.kind))


def conditions_of(sql: Sql, live_state: LiveState) -> list[Condition]:
    stored = [
        Condition(row["name"], row["message"], bool(row["alarm"]), row["since"])
        for row in conditions.current(sql)
        # Threads end with their process, which then cannot clear its alarm.
        if not (
            row["name"].startswith(STUCK)
            and live_state.engine in (EngineState.STOPPED, EngineState.DEAD)
        )
    ]
    names = {condition.name for condition in stored}
    unstored = (
        each for each in live_state.conditions if each.name != "config" or "config" not in names
    )
    return [*unstored, *stored]


def of_engine(state: EngineState) -> list[Need]:
    """A frozen engine is left out here, because its alarm reports it with the pid."""
    if state not in _NO_ENGINE:
        return []
    command = "csconsole --daemon"
    host = Remedy(Verb.HOST, "hosts the engine in this console", command)
    need = Need("engine", None, f"The engine is {state}", _NO_ENGINE[state], command)
    hint = f"`{command}` runs it with no screen."
    return [replace(need, label="no engine", remedies=[host], hint=hint)]


def of_pauses(sql: Sql) -> Iterator[Need]:
    """A trip that quotes the step of its last job gets that step's item, if it is in a map."""
    names = ItemNames(sql)
    for pause in pauses.current(sql):
        detail, about = pause["detail"], json.loads(pause["evidence"])
        for job_id in about.get("jobs", [])[-1:]:
            step = history.step_of(sql, job_id)
            if step and f'"{step}"' in detail:
                detail = with_item(detail, step, names.of(job_id, step))
        yield _of_pause(pause["site"], pause["cause"], detail, pause["since"], about)


def _of_pause(
    site: str | None, cause: str, detail: str, since: float | None, about: dict[str, Any]
) -> Need:
    kind, summary, said = "pause", f"{site or 'Everything'} is paused", one_line(detail, 600)
    if cause in TRIPPED_BY:
        kind, summary = "trip", f"{summary} for {TRIPPED_BY[cause]}"
    elif cause == BY_HAND:
        summary, said = f"{summary} by hand", ""
    elif cause == RESTORED:
        since = None  # The stored time is the backup's, and that of the restore is not known.
    resume = Remedy(Verb.RESUME, "resumes", for_site("resume", site))
    swap = [
        Remedy(Verb.SWAP, "swaps the model and resumes"),
        resume._replace(effect="only resumes"),
    ]
    remedies, series = [resume], None
    if cause == "rejections":
        remedies = [*swap, Remedy(Verb.RETRY, "retries the jobs"), Remedy(Verb.OPEN, "opens them")]
    elif cause == "crashes":
        remedies = [RELOAD, resume, Remedy(Verb.RELEASE, "releases the jobs")]
    elif cause == "failures":
        remedies = [RELOAD, resume, Remedy(Verb.OPEN, "opens the jobs")]
    elif site and cause in ("drift", "cost_spike"):
        series = (site, about.get("pipeline"), about.get("step"))
        what = "these outputs" if cause == "drift" else "this cost"
        command = for_site("signals --new-normal", site)
        remedies = [*swap, Remedy(Verb.NEW_NORMAL, f"takes {what} as the new normal", command)]
    return Need(
        *(kind, site, summary, said, resume.command),
        name=cause,
        since=since,
        label=f"paused: {PAUSED_FOR.get(cause, cause)}",
        evidence=Evidence(about.get("jobs", ()), series=series),
        remedies=remedies,
        hint=_BEFORE_RESUMING.get(cause, ""),
    )


def of_jobs(group: dict[str, Any]) -> Need:
    """`group` is the jobs of one site that have the same status and reason."""
    site, status, reason = group["site"], group["status"], group["reason"]
    jobs, first = group["jobs"], group["first_id"]
    summary = f"{count(jobs, 'job')} of {site} {_JOBS_STATE[status]} ({reason})"
    if reason == Reason.REVIEW:
        summary = f"{count(jobs, 'draft')} of {site} {'waits' if jobs == 1 else 'wait'} for review"
    listing = for_site(f"jobs --status {status} --reason {reason}", site)
    command = f"csconsole show {first}" if jobs == 1 else listing
    if reason == Reason.UNKNOWN_OUTCOME:
        command += f"\n{resolve_command(first)}"
    detail = f"Job {first}: {one_line(group['detail'] or '')}"
    need = Need(status, site, summary, detail, command, first, jobs, reason)
    if status == JobStatus.QUEUED:
        hint = "They go on by themselves. To go on now, raise the cap in config.toml."
        return replace(need, label="cap reached", hint=hint)
    remedies = remedies_among(offered(status, reason, False, False), reason)
    return replace(need, remedies=remedies, hint=BEFORE_RELEASING.get(reason, ""))


def of_condition(condition: Condition, pid: int | None) -> Need:
    name, said = condition.name, one_line(condition.message, 600)
    (family, _, subject), advice = name.partition(":"), advice_for(name)
    kind, summary = "alarm" if condition.alarm else "notice", title_of(condition)
    if family in (STUCK, LOST, ISOLATED, TEMPORAL):
        said += f" {advice.done}"
    need = Need(kind, None, summary, said, advice.command, name=name, since=condition.since)
    if family == CANARY:
        accept = f"csconsole golden canary {shlex.quote(subject)} --new-normal"
        remedies = [
            Remedy(Verb.SWAP, "swaps the model"),
            Remedy(Verb.NEW_NORMAL, "takes this as the new normal", accept),
        ]
        return replace(need, evidence=Evidence(role=subject), remedies=remedies)
    if family in (TOPICS, LINKS):
        named = re.match("`(.+?)`", condition.message)
        command = named[1] if named else f"csconsole search targets {shlex.quote(subject)}"
        return replace(need, site=subject, command=command, label=family, hint=advice.done)
    if family in RESTART_NOTICES:
        command = RELOAD.command if family == OLDER_CODE else need.command
        if pid and family == RESTART:
            command = "\n".join(restart_commands(pid))
        hint = "Jobs go on from their last stored step."
        return replace(need, command=command, remedies=[RELOAD], hint=hint)
    return replace(need, hint="It clears by itself when its cause has gone.")


def of_blocked_schedule(run: Row) -> Need:
    name, job_id = run["name"], run["id"]
    said = f"Its last run, job {job_id}, is still {state_of(run['status'], run['reason'])}."
    summary, command = f"Schedule {name} is skipping its runs", f"csconsole show {job_id}"
    return Need(
        *("schedule", run["site"], summary, said, command, job_id, 1, name, run["created_at"]),
        label="runs skipped",
        remedies=[Remedy(Verb.OPEN, "opens that run", command)],
        hint="The schedule goes on when that run has ended or is cancelled.",
    )


def of_jobs_behind(group: Row) -> Need:
    """`group` is the jobs of one site that wait for a job which has failed or is held."""
    site, jobs, first, other = group["site"], group["jobs"], group["job_id"], group["other_id"]
    summary = f"{count(jobs, 'job')} of {site} {'waits' if jobs == 1 else 'wait'} for a stopped job"
    said = (
        f"Job {first} waits for job {other}, which is {state_of(group['status'], group['reason'])}."
    )
    command = f"csconsole show {other}"
    return Need(
        *("behind", site, summary, said, command, other, jobs),
        label="behind a stopped job",
        remedies=[Remedy(Verb.OPEN, f"opens job {other}", command)],
        hint="They go on when that job is done, and fail if it is cancelled.",
    )


def of_skipped_steps(sql: Sql, now: float, site: str | None) -> Iterator[Need]:
    names = ItemNames(sql)
    since, lately = now - SKIPS_COUNTED_SECONDS, now - SKIP_LISTED_SECONDS
    for skips in history.repeated_skips(sql, since, lately, site)[:LISTED_SKIPS]:
        job_id, jobs = skips.job_ids[0], len(skips.job_ids)
        item = names.of(job_id, skips.step)
        step = f'"{skips.step}" ({item})' if item else f'"{skips.step}"'
        summary = f"{skips.pipeline} of {skips.site} keeps skipping {step}"
        span = duration(now - skips.first_at)
        said = one_line(f"{count(jobs, 'job')} in {span}. Job {job_id}: {skips.message}")
        name, command = f"{skips.pipeline} {skips.step}", f"csconsole show {job_id}"
        yield Need(
            *("skipped", skips.site, summary, said, command, job_id, jobs, name, skips.last_at),
            label="keeps being skipped",
            remedies=[Remedy(Verb.OPEN, "opens the last", command)],
            hint="The jobs went on without it. Mend or remove its source.",
        )


def of_spot_checks(waiting: int) -> list[Need]:
    if not waiting:
        return []
    summary = f"{count(waiting, 'output')} {'waits' if waiting == 1 else 'wait'} for a spot check"
    said = "No job is held. Your marks show how many bad outputs pass."
    look = Remedy(
        Verb.OPEN, "shows them one by one, to mark as good or bad", "csconsole spot-check"
    )
    return [
        Need("spot_check", None, summary, said, look.command, label="spot checks", remedies=[look])
    ]
