"""How states, times and numbers are written, the same on every screen."""

import time
from collections.abc import Sequence
from datetime import tzinfo

from csconsole.console.selection import ShownJob
from csconsole.pages.wording import clock, sites_of
from csconsole.text import count, duration, one_line
from csconsole.watch.kill_switch import name_jobs
from csconsole.workspace.jobs import JobRow

WAITS_FOR = {
    "pause": "the pause to be lifted",
    "backoff": "its next attempt",
    "batch": "the answers of a batch",
    "cap": "room under a cap",
    "outage": "the provider to answer again",
    "settle": "an action with no outcome to settle",
    "schedule": "another run of its schedule to end",
    "rate_limit": "the provider's rate limit",
    "account": "its provider to accept the account",
    "model": "its role to get another model",
}


def wait_reason(job: JobRow, zone: tzinfo) -> str:
    """What a queued job waits for, and until when."""
    text = f"Waits for {WAITS_FOR.get(job.reason or '', 'a free worker')}"
    if job.wake_at and job.reason != "pause":
        left = duration(job.wake_at - time.time())
        return f"{text}, until {clock(job.wake_at, zone, True)} ({left})."
    return f"{text}."


def describe_jobs(jobs: Sequence[ShownJob]) -> str:
    """As in "job 4 (digest, blog)" or "12 jobs of blog and shop"."""
    if len(jobs) == 1:
        return f"job {jobs[0].id} ({one_line(jobs[0].pipeline, 40)}, {one_line(jobs[0].site, 40)})"
    return f"{count(len(jobs), 'job')} of {sites_of(job.site for job in jobs)}"


def list_ids(jobs: Sequence[ShownJob]) -> str:
    return f"{name_jobs(sorted(job.id for job in jobs)).capitalize()}."
