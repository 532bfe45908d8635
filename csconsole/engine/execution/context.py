"""The state of one thread in a pipeline: the job's function itself, or one child of a map."""

import inspect
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

from csconsole.engine.execution import stacks
from csconsole.engine.execution.attempt import OpenStep, OptionalStepFailed, failure_of
from csconsole.engine.execution.journal import EndRun, Gateway
from csconsole.engine.execution.plain_code import PlainCode, Snapshot
from csconsole.engine.execution.results import shortage_from, traceback_of_call
from csconsole.engine.execution.run import Run
from csconsole.engine.execution.watchdog import Deadline
from csconsole.engine.pipelines.code_version import UsedPrompts
from csconsole.errors import BadInput, Refused
from csconsole.system import awaiting
from csconsole.text import describe
from csconsole.values.records import HANDED_BACK, Event, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepKind, StepState

T = TypeVar("T")
OnError = Callable[[BaseException], NoReturn]

LONGEST_STEP_NAME = 500
_RETRIED_IN_PLACE = (StepKind.STEP, StepKind.ASK, StepKind.ONCE)
_UNWATCHED = PlainCode()


class ThreadAbandoned(BaseException):
    """This thread has timed out and another has taken its place, so it must write nothing more."""


class ExecutionContext:
    def __init__(
        self,
        run: Run,
        scope: str,
        on_timeout: Callable[[Outcome | None], None],
        inherited: UsedPrompts | None = None,
    ) -> None:
        """`scope` begins each step's path. `on_timeout` is called on the replacement thread."""
        self.run = run
        self.scope = scope
        self.prompts = UsedPrompts(run.environment.pipelines.versions, run.config, inherited)
        self.open_gateway: Callable[[str], Gateway] | None = None  # that of the latest job.step
        self.code = _UNWATCHED
        self.undos: list[tuple[str, Any, Snapshot]] = []  # those that a replay has passed, by path
        self._on_timeout = on_timeout
        self._watchdog = run.environment.watchdog
        self._deadline: Deadline | None = None
        self._end: EndRun | ThreadAbandoned | None = None
        self._in_call = threading.Lock()
        self._last_name = ""
        self._last_place = -1.0  # in the order of the stored steps
        self._lines_logged = 0

    def execute(self, body: Callable[[], T]) -> T:
        """Run the user's function. Raises EndRun unless it returns, or ThreadAbandoned."""
        try:
            self._time_the_code_between_steps()
            try:
                with self.prompts.noting_reads():
                    self.code.watch()
                    result: T = stacks.caller_named_after(self.run.job.pipeline)(body)
            finally:
                self.code.give_up()
                self._disarm()
            if inspect.isawaitable(result):
                awaiting.discard(result)
                raise BadInput(
                    "The function of a map is synchronous, like a pipeline. "
                    "Use a plain def, and give async functions to child.step."
                )
        except BaseException as error:
            if isinstance(error, EndRun) and not self._end:
                raise
            if not self._end:
                self._between_steps().fail_with(error)
        if self._end:  # The run has ended, even if the pipeline caught that.
            raise self._end
        return result

    def call(
        self, kind: StepKind, name: str, perform: Callable[[OpenStep], T], optional: bool = False
    ) -> T | None:
        """Perform one step. Every Job call that is a step goes through here."""
        if self._end:
            raise self._end
        if not self._in_call.acquire(blocking=False):
            self._fail(
                BadInput(
                    f'"{name}" was started inside "{self._last_name}". Steps do not nest or '
                    "share a job between threads: use job.map, and the child that it gives you."
                )
            )
        try:
            self.code.look_away()
            self._disarm()
            opened = self._open(kind, name, optional)
            if opened.done:
                self.prompts.inherit(opened.row)
            retries_here = not opened.done and kind in _RETRIED_IN_PLACE
            before = self.code.snapshot(perform) if retries_here else None
            while True:
                try:
                    result = perform(opened)
                    break
                except EndRun as end:
                    if not (before and self._sat_out(end.outcome, opened, before)):
                        raise
                opened = opened.reopened()
            if opened.keeps_version:
                self.prompts.inherit(opened.row)
            return result
        except OptionalStepFailed:
            return None
        except EndRun as end:
            self._end = self._end or end
            raise
        except Refused as trouble:  # The database cannot be read, which is not the job's fault.
            self._end = EndRun(
                Outcome(JobStatus.QUEUED, Reason.BACKOFF, str(trouble), wake_at=time.time() + 1)
            )
            raise self._end from None
        except Exception as error:
            self._fail(error)
        finally:
            if not isinstance(self._end, ThreadAbandoned):
                self._time_the_code_between_steps()
            self._in_call.release()
            self.code.watch()

    def _sat_out(self, outcome: Outcome | None, step: OpenStep, before: Snapshot) -> bool:
        """Wait here for the next attempt, if a replay would give it nothing else."""
        if not (step.backs_off and outcome and outcome.wake_at) or self._end:
            return False
        if not (before.is_unchanged() and self.code.would_repeat()):
            return False
        if not step.sits_out(outcome.wake_at):
            return False
        self.run.journal.log(Event("waiting", outcome.detail or "", step.path))
        return True

    def timed(
        self,
        fn: Callable[[], T],
        step: OpenStep,
        seconds: float | None = None,
        on_error: OnError | None = None,
    ) -> T:
        """Run the user's code for a step. What it raises, or a time-out, goes to `on_error`."""
        on_error = on_error or step.fail_with
        self._arm(step, seconds, on_error)
        try:
            try:
                return fn()
            finally:
                self._disarm()
        except (EndRun, ThreadAbandoned):
            raise
        except BaseException as error:  # sys.exit() in a step is a bug like any other
            on_error(error)

    def log(self, message: str) -> None:
        """A line between steps is marked by its place, so a resumed run does not repeat it."""
        if self._deadline and self._watchdog.has_passed(self._deadline):
            raise ThreadAbandoned
        if self._end:
            raise self._end
        path = self._last_name and self.scope + self._last_name
        mark = None
        if not self._in_call.locked():
            self._lines_logged += 1
            mark = f"{self.scope}{self._last_name}#{self._lines_logged}"
            self.code.look_away()
        try:
            self.run.journal.log(Event("log", message, path, mark))
        finally:
            if mark:
                self.code.watch()

    def _open(self, kind: StepKind, name: str, optional: bool) -> OpenStep:
        if not (
            isinstance(name, str) and name.isprintable() and 0 < len(name) <= LONGEST_STEP_NAME
        ):
            raise BadInput(f"job.{kind} takes the step's name first: one short line of text.")
        path = self.scope + name
        self._last_name, self._lines_logged = name, 0
        if not self.run.visit(path):
            raise BadInput(f'The step name "{path}" is used twice. Give each step its own.')
        self._last_place = self.run.keep_order(path, self._last_place)
        self.run.journal.worker.progress(path)
        step = self.run.stored.get(path) or Step(path, kind, time.time())
        opened = OpenStep(self.run, step, optional, self.prompts)
        if step.kind != kind and step.state in (StepState.DONE, StepState.ACTING):
            opened.quarantine(
                Reason.CODE_CHANGED,
                f'"{path}" was stored by job.{step.kind} and is job.{kind} now. '
                "Undo the edit and release, or rename the step.",
            )
        if step.state == StepState.FAILED:
            raise EndRun(failure_of(step))
        step.kind = kind
        if self.scope:
            opened.wait_out_its_backoff()
        return opened

    def _fail(self, error: Exception) -> NoReturn:
        """End the run over a wrong call to the Job. The pipeline cannot catch that."""
        path = self.scope + self._last_name
        outcome = shortage_from(error, path) or Outcome(
            JobStatus.FAILED,
            Reason.ERROR,
            describe(error),
            path,
            traceback=traceback_of_call(error),
        )
        self._end = self._end or EndRun(outcome)
        raise self._end from None

    @property
    def _place(self) -> str:
        """The path of the code since the last step, which counts its attempts like a step."""
        return self.scope + (f"(after {self._last_name})" if self._last_name else "(start)")

    def _between_steps(self) -> OpenStep:
        path = self._place
        stored = self.run.stored.get(path) or Step(path, StepKind.CODE, time.time())
        return OpenStep(self.run, stored, prompts=self.prompts)

    def _time_the_code_between_steps(self) -> None:
        self._arm(None, None, self._fail_between_steps)

    def _fail_between_steps(self, error: BaseException) -> NoReturn:
        if self._end:
            raise self._end
        self._between_steps().fail_with(error)

    def _arm(self, step: OpenStep | None, seconds: float | None, on_error: OnError) -> None:
        limit = seconds or self.run.config.latest.engine.step_timeout_seconds
        replace = partial(self._replace_thread, threading.current_thread(), limit, on_error)
        at, job = self._watchdog.clock.now() + limit, self.run.job
        if step:
            self._deadline = Deadline(at, replace, job, step.path, limit, step.row, step.optional)
        else:
            self._deadline = Deadline(at, replace, job, self._place, limit, None, False)
        self._watchdog.arm(self._deadline)

    def _replace_thread(self, overdue: threading.Thread, limit: float, on_error: OnError) -> None:
        error = stacks.timeout_of(overdue, limit)
        awaiting.cancel(overdue)
        outcome: Outcome | None = HANDED_BACK  # After an optional step the job starts from the top.
        try:
            on_error(error)
        except EndRun as end:
            outcome = end.outcome
        except OptionalStepFailed:
            pass
        self._on_timeout(outcome)

    def _disarm(self) -> None:
        deadline, self._deadline = self._deadline, None
        if deadline and not self._watchdog.disarm(deadline):
            self._end = ThreadAbandoned()
            raise self._end
