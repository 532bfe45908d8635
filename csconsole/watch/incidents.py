"""Decides which alerts to send, so that one incident makes one message.

Incidents are read from the current state of the database. So a crash between an incident and its
alert loses nothing, and a problem that ends before it is noticed sends no alert.
"""

import math
from collections.abc import Iterator

from csconsole.config import Config
from csconsole.store import conditions, pauses
from csconsole.store.sql import Row, Sql
from csconsole.store.steps.map_items import ItemNames
from csconsole.store.watch import history, outbox
from csconsole.watch import alert_text, needs
from csconsole.watch.alarm_kinds import ISOLATED, LATE, STALLED, STUCK, UNDELIVERED, is_alerted
from csconsole.watch.alert_text import Message
from csconsole.watch.report import DAY_SECONDS

# An alarm that comes and goes, or an engine that keeps dying, alerts at most once in this time.
QUIET_SECONDS = 3600
# Jobs that stop within this time of each other share one alert.
GATHER_SECONDS = 2
# A step that ends just after its time-out is no reason to wake anyone.
STUCK_SECONDS = 5
# A held or rejected job may lead to a trip, whose alert would cover it, so it waits this long.
EVIDENCE_SECONDS = 6 * 3600


def is_waiting(sql: Sql, now: float, config: Config) -> bool:
    """Whether `post` has anything to do. It only reads, so an idle engine writes nothing."""
    return bool(any(_incidents(sql, now, config)) or _statuses_to_alert(sql, now, config, False))


def post(sql: Sql, now: float, config: Config, leaving: bool = False) -> None:
    """Put an alert for each new incident in the outbox. A `leaving` engine does not wait."""
    for incident, message in list(_incidents(sql, now, config)):
        outbox.add(sql, now, incident, *message)
    if statuses := _statuses_to_alert(sql, now, config, leaving):
        told = outbox.mark_alerted(sql, now, statuses, _undecided_since(now, leaving))
        groups = ItemNames(sql).added_to(told, "first_id", "detail")
        outbox.add(sql, now, "jobs", *alert_text.of_jobs(config, now, groups))


def post_death(
    sql: Sql, now: float, config: Config, process: Row, how: str | None, changes: str | None
) -> None:
    """Runs in the transaction that takes over from a dead engine, before its jobs are freed."""
    if config.alerts.urls and _last_alert_at(sql, now, "died") < now - QUIET_SECONDS:
        jobs = history.pipelines_owned_by(sql, process["id"])
        outbox.add(sql, now, "died", *alert_text.of_death(config, process, jobs, how, changes))


def _incidents(sql: Sql, now: float, config: Config) -> Iterator[tuple[str, Message]]:
    for row, pause in zip(pauses.current(sql), needs.of_pauses(sql), strict=False):
        incident = f"trip {row['since']} {pause.site}"
        if pause.name != pauses.BY_HAND and outbox.last_alert_at(sql, incident) is None:
            yield incident, alert_text.of_trip(config, pause)
    alarms = {row["name"]: row for row in conditions.current(sql) if is_alerted(row)}
    for name, alarm in alarms.items():
        said = _last_alert_at(sql, now, incident := f"alarm {name}")
        is_new = said < min(alarm["since"], now - QUIET_SECONDS)
        if is_new and _deserves_alert(name, now - alarm["since"], alarms, config):
            yield incident, alert_text.of_alarm(config, alarm["since"], name, alarm["message"])
    said = _last_alert_at(sql, now, "overrun")
    if said < now - DAY_SECONDS and (last := history.overruns(sql, now - DAY_SECONDS, now)):
        yield "overrun", alert_text.of_overruns(config, last)


def _deserves_alert(name: str, age: float, alarms: dict[str, Row], config: Config) -> bool:
    name = name.partition(":")[0]
    if name == "config":  # Someone who is editing the config needs no alert about a typo.
        return age > config.engine.silence_seconds
    if name == STUCK:
        return age > min(STUCK_SECONDS, config.engine.silence_seconds)
    if name == ISOLATED:  # It does no harm, so it is not told again when its alert is pruned.
        return age < outbox.KEPT_SECONDS
    if name == LATE:
        return not any(alarm.startswith(STALLED) for alarm in alarms)
    return name != UNDELIVERED


def _statuses_to_alert(sql: Sql, now: float, config: Config, leaving: bool) -> list[str]:
    """The statuses with jobs to report. They count apart, so a waiting review hides no failure.

    A client may leave a draft for days, so where there are reviewers it hides no held job either.
    """
    gathered_at, since = (
        math.inf if leaving else now - GATHER_SECONDS,
        _undecided_since(now, leaving),
    )
    has_reviewers = any(table.reviewers for table in config.sites.values())
    return [
        status
        for status in outbox.STOPPED_STATUSES
        if any(
            not outbox.any_alerted(sql, status, drafts, now - DAY_SECONDS, now)
            and outbox.any_unalerted(sql, status, drafts, gathered_at, since)
            for drafts in ((True, False) if has_reviewers else (True,))
        )
    ]


def _undecided_since(now: float, leaving: bool) -> float:
    return math.inf if leaving else now - EVIDENCE_SECONDS


def _last_alert_at(sql: Sql, now: float, incident: str) -> float:
    """Ignores an alert that a wrong clock dated far ahead, since it would silence later ones."""
    return outbox.last_alert_at(sql, incident, until=now + QUIET_SECONDS) or -math.inf
