"""Gives each job to the runner that its lease names."""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from csconsole.engine.execution.journal import EndRun, Journal
from csconsole.engine.execution.run import Environment
from csconsole.engine.runners.runner import CannotIsolate, OnTimeout
from csconsole.engine.runners.thread import ThreadRunner
from csconsole.errors import Refused
from csconsole.text import one_line
from csconsole.values.records import HANDED_BACK, Event, LeasedJob, Outcome
from csconsole.values.states import JobStatus, Reason, StepKind, StepState

if TYPE_CHECKING:
    from csconsole.engine.runners.process.process_runner import ProcessRunner

LONGEST_RECHECK_SECONDS = 10.0
_RUN_USERS_WORK = (StepKind.STEP, StepKind.AGENT)


class ChoosingRunner:
    def __init__(self, environment: Environment) -> None:
        self.processes: ProcessRunner | None = None  # until a job needs one
        self._environment = environment
        self._threads = ThreadRunner(environment)
        self._making = threading.Lock()

    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        if waiting := self._waiting_for_an_earlier_attempt(job, journal):
            return waiting
        if job.isolated:
            try:
                return self._process_runner().run(job, journal, on_timeout)
            except CannotIsolate as error:
                cause = one_line(str(error).partition("\n")[0], 600)
            said = f"It cannot be run in a process of its own. {cause}"
            if job.pipeline in self._environment.config.latest.isolated_pipelines:
                advice = "Its modules must be importable by a second process. Then reload."
                return Outcome(JobStatus.QUARANTINED, Reason.CODE_CHANGED, f"{said} {advice}")
            # Nobody asked for isolation, so code that cannot have it must go on working.
            with suppress(EndRun):
                journal.log(Event("warning", f"{said} It runs on a thread."))
        return self._threads.run(job, journal, on_timeout)

    def _waiting_for_an_earlier_attempt(self, job: LeasedJob, journal: Journal) -> Outcome | None:
        """A function or tool that has timed out runs on, and could overwrite its retry's work.

        This is asked here because an isolated run cannot see the engine's threads. A `once` has
        a lock for the same purpose.
        """
        watchdog, settings = self._environment.watchdog, self._environment.config.latest.engine
        if job.undoing or not (overdue := watchdog.overdue_of(job.id)):
            return None
        try:
            done = {step.path for step in journal.steps() if step.state == StepState.DONE}
        except Refused:
            return HANDED_BACK
        for each in overdue:
            if each.step and each.step.kind in _RUN_USERS_WORK and each.path not in done:
                said = f'Step "{each.path}": the attempt that timed out is still running.'
                seconds = watchdog.clock.now() - each.at
                if seconds > settings.step_timeout_seconds + settings.settle_seconds:
                    advice = "Release the job when that has ended, or after `csconsole reload`."
                    detail = f"{said} {advice}"
                    return Outcome(JobStatus.QUARANTINED, Reason.STUCK, detail, each.path)
                wake_at = time.time() + min(0.05 + seconds / 2, LONGEST_RECHECK_SECONDS)
                detail = f"{said} Waiting for it to end."
                return Outcome(JobStatus.QUEUED, Reason.BACKOFF, detail, each.path, wake_at)
        return None

    def _process_runner(self) -> "ProcessRunner":
        from csconsole.engine.runners.process.process_runner import ProcessRunner

        with self._making:
            self.processes = self.processes or ProcessRunner(self._environment)
            return self.processes
