"""The wording of alerts: what happened, the evidence, what was done, and what to run next."""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from csconsole.config import Config
from csconsole.store import processes
from csconsole.store.sql import Row
from csconsole.text import count, one_line, printable, redact
from csconsole.watch import needs
from csconsole.watch.alarm_kinds import advice_for
from csconsole.watch.needs import Need
from csconsole.watch.remedies import Verb
from csconsole.watch.report import Report

# Discord takes 2,000 characters, and Apprise cuts off the rest, where the commands are.
LISTED_NEEDS = 4
LONGEST_QUOTE = 600
LONGEST_LISTED_QUOTE = 200

_BRACKETS = str.maketrans("<>", "‹›")
_MENTION = re.compile(r"(?<![^\W_])@")


class Message(NamedTuple):
    title: str
    body: str


def quoted(text: str, width: int = LONGEST_QUOTE) -> str:
    """Outside text as one line, of which a chat service makes no link, mention or tag."""
    line = one_line(text, width).translate(_BRACKETS).replace("://", "[://]")
    return _MENTION.sub("＠", line)


def of_trip(config: Config, trip: Need) -> Message:
    if trip.site is None:
        done = "No job runs until you resume. None has lost an attempt."
        commands = ["csconsole check"]
    else:
        done = f"No job of {quoted(trip.site, 60)} runs until you resume it. Other sites go on."
        commands = [f"csconsole show {job_id}" for job_id in trip.evidence.job_ids[-1:]]
    if trip.name == "drift":
        done += " The odd outputs are held unpublished, for you to release or cancel."
    accepting = (each for each in trip.remedies if each.verb == Verb.NEW_NORMAL)
    commands += [*(f"{each.command}  # if this is fine" for each in accepting), trip.command]
    return _message(
        config, trip.since or time.time(), trip.summary, [quoted(trip.detail), done], commands
    )


def of_alarm(config: Config, at: float, name: str, message: str) -> Message:
    advice = advice_for(name)
    return _message(config, at, advice.summary, [quoted(message), advice.done], [advice.command])


def of_death(
    config: Config, process: Row, jobs: Sequence[str], how: str | None, changes: str | None
) -> Message:
    """`jobs` has the pipeline of each job that was running.

    `how` is known only to the engine that the same supervisor started next.
    """
    running = f"{count(len(jobs), 'job')} running"
    if jobs:
        running += f", of {quoted(', '.join(dict.fromkeys(jobs)), LONGEST_LISTED_QUOTE)}"
    what = f"{how}. It had {running}."
    if how and "memory" in how:  # A slow leak does no harm in a process, so it leaves no evidence.
        what += " If a pipeline takes too much memory, set memory_mb under its [pipelines.NAME]."
    if not how:
        what = (
            f"ended without stopping, with {running}. "
            "A kill, a power cut or a lack of memory does that."
        )
    lines = [
        f"The engine ({processes.named(process)}) {what}",
        "A new engine has taken over, and no job is lost. Deaths in the next hour send no alert.",
        *([quoted(changes)] if changes else []),
    ]
    return _message(config, process["renewed_at"], "The engine died", lines, ["csconsole report"])


def of_failed_restart(config: Config, now: float, death: str, error: str) -> Message:
    lines = [
        f"{death} The next one cannot start: {quoted(error)}",
        "No job runs until that is mended and csconsole is started again. No job is lost.",
    ]
    return _message(config, now, "The engine cannot start again", lines, ["csconsole check"])


def of_overruns(config: Config, last: Row) -> Message:
    lines = [
        f"{count(last['calls'], 'call')} cost more than was reserved, so a cap may be passed. "
        f"The last: {quoted(last['message'])}",
        "The caps count the whole cost. Nothing was paused.",
    ]
    command = f"csconsole show {last['job_id']}" if last["job_id"] else "csconsole report"
    return _message(config, last["at"], "A call overran its allowance", lines, [command])


def of_jobs(config: Config, now: float, groups: Sequence[dict[str, Any]]) -> Message:
    jobs, listed = sum(group["jobs"] for group in groups), [*map(needs.of_jobs, groups)]
    done = "Other jobs go on. While these wait, more like them send no alert for a day."
    title = f"{count(jobs, 'job')} {'needs' if jobs == 1 else 'need'} you"
    return _message(config, now, title, [*_listed(listed), done], _commands(listed))


def of_report(config: Config, report: Report) -> Message:
    lines = [
        *(f"{label}: {value} ({basis})" for label, value, basis in report.headlines),
        f"Since {_time(config, report.since)}: {report.summary}",
        *(f"Spot checks of {quoted(each.sentence)}" for each in report.spot_checks[:LISTED_NEEDS]),
        *_listed(report.needs),
    ]
    title = "Report: " + ("something needs you" if report.needs else "nothing needs you")
    return _message(config, report.until, title, lines, _commands(report.needs))


def _listed(found: Sequence[Need]) -> list[str]:
    lines = [
        f"{quoted(need.summary, 200)}. {quoted(need.detail, LONGEST_LISTED_QUOTE)}".strip()
        for need in found[:LISTED_NEEDS]
    ]
    more = len(found) - len(lines)
    return [*lines, f"And {more} more."] if more else lines


def _commands(found: Sequence[Need]) -> list[str]:
    commands = []
    for need in found[:LISTED_NEEDS]:
        commands.append(need.command)
        if need.is_review:
            commands.append(f"csconsole release {need.job_id}  # if you approve it")
    if not 0 < len(found) <= LISTED_NEEDS:
        commands.append("csconsole report")
    return list(dict.fromkeys(commands))


def _message(
    config: Config, at: float, title: str, lines: Sequence[str], commands: Sequence[str]
) -> Message:
    """A message states its own time, since it may be delivered much later."""
    name = "csconsole (simulated)" if config.provider.simulated else "csconsole"
    body = [f"{_time(config, at)}. {lines[0]}", *lines[1:], "", f"Next, in {config.folder}:"]
    return Message(
        f"{name}: {quoted(title, 120)}", printable(redact("\n".join([*body, *commands])))
    )


def _time(config: Config, at: float) -> str:
    return f"{datetime.fromtimestamp(at, config.zone):%b %d %H:%M}"
