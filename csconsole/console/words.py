"""How states, times and numbers are put, the same on every screen."""

import time
from collections.abc import Sequence
from datetime import datetime, tzinfo

from csconsole.console.subject import ShownJob
from csconsole.console.widgets.cells import ACTIVE, ATTENTION, BAD, GOOD, QUIET, Cell
from csconsole.money import dollars
from csconsole.text import count, duration, one_line
from csconsole.watch.kill_switch import name_jobs
from csconsole.workspace.jobs import JobRow

STYLES = {
    **dict.fromkeys(("done", "passed"), GOOD),
    **dict.fromkeys(("failed", "rejected", "error", "tripped", "alarm", "died"), BAD),
    **dict.fromkeys(("quarantined", "held", "unknown", "acting", "paused"), ATTENTION),
    **dict.fromkeys(("running", "open", "transient"), ACTIVE),
    "cancelled": QUIET,
}
WAITS_FOR = {
    "pause": "the pause to be lifted",
    "backoff": "its next attempt",
    "cap": "room under a cap",
    "outage": "the provider to answer again",
    "settle": "an action with no outcome to settle",
    "schedule": "another run of its schedule to end",
    "rate_limit": "the provider's rate limit",
    "model": "its role to get another model",
}


def now() -> float:
    return time.time()


def styled(state: str) -> Cell:
    return (state, STYLES.get(state, ""))


def ago(at: float | None) -> str:
    return "" if at is None else duration(now() - at)


def clock(at: float, zone: tzinfo, seconds: bool = False) -> str:
    """With the date, unless it is today's."""
    moment, today = (datetime.fromtimestamp(each, zone) for each in (at, now()))
    layout = "%b %d " * (moment.date() != today.date()) + "%H:%M" + ":%S" * seconds
    return moment.strftime(layout)


def took(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def money(nanos: int) -> str:
    return dollars(nanos) if nanos else ""


def number(value: int) -> str:
    return f"{value:,}" if value else ""


def waiting(job: JobRow, zone: tzinfo) -> str:
    """What a queued job waits for, and until when."""
    said = f"Waits for {WAITS_FOR.get(job.reason or '', 'a free worker')}"
    if job.wake_at and job.reason != "pause":
        return f"{said}, until {clock(job.wake_at, zone, True)} ({duration(job.wake_at - now())})."
    return f"{said}."


def naming(jobs: Sequence[ShownJob]) -> str:
    """As in "job 4 (digest, blog)" or "12 jobs of blog and shop"."""
    if len(jobs) == 1:
        return f"job {jobs[0].id} ({one_line(jobs[0].pipeline, 40)}, {one_line(jobs[0].site, 40)})"
    return f"{count(len(jobs), 'job')} of {sites_of(jobs)}"


def listing(jobs: Sequence[ShownJob]) -> str:
    return f"{name_jobs(sorted(job.id for job in jobs)).capitalize()}."


def sites_of(jobs: Sequence[ShownJob]) -> str:
    sites = sorted({job.site for job in jobs})
    return " and ".join(sites) if len(sites) <= 2 else count(len(sites), "site")
