"""APScheduler keeps the time. The store decides what is due, so restarts fire nothing twice."""

import logging
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from csconsole.config import Config
from csconsole.engine.pipelines.new_jobs import scheduled_job
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.cron import last_due, next_due
from csconsole.store.jobs import schedules
from csconsole.text import describe

BEAT_SECONDS = 5

# Its log would land on the console's screen. A failure shows in `Scheduler.failure` instead.
logging.getLogger("apscheduler").addHandler(logging.NullHandler())


class Crontab(BaseTrigger):  # type: ignore[misc]
    def __init__(self, cron: str, zone: ZoneInfo) -> None:
        self._cron = cron
        self._zone = zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        after = max(now.timestamp(), previous.timestamp() if previous else 0)
        return datetime.fromtimestamp(next_due(self._cron, self._zone, after), UTC)


class Scheduler:
    name = "scheduler"

    def __init__(self, runtime: Runtime) -> None:
        self.beat_at = time.time()
        self.failure: str | None = None
        self._runtime = runtime
        self._failures: dict[str, str] = {}  # by schedule
        self._timer = BackgroundScheduler(
            timezone=UTC,
            # Firing is one short write. A thread pool would be joined when the process exits.
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._timer.start()

    def follow(self, config: Config) -> None:
        """Set every timer afresh, and catch up on what fell due in the meantime."""
        crons = {name: schedule.cron for name, schedule in config.schedules.items()}
        self._runtime.persist(schedules.track, crons)
        self._timer.remove_all_jobs()
        self._timer.add_job(self._beat, "interval", (config,), seconds=BEAT_SECONDS)
        for name, cron in crons.items():
            self._timer.add_job(self._fire, Crontab(cron, config.zone), (config, name))
            self._fire(config, name)

    def stop(self) -> None:
        if self._timer.running:
            self._timer.shutdown(wait=False)

    def _beat(self, config: Config) -> None:
        """A firing that failed is tried again here, and not left until the next is due."""
        self.beat_at = time.time()
        for name in list(self._failures):
            self._fire(config, name)

    def _fire(self, config: Config, name: str) -> None:
        try:
            self._fire_if_due(config, name)
            self._failures.pop(name, None)
        except Exception as error:
            self._failures[name] = describe(error)
        self.failure = next(iter(self._failures.copy().values()), None)

    def _fire_if_due(self, config: Config, name: str) -> None:
        runtime = self._runtime
        fired_until = runtime.store.peek(schedules.fired_until, name)
        if fired_until is None or runtime.stopping.is_set():
            return
        if due := last_due(config.schedules[name].cron, config.zone, fired_until, time.time()):
            job = scheduled_job(runtime.pipelines, config, name, due)
            runtime.persist(schedules.fire, due, job)
