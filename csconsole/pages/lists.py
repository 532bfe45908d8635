"""The workspace's short lists: schedules, sites, the log, and the judge's verdicts."""

import time
from datetime import tzinfo

from csconsole.pages import jobs
from csconsole.pages.blocks import ATTENTION, BAD, DIM, GOOD, Cell, Column, Para
from csconsole.pages.wording import ago, clock, number, stamp, tone_of, toned
from csconsole.store.pauses import BY_HAND
from csconsole.text import duration, one_line
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus
from csconsole.watch.needs import PAUSED_FOR
from csconsole.workspace.health import LogLine
from csconsole.workspace.lists import Schedule, Site, Verdict

SCHEDULES = (
    Column("schedule", 16),
    Column("cron", 16, from_width=76),
    Column("pipeline", 20, from_width=110),
    Column("site", 12, from_width=76),
    Column("next run", 22, right=True),
    Column("last run"),
)
NO_SCHEDULES = (
    "There are no schedules. Add one to config.toml, which needs no restart:\n\n"
    '[schedules.nightly]\ncron = "0 3 * * *"\npipeline = "studio.cycle"\nsite = "blog"'
)
SITES = (
    Column("site", 16),
    Column("to do", 7, right=True, from_width=50),
    Column("held", 5, right=True, from_width=60),
    Column("failed", 6, right=True, from_width=60),
    Column("done", 9, right=True, from_width=70),
    Column("today", 18, right=True),
    Column("state"),
)
NO_SITES = "There are no sites yet. A job with no --site belongs to `default`."
LOG = (
    Column("time", 15, right=True),
    Column("event", 15),
    Column("job", 9, right=True),
    Column("site", 12, from_width=70),
    Column("message"),
)
NO_LOG = "Nothing has happened yet. Jobs, alarms and your own actions are logged here."
VERDICTS = (
    Column("job", 9, right=True),
    Column("site", 12, from_width=100),
    Column("step", 14),
    Column("try", 3, right=True, from_width=60),
    Column("verdict", 8),
    Column("model", 24, from_width=120),
    Column("tokens", 9, right=True, from_width=70),
    Column("ago", 4, right=True, from_width=100),
    Column("reasons"),
)
NO_VERDICTS = "No verdicts yet. Each model output and its checks show up here."


def schedule_row(schedule: Schedule, zone: tzinfo) -> tuple[Cell, ...]:
    due = schedule.next_at
    last: Cell = "never"
    if job := schedule.last:
        state, tone = jobs.state(job)
        last = (f"{state}, {ago(job.created_at)} ago, job {job.id}", tone)
    next_run = f"{clock(due, zone)}, in {duration(due - time.time())}"
    return (schedule.name, schedule.cron, schedule.pipeline, schedule.site, next_run, last)


def site_row(site: Site) -> tuple[Cell, ...]:
    state: Cell = ("active", GOOD)
    if cause := site.paused:
        state = (f"paused: {PAUSED_FOR.get(cause, cause)}", ATTENTION if cause == BY_HAND else BAD)
    to_do = site.counts[JobStatus.QUEUED] + site.counts[JobStatus.RUNNING] - site.parked
    ended = (
        site.counts[each] for each in (JobStatus.QUARANTINED, JobStatus.FAILED, JobStatus.DONE)
    )
    cap = "" if site.day_cap is None else f" of {dollars(site.day_cap)}"
    return (site.name, *map(number, (to_do, *ended)), dollars(site.spent_today) + cap, state)


def log_row(line: LogLine, zone: tzinfo) -> tuple[Cell, ...]:
    kind = (
        (f"you: {line.kind}", ATTENTION)
        if line.by_operator
        else (jobs.kind_of(line), tone_of(line.kind))
    )
    at = (clock(line.at, zone, True), DIM)
    return (at, kind, str(line.job_id or ""), line.site or "", log_message(line))


def log_entry(line: LogLine, zone: tzinfo) -> Para:
    """The same with nothing cut, for lines that are printed as they come."""
    about = f"job {line.job_id} " if line.job_id else ""
    about += f"{line.site}: " if line.site else ""
    said = f"{jobs.kind_of(line):<11} {one_line(about + log_message(line), 1000)}"
    return Para(said, label=(f"{stamp(line.at, zone)} ", DIM))


def log_message(line: LogLine) -> str:
    lacks_step = line.step and f'"{line.step}"' not in line.message
    return f"{line.step}: {line.message}" if lacks_step else line.message


def verdict_row(verdict: Verdict) -> tuple[Cell, ...]:
    retried = f"on attempt {verdict.number}" if verdict.number > 1 else ""
    return (
        *(str(verdict.job_id), verdict.site, verdict.path, f"#{verdict.number}"),
        *(toned(verdict.outcome), verdict.model or "", number(verdict.tokens)),
        (ago(verdict.finished_at), DIM),
        " ".join(verdict.reasons) or retried,
    )
