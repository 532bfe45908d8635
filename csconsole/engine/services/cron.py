"""Crontab's rules in a time zone, as timestamps. APScheduler's own cron trigger has others."""

from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

_LOOK_BACK_SECONDS = (60, 3600, 86_400, 32 * 86_400)


def next_due(cron: str, zone: ZoneInfo, after: float) -> float:
    # In the hour that repeats each autumn, a later time on the wall can be an earlier moment.
    times = (moment.timestamp() for moment in CronSim(cron, datetime.fromtimestamp(after, zone)))
    return next(due for due in times if due > after)


def last_due(cron: str, zone: ZoneInfo, after: float, now: float) -> float | None:
    """The latest time that fell due after `after`. However many were missed, one catches up."""
    for start in (*(now - span for span in _LOOK_BACK_SECONDS if now - span > after), after):
        latest, due = None, next_due(cron, zone, start)
        while due <= now:
            latest, due = due, next_due(cron, zone, due)
        if latest is not None:
            return latest
    return None
