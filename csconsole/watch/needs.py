"""What needs the operator, in a sentence, with the commands to run next."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from csconsole.config.database_url import is_url
from csconsole.store.pauses import BY_HAND, RESTORED
from csconsole.store.sql import Row
from csconsole.store.watch.history import Skips
from csconsole.text import count, duration, one_line, state_of
from csconsole.values.states import Reason

# The names of the conditions that watching itself raises.
SILENCE, STALLED, LATE, UNDELIVERED = "silence", "stalled", "late", "undelivered"
STUCK, LOST, HTTP = "stuck", "lost", "http"
BATCHES = "batches"
TEMPORAL, MIXED_CODE, UNSERVED = "temporal", "mixed code", "unserved"
RETIREMENT = "retirement"  # This is no alarm, but it sends an alert while there is time to act.
ISOLATED = "isolated"  # the same, for a pipeline that has crashed
CANARY = "canary"  # an alarm; the notice of one that could not run begins so too
# The notices that an edit, of a pipeline or of the config, is not in force yet.
RESTART_NOTICES = ("code", "restart")
# The kinds of need, worst first. `queued` is jobs behind a spent cap.
KINDS = (
    *("engine", "trip", "alarm", "pause", "queued", "notice", "schedule"),
    *("quarantined", "failed", "skipped", "spot_check"),
)

TRIPPED_BY = {
    "rejections": "rejections in a row",
    "crashes": "crashes in a row",
    "cost_spike": "a cost spike",
    "drift": "drift",
    "account": "a fault of the provider account",
}
_JOBS_STATE = {
    "quarantined": "in quarantine",
    "failed": "failed",
    "queued": "waiting",
}
_NO_ENGINE = {
    "dead": "It died without stopping. If csconsole still runs, it starts a new one shortly.",
    "stopped": "No job runs and no schedule fires until an engine starts.",
    "stopping": "Steps in flight are finishing. Then, unless it is being replaced, no job runs "
    "until an engine starts.",
}


@dataclass(frozen=True)
class Condition:
    name: str
    message: str
    alarm: bool
    since: float | None = None


@dataclass(frozen=True)
class Need:
    kind: str  # one of KINDS
    site: str | None
    summary: str
    detail: str  # may quote a model
    command: str
    job_id: int | None = None  # the first of the jobs that it is about
    jobs: int = 0
    name: str = ""  # with its kind and site, it tells this need from the others
    since: float | None = None

    @property
    def sentence(self) -> str:
        return f"{self.summary}. {self.detail}".strip()


class Advice(NamedTuple):
    summary: str
    done: str  # what the engine does about it
    command: str = "csconsole status"


_ADVICE = {
    SILENCE: Advice(
        "A worker is silent",
        "Its step is left to finish or time out. The other workers go on.",
        "csconsole jobs --status running",
    ),
    STALLED: Advice(
        "The engine has stalled",
        "If jobs depend on that thread, the engine is replaced after engine.freeze_seconds. "
        "No job is lost.",
    ),
    STUCK: Advice(
        "A step that timed out is still running",
        "A thread cannot be stopped, so the engine is replaced once its other steps have finished. "
        "No job is lost. Give that step's loop or request a time limit of its own.",
    ),
    "move": Advice("A move has closed the database", "No job runs or is queued here."),
    "frozen": Advice("The engine is frozen", "No job runs until it wakes or is replaced."),
    LOST: Advice(
        "The database is gone",
        "Nothing more is run or published. Put the file back with its -wal file, or restore a "
        "backup, and start again. A new, empty database does not know what was published.",
    ),
    LATE: Advice(
        "A schedule did not fire",
        "It is tried again, and one run will catch up.",
        "csconsole check",
    ),
    UNDELIVERED: Advice("Alerts are not getting through", "They are retried.", "csconsole check"),
    HTTP: Advice(
        "The HTTP port is not open",
        "Jobs go on, but no webhook gets through. Free the port, or change http.listen.",
    ),
    "outage": Advice(
        "The provider has been down for long",
        "Jobs wait without using attempts, and go on by themselves when it is back.",
    ),
    "model": Advice(
        "A model is gone",
        "Its jobs wait, without using attempts, until its role has another model.",
        "csconsole models",
    ),
    "account": Advice(
        "A provider refuses its account",
        "Its jobs wait without using attempts, and other providers' jobs go on. It is tried again "
        "at an edit of the config or the key, and at least every five minutes.",
        "csconsole check",
    ),
    CANARY: Advice(
        "A model has got worse",
        "Nothing was paused. Read the cases, and then swap the model or take it as the new normal.",
        "csconsole golden canary",
    ),
    f"{CANARY}_incomplete": Advice(
        "A canary did not run in full",
        "Jobs go on. It runs again when it is next due, or with --run.",
        "csconsole golden canary",
    ),
    RETIREMENT: Advice("A model is about to retire", "Jobs go on until then.", "csconsole models"),
    ISOLATED: Advice(
        "A pipeline is isolated",
        "Other pipelines are safe from it. Fix that line and reload. To run several of its jobs "
        "at once as it is, set isolate = true under [pipelines.NAME].",
    ),
    BATCHES: Advice(
        "Batches are held up",
        "Their jobs wait without using attempts, and go on by themselves.",
        "csconsole check",
    ),
    TEMPORAL: Advice(
        "Temporal cannot be used",
        "Runs in flight go on. Other jobs wait, and go on by themselves when it is back.",
        "csconsole check",
    ),
    MIXED_CODE: Advice("The machines have different code", "Each takes the jobs that it can run."),
    UNSERVED: Advice("No machine can run some jobs", "They wait until one can."),
    "config": Advice(
        "The config is not valid", "Jobs go on, but a restart would fail.", "csconsole check"
    ),
    "storage": Advice(
        "The database cannot be written",
        "No new work starts. It goes on by itself once that is cured.",
    ),
}


# For a condition that is no alarm, or not yet one.
_NOTICES = {
    "outage": "The provider is down",
    "ping": "Pings fail",
    **dict.fromkeys(RESTART_NOTICES, "An edit is not in force yet"),
}


def is_alerted(condition: Row) -> bool:
    return bool(condition["alarm"] or condition["name"].startswith((CANARY, RETIREMENT, ISOLATED)))


def advice_for(condition: str) -> Advice:
    return _ADVICE.get(condition.partition(":")[0]) or Advice("Alarm", "Nothing was paused.")


def for_site(command: str, site: str | None) -> str:
    return f"csconsole {command}" + (f" --site {shlex.quote(site)}" if site else "")


def resolve_command(job_id: int) -> str:
    """The command has neither answer filled in, so that pasting it settles nothing."""
    return f"csconsole resolve {job_id}  # look first, then add --happened or --did-not-happen"


def restart_commands(pid: int) -> list[str]:
    """`check` goes first, since a broken edit would keep the next engine from starting."""
    return [
        "csconsole check   # first; if it passes, one of these:",
        "sudo systemctl restart csconsole",
        f"kill {pid} && csconsole --daemon",
    ]


def command_for(condition: str, pid: int | None) -> str:
    if condition == "code":
        return "csconsole reload"
    if pid and condition.startswith("restart"):
        return "\n".join(restart_commands(pid))
    return advice_for(condition).command


def changed_code(files: Sequence[str]) -> list[Condition]:
    """The notice, if any of the engine's pipeline files has changed."""
    names = ", ".join(Path(file).name for file in files)
    message = (
        f"{names} changed after the engine started, so the engine has older code. "
        "A reload restarts it on the new code."
    )
    return [Condition("code", message, alarm=False)] if files else []


def lost(database: str) -> Condition:
    how = "was dropped, replaced or set back"
    if not is_url(database):
        how = "or its -wal file was deleted, moved or replaced"
    return Condition(LOST, f"{database} {how} while it was in use.", alarm=True)


def of_engine(state: str) -> list[Need]:
    """A frozen engine is left out here, because its alarm reports it with the pid."""
    if state not in _NO_ENGINE:
        return []
    return [Need("engine", None, f"The engine is {state}", _NO_ENGINE[state], "csconsole --daemon")]


def of_pause(site: str | None, cause: str, detail: str, since: float | None = None) -> Need:
    kind, summary, said = "pause", f"{site or 'Everything'} is paused", one_line(detail, 600)
    if cause in TRIPPED_BY:
        kind, summary = "trip", f"{summary} for {TRIPPED_BY[cause]}"
    elif cause == BY_HAND:
        summary, said = f"{summary} by hand", ""
    elif cause == RESTORED:
        since = None  # The stored time is the backup's, and that of the restore is not known.
    return Need(kind, site, summary, said, for_site("resume", site), name=cause, since=since)


def of_jobs(group: dict[str, Any]) -> Need:
    """`group` is the jobs of one site that have the same status and reason."""
    site, status, reason = group["site"], group["status"], group["reason"]
    jobs, first = group["jobs"], group["first_id"]
    summary = f"{count(jobs, 'job')} of {site} {_JOBS_STATE[status]} ({reason})"
    listing = for_site(f"jobs --status {status} --reason {reason}", site)
    command = f"csconsole show {first}" if jobs == 1 else listing
    if reason == Reason.UNKNOWN_OUTCOME:
        command += f"\n{resolve_command(first)}"
    detail = f"Job {first}: {one_line(group['detail'] or '')}"
    return Need(status, site, summary, detail, command, first, jobs, reason)


def of_condition(condition: Condition, pid: int | None) -> Need:
    name, said = condition.name, one_line(condition.message, 600)
    kind, summary = "alarm", advice_for(name).summary
    if not condition.alarm:
        family = name.partition(":")[0]
        kind = "notice"
        summary = _NOTICES.get(family) or (summary if family in _ADVICE else "Notice")
    if name.partition(":")[0] in (STUCK, LOST, ISOLATED, TEMPORAL):
        said += f" {advice_for(name).done}"
    return Need(kind, None, summary, said, command_for(name, pid), name=name, since=condition.since)


def of_blocked_schedule(run: Row) -> Need:
    name, job_id = run["name"], run["id"]
    said = f"Its last run, job {job_id}, is still {state_of(run['status'], run['reason'])}."
    summary, command = f"Schedule {name} is skipping its runs", f"csconsole show {job_id}"
    return Need("schedule", run["site"], summary, said, command, job_id, 1, name, run["created_at"])


def of_skips(skips: Skips, item: str | None, now: float) -> Need:
    job_id, jobs = skips.job_ids[0], len(skips.job_ids)
    step = f'"{skips.step}" ({item})' if item else f'"{skips.step}"'
    summary = f"{skips.pipeline} of {skips.site} keeps skipping {step}"
    said = (
        f"{count(jobs, 'job')} in {duration(now - skips.first_at)}. Job {job_id}: {skips.message}"
    )
    name, command = f"{skips.pipeline} {skips.step}", f"csconsole show {job_id}"
    return Need(
        "skipped", skips.site, summary, one_line(said), command, job_id, jobs, name, skips.last_at
    )


def of_spot_checks(waiting: int) -> list[Need]:
    summary = f"{count(waiting, 'output')} {'waits' if waiting == 1 else 'wait'} for a spot check"
    said = "No job is held. Your marks show how many bad outputs pass."
    return [Need("spot_check", None, summary, said, "csconsole spot-check")] if waiting else []
