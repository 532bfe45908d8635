"""Watches the heartbeats: of the workers, of the engine's own threads, and of the schedules."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import cast

from csconsole.engine.execution.watchdog import AwakeClock
from csconsole.engine.own_conditions import OwnConditions
from csconsole.engine.pool import Workers
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.cron import next_due
from csconsole.engine.services.service import Monitored
from csconsole.store.jobs import schedules
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.store.steps.map_items import ItemNames
from csconsole.text import count, duration, one_line
from csconsole.values.step_paths import without_items
from csconsole.watch.alarm_kinds import LATE, SILENCE, STALLED, STUCK
from csconsole.watch.kill_switch import name_jobs

LOOK_SECONDS = 1.0
STALL_SECONDS = 30.0
LATE_SECONDS = 60.0
LISTED = 3

_OVER = {
    SILENCE: "No worker is silent now.",
    STALLED: "The engine's threads all run again.",
    STUCK: "No step that timed out is running now.",
    LATE: "No schedule is late now.",
}
_next_due = lru_cache(maxsize=1024)(next_due)


class Alarms:
    """It measures time with an AwakeClock, so a frozen or sleeping machine raises no alarm."""

    def __init__(
        self, runtime: Runtime, pool: Workers, watched: Callable[[], Sequence[Monitored]]
    ) -> None:
        self._watched = watched
        self.stalled: list[str] = []
        self._runtime = runtime
        self._pool = pool
        self._clock = AwakeClock()
        self._first_seen: dict[Hashable, float] = {}
        self._seen: dict[Hashable, float] = {}
        self._stored: dict[str, str] | None = None

    def tick(self) -> None:
        self._clock.tick()
        self._first_seen, self._seen = self._seen, {}
        store = self._runtime.store
        if store.trouble:  # Every thread waits for the disk, which has its own alarm.
            self.stalled = []
            return
        with suppress(Unavailable, Corrupt):
            found = {
                STALLED: self._stalls(),
                SILENCE: self._silences(),
                STUCK: self._stuck_steps(),
                LATE: self._late_runs(),
            }
            raised = {name: _first_few(sentences) for name, sentences in found.items()}
            if raised != self._stored:
                store.write(_store, time.time(), self._runtime.conditions, raised)
                self._stored = raised

    def _age(self, *state: Hashable) -> float:
        """For how many seconds every tick has found this same state."""
        now = self._clock.now()
        self._seen[state] = self._first_seen.get(state, now)
        return now - self._seen[state]

    def _stalls(self) -> list[str]:
        watched = self._watched()
        stalled = [one for one in watched if self._age(one.name, one.beat_at) > STALL_SECONDS]
        self.stalled = [one.name for one in stalled]
        return [
            f"The engine's {one.name} thread has done nothing for over {duration(STALL_SECONDS)}."
            + (f" It fails with {one_line(one.failure)}" if one.failure else "")
            for one in stalled
        ]

    def _silences(self) -> list[str]:
        limit = self._runtime.config.latest.engine.silence_seconds
        return [
            f"Worker {number} has been silent for over {duration(limit)}: job {run.job.id} "
            f"({run.job.site}/{run.job.pipeline})"
            + (f", step {self._named(run.job.id, run.worker.step)}" if run.worker.step else "")
            + "."
            for number, run in self._pool.runs.items()
            if run and self._age(number, run.worker.progress_at) > limit
        ]

    def _named(self, job_id: int, step: str) -> str:
        item = self._runtime.store.read(lambda sql: ItemNames(sql).of(job_id, step))
        return f'"{step}" ({item})' if item else f'"{step}"'

    def _stuck_steps(self) -> list[str]:
        """One sentence for each step of a pipeline, however many jobs and items it is stuck in."""
        groups: dict[tuple[object, str], list[tuple[int, str]]] = defaultdict(list)
        for beat in self._runtime.watchdog.stuck():
            job_id, step = cast(int, beat["job_id"]), str(beat["step"])
            groups[beat["pipeline"], without_items(step)].append((job_id, step))
        return [
            f"Step {self._named(*stuck[0])} of {pipeline} timed out, and still runs on "
            f"{count(len(stuck), 'thread')} ({name_jobs(sorted({job for job, _ in stuck}))})."
            for (pipeline, _), stuck in groups.items()
        ]

    def _late_runs(self) -> list[str]:
        config, late = self._runtime.config.latest, []
        schedulers = [one for one in self._watched() if one.name == "scheduler"]
        if not (schedulers and config.schedules):
            return []
        zone = config.zone
        fired = {row["name"]: row["due_at"] for row in self._runtime.store.peek(schedules.current)}
        for name, schedule in config.schedules.items():
            due = _next_due(schedule.cron, zone, fired[name]) if name in fired else 0
            if due <= time.time() and self._age(LATE, name, due) > LATE_SECONDS:
                late.append(f"Schedule {name} should have fired, and has not.")
        failures = (one.failure for one in schedulers if one.failure)
        return late and [*late, *(f"The scheduler says: {one_line(said)}" for said in failures)]


def _first_few(sentences: list[str]) -> str:
    more = len(sentences[LISTED:])
    return " ".join(sentences[:LISTED]) + (f" And {more} more." if more else "")


def _store(sql: Sql, now: float, conditions: OwnConditions, raised: dict[str, str]) -> None:
    for name, message in raised.items():
        if message:
            conditions.report(sql, now, name, message, alarm=True)
        else:
            conditions.clear(sql, now, name, _OVER[name])
