"""Gives each job to the runner that its lease names."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from csconsole.engine.execution.journal import EndRun, Journal
from csconsole.engine.execution.run import Environment
from csconsole.engine.runners.runner import CannotIsolate, OnTimeout
from csconsole.engine.runners.thread import ThreadRunner
from csconsole.text import one_line
from csconsole.values.records import Event, LeasedJob, Outcome
from csconsole.values.states import JobStatus, Reason

if TYPE_CHECKING:
    from csconsole.engine.runners.process.process_runner import ProcessRunner


class ChoosingRunner:
    def __init__(self, environment: Environment) -> None:
        self.processes: ProcessRunner | None = None  # until a job needs one
        self._environment = environment
        self._threads = ThreadRunner(environment)
        self._making = threading.Lock()

    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        if job.isolated:
            try:
                return self._process_runner().run(job, journal, on_timeout)
            except CannotIsolate as error:
                cause = one_line(str(error).partition("\n")[0], 600)
            said = f"It cannot be run in a process of its own. {cause}"
            if job.pipeline in self._environment.config.latest.isolated_pipelines:
                advice = "Its modules must be importable by a second process. Then release the job."
                return Outcome(JobStatus.QUARANTINED, Reason.CODE_CHANGED, f"{said} {advice}")
            # Nobody asked for isolation, so code that cannot have it must go on working.
            with suppress(EndRun):
                journal.log(Event("warning", f"{said} It runs on a thread."))
        return self._threads.run(job, journal, on_timeout)

    def _process_runner(self) -> "ProcessRunner":
        from csconsole.engine.runners.process.process_runner import ProcessRunner

        with self._making:
            self.processes = self.processes or ProcessRunner(self._environment)
            return self.processes
