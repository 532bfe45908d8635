"""The real engine with a script for its Provider, and a Journal that can crash."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from csconsole.capabilities import gateway
from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.direct import run_to_the_end
from csconsole.engine.execution.journal import EndRun, Entry, Journal, ModelCalls, Worker
from csconsole.engine.execution.results import to_json
from csconsole.engine.pipelines.registry import Pipelines, imported_as
from csconsole.engine.retraction import ReplayJournal, retract_all
from csconsole.engine.runners.runner import OnTimeout
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.service import Service
from csconsole.llm.messages import Request
from csconsole.store import processes, rehearsals
from csconsole.store.database import Store
from csconsole.store.publishing import retractions
from csconsole.testing.script import Script
from csconsole.values.records import Event, LeasedJob, Outcome, Step, Wait
from csconsole.values.states import Reason, StepKind, StepState

MODEL = "scripted"
WATCHDOG_SECONDS = 0.01


@dataclass(frozen=True)
class CrashPoint:
    """Just before or just after a step's new state is on disk. With no path, the job's end."""

    path: str
    state: str
    stored: bool

    def __str__(self) -> str:
        if not self.path:
            return "after the function has ended, before the job's end is stored"
        if self.state == Reason.UNDONE:
            return f'after the undo of "{self.path}" has run, before that is stored'
        if self.state == "acting":
            intent = "after" if self.stored else "before"
            return f'before the act of "{self.path}", {intent} its intent is stored'
        held = " as held" if self.state == "held" else ""
        if self.stored:
            return f'after "{self.path}" is stored{held}'
        return f'after "{self.path}" has run, before it is stored{held}'


@dataclass
class Harness:
    """What stays the same from one engine to the next."""

    config: Config
    pipelines: Pipelines
    script: Script
    crash_at: CrashPoint | None = None
    points: list[CrashPoint] = field(default_factory=list)  # every one that was passed
    failed_undos: set[str] = field(default_factory=set)  # the paths of those that have raised

    def run(self, store: Store, job_id: int) -> None:
        """Run a job until it ends or is held, and finish its retraction if it has one.

        After a crash a new engine takes over.
        """
        while self._run_until_crash(store, job_id):
            self.crash_at = None
        if self.script.mistake:
            raise self.script.mistake

    def _run_until_crash(self, store: Store, job_id: int) -> bool:
        """False if there was no crash."""
        owner = store.write(processes.register, time.time(), processes.ENGINE, 0, {})
        config = LiveConfig(self.config, follows_edits=False)
        runtime = Runtime(
            store,
            config,
            self.pipelines,
            lambda *_: self.script,
            gateway,
            owner,
            direct=True,
        )
        runtime.runner = _CrashingRunner(self, runtime)
        watchdog = Service("watchdog", WATCHDOG_SECONDS, runtime.watchdog.tick)
        watchdog.start()
        try:
            run_to_the_end(runtime, job_id, skip_waits=True)
            if store.peek(retractions.any_pending):
                store.write(retractions.adopt, owner)
                retract_all(runtime)
            crashed = runtime.stopping.is_set()
        finally:
            runtime.stopping.set()
            watchdog.stop()
        store.write(rehearsals.disown_if_parked, job_id)
        store.write(processes.retire, time.time(), owner, self.config.retry.max_attempts)
        return crashed and not self.script.mistake


def config_for(site: str, settings: dict[str, Any], max_attempts: int) -> Config:
    config = Config.model_validate(
        {
            "engine": {"timezone": "UTC", "settle_seconds": 0},
            "retry": {"max_attempts": max_attempts, "backoff_seconds": 0},
            "budget": {"job_tokens": 10**15},
            "prices": {MODEL: {"input": 0, "output": 0}},
            "sites": {site: {"settings": settings}},
        }
    ).model_copy(update={"models": _EveryRole()})
    return config.located_at(Path.cwd() / "config.toml")


def pipelines_around(fn: Callable[..., Any]) -> Pipelines:
    """Any pipeline that has been imported can be a follow-up, with no config to name its module."""

    def find(name: str) -> Callable[..., Any] | None:
        found = imported_as(name)
        return max(found, key=lambda each: each.__module__ == fn.__module__, default=None)

    pipelines = Pipelines(find)
    pipelines.add(fn)
    return pipelines


class _CrashingRunner:
    """The runtime's own runner, until the point of the crash. From then on nothing is stored."""

    def __init__(self, harness: Harness, runtime: Runtime) -> None:
        self.crashed = runtime.stopping
        self.script = harness.script
        self._harness = harness
        self._runner = runtime.runner

    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        if job.undoing:  # A replay stores nothing, so only its end is a boundary.
            alone = ReplayJournal(journal.steps(), journal.result, next_undo=lambda path: False)
            outcome = self._runner.run(job, alone, on_timeout)
            if outcome and outcome.reason == Reason.ERROR and outcome.step == job.undoing:
                self._harness.failed_undos.add(job.undoing)
            is_undone = outcome and outcome.reason == Reason.UNDONE
            crashes = is_undone and self.crashes_at(
                CrashPoint(job.undoing, Reason.UNDONE, stored=False)
            )
            return None if crashes else outcome
        crashing = _CrashingJournal(journal, self)
        outcome = self._runner.run(job, crashing, lambda late: on_timeout(self._survives(late)))
        return self._survives(outcome)

    def crashes_at(self, point: CrashPoint) -> bool:
        self._harness.points.append(point)
        if point == self._harness.crash_at:
            self.crashed.set()
        return self.crashed.is_set()

    def _survives(self, outcome: Outcome | None) -> Outcome | None:
        if outcome and outcome.status in ("done", "failed") and not self.crashed.is_set():
            self.crashes_at(CrashPoint("", outcome.status, stored=False))
        return None if self.crashed.is_set() else outcome


class _CrashingJournal:
    def __init__(self, journal: Journal, runner: _CrashingRunner) -> None:
        self._journal = journal
        self._runner = runner
        self._states = {step.path: step.state for step in journal.steps()}
        self._saving = threading.Lock()
        self.models, self.acts = _StoredApart(journal.models), journal.acts
        self.limits = _NoLimits()
        self.worker = _ImpatientWorker(journal.worker)
        # A crash changes nothing that is only read.
        self.steps, self.result, self.turns = journal.steps, journal.result, journal.turns
        self.memory, self.find_job, self.admit = journal.memory, journal.find_job, journal.admit
        self.quiet_waits = journal.quiet_waits

    def keep_waits(self, paths: Sequence[str]) -> None:
        self._require_alive()
        self._journal.keep_waits(paths)

    def mark_actions(self, paths: Sequence[str], reason: str | None) -> None:
        self._require_alive()
        self._journal.mark_actions(paths, reason)

    def log(self, event: Event) -> None:
        self._require_alive()
        self._journal.log(event)

    def save(self, entry: Entry) -> Step:
        if isinstance(entry.effect, Wait):
            entry = self._skipping_time(entry, entry.effect)
        path, state, runner = entry.step.path, entry.step.state, self._runner
        with self._saving:
            is_new = state not in ("open", self._states.get(path))
            if runner.crashed.is_set() or (
                is_new and runner.crashes_at(CrashPoint(path, state, False))
            ):
                raise EndRun(None)
            step = self._journal.save(entry)
            if step.state != state:  # Only the store knew that this wait was over.
                state, is_new = step.state, True
            self._states[path] = state
            if is_new and runner.crashes_at(CrashPoint(path, state, True)):
                raise EndRun(None)
        return step

    def _skipping_time(self, entry: Entry, wait: Wait) -> Entry:
        """A wait gets what the script has for it. With nothing there, its time is up at once."""
        step, script = entry.step, self._runner.script
        scripted = [] if step.kind == StepKind.SLEEP else script.ending_of(step.path)
        if step.kind == StepKind.REVIEW and scripted != [None]:
            return replace(entry, effect=None)
        if step.kind == StepKind.WAIT_FOR_JOB and not scripted:
            self._refuse(f'"{step.path}" waits for a job. Add that job\'s result to replies.')
        if not scripted:
            deadline = None if wait.deadline is None else 0
            return replace(entry, effect=replace(wait, deadline=deadline))
        if step.kind == StepKind.WAIT_FOR and not isinstance(scripted[0], Mapping | None):
            self._refuse(f'The reply for "{step.path}" should be a dict, or None for a time-out.')
        result = to_json(scripted[0], f'The reply for "{step.path}"')
        done = replace(step, state=StepState.DONE, result=result, attempts=1, detail=None)
        return replace(entry, step=done, effect=None)

    def _refuse(self, mistake: str) -> None:
        self._runner.script.mistake = AssertionError(mistake)
        raise EndRun(None)

    def _require_alive(self) -> None:
        if self._runner.crashed.is_set():
            raise EndRun(None)


class _StoredApart:
    """Every answer goes through `save`, so that a crash can fall before it and after it."""

    def __init__(self, models: ModelCalls) -> None:
        self._models = models
        self.lineup, self.fits_caps = models.lineup, models.fits_caps
        self.open_gateway, self.close_gateway = models.open_gateway, models.close_gateway

    def call(
        self, request: Request, entry: Entry, slot: str, ending: Entry | None = None
    ) -> dict[str, Any] | Step:
        return self._models.call(request, entry, slot)


@dataclass(frozen=True)
class _ImpatientWorker:
    """No signal can be on its way in a rehearsal, so it waits for none."""

    worker: Worker

    def progress(self, path: str) -> None:
        self.worker.progress(path)

    def is_stopping(self, wait_seconds: float) -> bool:
        return self.worker.is_stopping(0)


class _NoLimits:
    """A rehearsal has no config to name them, and skips time."""

    def take(self, name: str, path: str) -> int:
        return 0

    def began(self, turn: int) -> None:
        pass

    def end(self, name: str, turn: int) -> None:
        pass


class _EveryRole(dict[str, str]):
    def __contains__(self, role: object) -> bool:
        return True

    def __missing__(self, role: str) -> str:
        return MODEL
