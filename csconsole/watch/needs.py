"""What needs the operator, in a sentence, with the commands to run next."""

import shlex
from dataclasses import dataclass
from typing import NamedTuple

from csconsole.store.pauses import BY_HAND
from csconsole.store.sql import Row
from csconsole.text import count, one_line

# The names of the conditions that watching itself raises.
SILENCE, STALLED, LATE, UNDELIVERED = "silence", "stalled", "late", "undelivered"
RETIREMENT = "retirement"  # no alarm, but worth an alert while there is time

TRIPPED_BY = {
    "rejections": "rejections in a row",
    "cost_spike": "a cost spike",
    "drift": "drift",
    "account": "a fault of the provider account",
}
_JOBS_STATE = {
    "quarantined": "in quarantine",
    "failed": "failed",
    "queued": "waiting",
}


@dataclass(frozen=True)
class Need:
    kind: str  # engine, alarm, trip, pause, quarantined, failed, queued
    site: str | None
    summary: str
    detail: str  # may quote a model
    command: str
    job_id: int | None = None  # the first of the jobs that it is about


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
        "If jobs depend on that thread, systemd's watchdog restarts the engine. Without systemd, "
        "restart it yourself: no job is lost.",
    ),
    LATE: Advice(
        "A schedule did not fire",
        "It is tried again, and one run will catch up.",
        "csconsole check",
    ),
    UNDELIVERED: Advice("Alerts are not getting through", "They are retried.", "csconsole check"),
    "outage": Advice(
        "The provider has been down for long",
        "Jobs wait without using attempts, and go on by themselves when it is back.",
    ),
    "model": Advice(
        "A model is gone",
        "Its jobs wait, without using attempts, until its role has another model.",
        "csconsole models",
    ),
    RETIREMENT: Advice("A model is about to retire", "Jobs go on until then.", "csconsole models"),
    "config": Advice(
        "The config is not valid", "Jobs go on, but a restart would fail.", "csconsole check"
    ),
    "storage": Advice(
        "The database cannot be written",
        "No new work starts. It goes on by itself once that is cured.",
    ),
}


def needs_a_person(condition: Row) -> bool:
    return bool(condition["alarm"] or condition["name"].startswith(RETIREMENT))


def advice_for(condition: str) -> Advice:
    return _ADVICE.get(condition.partition(":")[0]) or Advice("Alarm", "Nothing was paused.")


def for_site(command: str, site: str | None) -> str:
    return f"csconsole {command}" + (f" --site {shlex.quote(site)}" if site else "")


def resolve_command(job_id: int) -> str:
    """With neither answer filled in, so that pasting it settles nothing."""
    return f"csconsole resolve {job_id}  # look first, then add --happened or --did-not-happen"


def of_pause(site: str | None, cause: str, detail: str) -> Need:
    paused = f"{site or 'Everything'} is paused"
    if cause in TRIPPED_BY:
        kind, summary = "trip", f"{paused} for {TRIPPED_BY[cause]}"
    else:
        kind, summary = "pause", paused + " by hand" * (cause == BY_HAND)
    said = "" if cause == BY_HAND else one_line(detail, 600)
    return Need(kind, site, summary, said, for_site("resume", site))


def of_jobs(group: Row) -> Need:
    """`group` is the jobs of one site that have the same status and reason."""
    site, status, reason = group["site"], group["status"], group["reason"]
    jobs, first = group["jobs"], group["first_id"]
    summary = f"{count(jobs, 'job')} of {site} {_JOBS_STATE[status]} ({reason})"
    listing = for_site(f"jobs --status {status} --reason {reason}", site)
    command = f"csconsole show {first}" if jobs == 1 else listing
    if reason == "unknown_outcome":
        command += f"\n{resolve_command(first)}"
    detail = f"Job {first}: {one_line(group['detail'] or '')}"
    return Need(status, site, summary, detail, command, first)


def of_alarm(message: str, condition: str = "") -> Need:
    advice = advice_for(condition)
    return Need("alarm", None, advice.summary, one_line(message, 600), advice.command)
