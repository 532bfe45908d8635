"""`gateway`: a step's side of it. What the gateway met outranks what the step made of that."""

import threading
from typing import NoReturn

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.journal import EndRun, Gateway, GatewayEnd
from csconsole.engine.execution.results import shortage_from
from csconsole.errors import BadInput, PermanentError
from csconsole.text import count
from csconsole.values.records import Outcome
from csconsole.values.states import JobStatus, Reason

OUTSIDE_A_STEP = (
    "job.gateway works inside the function of a job.step. In a map, call it on the child."
)


class StepGateways:
    """Those of one attempt, by role. Most steps open none, and then this costs nothing."""

    def __init__(self, step: OpenStep, repeats_calls: bool = True) -> None:
        """`repeats_calls` says that the next attempt starts from the top, and makes them again."""
        self._step = step
        self._repeats_calls = repeats_calls
        self._opened: dict[str, Gateway] = {}
        self._is_closed = False
        self._thread = threading.current_thread()  # A time-out is dealt with on another.
        self._lock = threading.Lock()

    def open(self, role: str) -> Gateway:
        if not isinstance(role, str):
            raise BadInput('job.gateway takes the name of a role, like "writer".')
        with self._lock:
            if self._is_closed:
                raise BadInput(OUTSIDE_A_STEP)
            if role not in self._opened:
                self._step.has_gateway = True
                self._opened[role] = self._step.journal.models.open_gateway(self._step.row, role)
            return self._opened[role]

    def close(self, has_failed: bool = False) -> GatewayEnd | None:
        """Ends the run if a call was refused, even though the step's code went on without it."""
        with self._lock:
            opened, self._opened, self._is_closed = self._opened, {}, True
        if not opened:
            return None
        end = self._step.journal.models.close_gateway(self._step.path, has_failed)
        if not end.ends_run:
            return end
        if end.outcome and end.uses_attempt and self._repeats_calls:
            self._count_attempt(end.outcome)
        raise EndRun(end.outcome)

    def fail_with(self, error: BaseException) -> NoReturn:
        end = self.close(has_failed=not isinstance(error, PermanentError))
        if end and end.failure:
            self._step.fail_for_now(end.failure)
        if end and end.last_reply and self._is_the_steps_own(error):
            self._step.keep_turn(end.last_reply, None)  # The same reply would raise it again.
        self._step.fail_with(error)

    def _is_the_steps_own(self, error: BaseException) -> bool:
        step = self._step
        is_time_out = threading.current_thread() is not self._thread
        return not (
            is_time_out or shortage_from(error, step.path) or step.journal.worker.is_stopping(0)
        )

    def _count_attempt(self, outcome: Outcome) -> None:
        step, said = self._step, outcome.detail or ""
        used = step.row.attempts + 1
        if outcome.status == JobStatus.FAILED:
            step.save(step.attempt("error", said), attempts=used)
        elif used < step.max_attempts:
            step.save(step.attempt("transient", said), attempts=used, detail=said)
        else:
            reason = Reason.BUDGET if outcome.reason == Reason.CAP else Reason.MAX_ATTEMPTS
            why = f"It has paid for calls in {count(used, 'attempt')}, and waits no more."
            step.give_up(reason, f"{why} The last wait: {said}", step.attempt("transient", said))
