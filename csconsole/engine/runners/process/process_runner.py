"""Watches a run in its child process, kills it when it must, and says how it came out."""

import signal
import threading
import time
from contextlib import closing
from dataclasses import replace
from traceback import StackSummary
from typing import NamedTuple

from csconsole.engine.execution import stacks
from csconsole.engine.execution.attempt import SIGNAL_LAG_SECONDS, OpenStep, OptionalStepFailed
from csconsole.engine.execution.journal import EndRun, Journal
from csconsole.engine.execution.run import Environment, Run
from csconsole.engine.runners.process.journal_server import JournalServer
from csconsole.engine.runners.process.protocol import Armed
from csconsole.engine.runners.process.template import Child, Template
from csconsole.engine.runners.process.usage import ProcessUsage
from csconsole.engine.runners.runner import CannotIsolate, OnTimeout
from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.engine.supervision.last_stack import DUMP_AND_DIE
from csconsole.errors import Refused
from csconsole.text import describe
from csconsole.values.records import HANDED_BACK, LeasedJob, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepKind

LOOK_SECONDS = 0.05
# The child's watchdog speaks ten times a second, unless the interpreter is held or stopped.
FROZEN_SECONDS = 1.0
DUMP_SECONDS = 1.0
NO_ROOM_SECONDS = 5.0


class ProcessRunner:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._template = Template(environment.config, environment.pipelines)
        self._runs = 0
        self._counting = threading.Lock()

    def run(self, job: LeasedJob, journal: Journal, on_timeout: OnTimeout) -> Outcome | None:
        """It always gives the caller's thread back, so `on_timeout` is never called."""
        with self._counting:
            self._runs += 1
        try:
            with closing(self._template.fork(job.pipeline)) as child:
                watched = _WatchedRun(self._environment, job, journal, child)
                watched.wait()
                return None if self._template.is_closed else watched.outcome()
        except CannotIsolate:
            if self._template.is_closed:
                return None
            raise
        except (OSError, RuntimeError) as error:  # The machine is short of something.
            detail = f"It could not be run in a process of its own: {describe(error)}"
            return Outcome(
                JobStatus.QUEUED, Reason.BACKOFF, detail, wake_at=time.time() + NO_ROOM_SECONDS
            )
        finally:
            with self._counting:
                self._runs -= 1

    def free_memory(self) -> None:
        """Stop the template if no run needs it. A later run starts another."""
        with self._counting:
            if not self._runs:
                self._template.stop()

    def close(self) -> None:
        """Kill every run. Their leases are left for the caller to end."""
        self._template.close()


class _Kill(NamedTuple):
    """Why the engine killed a child."""

    blamed: list[Armed]
    memory_mb: int | None = None  # the limit that it passed; None if it froze


class _WatchedRun:
    def __init__(
        self, environment: Environment, job: LeasedJob, journal: Journal, child: Child
    ) -> None:
        self._environment = environment
        self._job = job
        self._journal = journal
        self._child = child
        self._usage = ProcessUsage(child.pid)
        self._cpu_when_silent: dict[int, float] | None = None
        self._kill: _Kill | None = None
        self._server = JournalServer(child.channel, environment, job, journal)

    def wait(self) -> None:
        """Until the child has ended, and with it all that it asked of the Journal."""
        child, server = self._child, self._server
        while not (child.wait(LOOK_SECONDS) or server.ended or self._kill):
            self._kill = self._over_its_memory() or self._frozen()
            if self._kill:
                child.send_signal(DUMP_AND_DIE)
                child.send_signal(signal.SIGCONT)
                child.wait(DUMP_SECONDS)
        if not child.wait(0.001):
            child.send_signal(signal.SIGKILL)
            child.wait(None)
        server.stop_listening()
        # After a run that went well, a process that a step has left on purpose lives on.
        if server.has_timed_out or not server.ended:
            child.kill_group()
        server.wait_for_calls()
        for path in server.acts:
            self._journal.acts.ended(path)

    def outcome(self) -> Outcome | None:
        if self._server.ended:
            return self._server.ended.outcome
        dump = stacks.read_dump(self._child.stack_dump())
        armed = [each for each, _ in self._server.armed.values()]
        if self._kill is None:
            return self._died([each for each in armed if each.thread == dump.failed] or armed, dump)
        # One that woke just as it was killed has stored its result, and is not to blame.
        blamed = [each for each in self._kill.blamed if each in armed]
        if limit := self._kill.memory_mb:
            return _crash(f"took more than its {limit:,} MB of memory", blamed, dump)
        if not self._kill.blamed:
            return _crash("froze", [], dump)
        return self._timed_out(blamed, dump) if blamed else HANDED_BACK

    def _over_its_memory(self) -> _Kill | None:
        table = self._environment.config.latest.pipelines.get(self._job.pipeline)
        if table and table.memory_mb and self._usage.resident_mb() > table.memory_mb:
            return _Kill([each for each, _ in self._suspects(since={})], table.memory_mb)
        return None

    def _frozen(self) -> _Kill | None:
        """A child that can still run its watchdog sees to its own time-outs."""
        silent = self._server.silent_seconds
        if silent < FROZEN_SECONDS / 2:
            self._cpu_when_silent = None
        elif self._cpu_when_silent is None:
            self._cpu_when_silent = self._usage.cpu_seconds()
        elif silent > FROZEN_SECONDS and self._anything_is_due(silent):
            suspects, now = self._suspects(self._cpu_when_silent), self._now()
            if all(due_at < now for _, due_at in suspects):
                return _Kill([each for each, _ in suspects])
        return None

    def _anything_is_due(self, silent: float) -> bool:
        if due := [due_at for _, due_at in self._server.armed.copy().values()]:
            return min(due) < self._now()
        return silent > self._environment.config.latest.engine.step_timeout_seconds

    def _suspects(self, since: dict[int, float]) -> list[tuple[Armed, float]]:
        """Of a map's children the one that has been computing, or all if none has."""
        armed = list(self._server.armed.copy().values())
        busiest = self._usage.busiest_thread(since) if len(armed) > 1 else None
        return [each for each in armed if each[0].native_thread == busiest] or armed

    def _now(self) -> float:
        return self._environment.watchdog.clock.now()

    def _died(self, suspects: list[Armed], dump: stacks.Dump) -> Outcome:
        code = self._child.exit_code
        # A shutdown sends its signal to every process.
        may_be_shutdown = code is None or -code in STOP_SIGNALS
        if may_be_shutdown and self._journal.worker.is_stopping(SIGNAL_LAG_SECONDS):
            return HANDED_BACK
        if code is None:
            lost = _crash("was lost with the process that had started it", suspects, dump)
            return replace(lost, fault=None)
        if code >= 0:
            return _crash(f"exited with code {code}", suspects, dump)
        if -code == signal.SIGKILL:
            return _crash("was killed by SIGKILL, as when memory runs out", suspects, dump)
        return _crash(f"was killed by {_signal_name(-code)}", suspects, dump)

    def _timed_out(self, blamed: list[Armed], dump: stacks.Dump) -> Outcome | None:
        """Count the attempts as the child would have, had its interpreter been free."""
        outcomes = []
        try:
            run = Run(self._environment, self._job, self._journal)
            for each in blamed:
                outcomes.append(self._count_attempt(run, each, dump.of(each.thread)))
        except EndRun as end:
            return end.outcome
        except Refused:
            return HANDED_BACK
        first = blamed[0]
        fault = f'froze in "{first.path}"{stacks.place(dump.of(first.thread))}'
        return outcomes[0] and replace(outcomes[0], fault=fault)

    def _count_attempt(self, run: Run, armed: Armed, stack: StackSummary) -> Outcome | None:
        stored = (
            armed.step or run.stored.get(armed.path) or Step(armed.path, StepKind.CODE, time.time())
        )
        step = OpenStep(run, stored, armed.optional)
        error = TimeoutError(f"timed out after {armed.seconds:g} s{stacks.place(stack)}")
        said = f"{describe(error)}. Its process was frozen, and was killed."
        trace = stacks.as_traceback(stack, said)
        try:
            if armed.path not in self._server.acts:
                step.fail_for_now(said, trace=trace)
            # It stays in doubt, and the next run looks for it or holds the job.
            attempt = step.attempt("unknown", said, output=trace)
            step.save(attempt, attempts=stored.attempts + 1, detail=said)
        except EndRun as end:
            return end.outcome
        except OptionalStepFailed:
            pass
        return HANDED_BACK


def _crash(cause: str, suspects: list[Armed], dump: stacks.Dump) -> Outcome:
    """It names a step only if that is certain."""
    known = suspects[0] if len(suspects) == 1 else None
    stack = dump.of(known.thread if known else None)
    path = known.path if known and known.step else None
    if dump.failed is not None:
        stack = dump.of(dump.failed) or stack
    fault = cause + (f' in "{path}"' if path else "") + stacks.place(stack)
    detail = f"Its process {fault}."
    trace = stacks.as_traceback(stack, detail)
    return Outcome(
        JobStatus.QUARANTINED, Reason.CRASHED, detail, path, traceback=trace, fault=fault
    )


def _signal_name(number: int) -> str:
    try:
        return f"{signal.Signals(number).name} ({signal.strsignal(number)})"
    except ValueError:
        return f"signal {number}"
