"""`once`: an irreversible action is never repeated on a guess.

The step is stored as `acting` before `act` is called, and stays so until the outcome is known.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from csconsole.awaiting import carried_out, is_generator_function
from csconsole.engine.attempt import OpenStep, failure_of
from csconsole.engine.results import describe, to_json, traceback_of
from csconsole.engine.retry import retry_after
from csconsole.engine.run import Halt
from csconsole.engine.strand import Strand
from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.store import steps
from csconsole.store.leases import Ending
from csconsole.store.sql import Sql
from csconsole.text import count

Action = Callable[[str], Any]

DRY_RUN_ENDED = "The dry run stopped before"
STUCK_ACT_RECHECK_SECONDS = 5.0


def once(strand: Strand, act: Action, find: Action | None, step: OpenStep) -> Any:
    if step.done:
        return step.result
    if not callable(act) or not (find is None or callable(find)):
        raise BadInput(f'The act and find of "{step.path}" should be functions of the key.')
    if is_generator_function(act) or is_generator_function(find):
        raise BadInput(f'The act or find of "{step.path}" would never run. Remove its yield.')
    if step.run.claim.dry_run:
        raise Halt(Ending("cancelled", None, f'{DRY_RUN_ENDED} "{step.path}".', step.path))
    return _Once(strand, step).perform(act, find)


class _Once:
    def __init__(self, strand: Strand, step: OpenStep) -> None:
        self.strand = strand
        self.step = step
        self.runtime = step.run.runtime
        self.settings = self.runtime.config.latest.engine
        self.key = step.run.key_for(step.path)
        self.identity = (step.run.lease.job_id, step.path)

    def perform(self, act: Action, find: Action | None) -> Any:
        step = self.step
        in_doubt = step.step.state == "acting"
        if in_doubt:
            self._let_it_settle(find)
        else:
            self._refuse_if_one_was_skipped()
            step.hold_if_drifted()
        step.admit()
        if find is not None:
            found = self.strand.timed(lambda: carried_out(find(self.key), "find"), step)
            if found is not None:
                return self._store(found, attempts=max(1, step.step.attempts))
        if in_doubt:
            self._it_did_not_happen()

        step.save(also=lambda sql, now, _: step.run.admit(sql), state="acting", detail=None)
        self.runtime.acts_running[self.identity] = self.runtime.clock.now()
        result = self.strand.timed(
            lambda: self._tracked(act), step, on_error=lambda error: self._act_failed(error, find)
        )
        return self._store(result, attempts=step.step.attempts + 1)

    def _tracked(self, act: Action) -> Any:
        """Notes when `act` ends, even on a thread that was given up long before."""
        try:
            return carried_out(act(self.key), "act")
        finally:
            self.runtime.acts_ended[self.identity] = self.runtime.clock.now()
            self.runtime.acts_running.pop(self.identity, None)

    def _let_it_settle(self, find: Action | None) -> None:
        """A request can land after its sender has gone, so `find` is not believed at once."""
        step, now = self.step, self.runtime.clock.now()
        cause = step.step.detail or "The process ended while it ran."
        doubt = f'"{step.path}" may or may not have happened. {cause.rstrip(".")}.'
        if find is None:
            step.quarantine("unknown_outcome", f"{doubt} It has no find.")
        if (began := self.runtime.acts_running.get(self.identity)) is not None:
            patience = 2 * self.settings.step_timeout_seconds + self.settings.settle_seconds
            if now - began > patience:
                step.quarantine("unknown_outcome", f"{doubt} It is still running.")
            recheck = min(patience / 10, STUCK_ACT_RECHECK_SECONDS)
            step.wait("settle", f"{doubt} Waiting for it to end.", recheck)
        # If it ended in another process, all that is sure is that it had ended by now.
        ended = self.runtime.acts_ended.setdefault(self.identity, now)
        if (left := ended + self.settings.settle_seconds - now) > 0:
            step.wait("settle", f"{doubt} Waiting before looking for it.", left)

    def _it_did_not_happen(self) -> None:
        step, stored = self.step, self.step.step
        self.runtime.acts_ended.pop(self.identity, None)
        said = f"{(stored.detail or '').rstrip('.')}. It did not happen"
        step.step = replace(stored, state="open")
        if stored.reason == "permanent":
            step.give_up("error", f"{said}.", None)
        if stored.attempts >= step.max_attempts:
            step.give_up("max_attempts", f"{said} in {count(stored.attempts, 'attempt')}.", None)
        step.save()

    def _act_failed(self, error: BaseException, find: Action | None) -> NoReturn:
        step = self.step
        if isinstance(error, TransientError):
            self.runtime.acts_ended.pop(self.identity, None)
            step.step = replace(step.step, state="open")
            step.fail_with(error)
        step.hand_back_if_stopped_by(error)  # still in doubt, as after a crash
        said, used = describe(error), step.step.attempts + 1
        reason = "permanent" if isinstance(error, PermanentError) else None
        attempt = step.attempt("unknown", said, output=traceback_of(error))
        step.save(attempt, attempts=used, reason=reason, detail=said)
        if find is None:
            self._let_it_settle(find)
        last = reason or used >= step.max_attempts
        wait = max(
            self.settings.settle_seconds, 0 if last else step.backoff(used, retry_after(error))
        )
        step.wait("settle", f'"{step.path}" may or may not have happened. {said}', wait)

    def _store(self, result: Any, attempts: int) -> Any:
        step = self.step
        done: dict[str, Any] = {"state": "done", "attempts": attempts, "reason": None}
        try:
            text = to_json(result, f'The result of "{step.path}"')
        except BadInput as error:
            # It has happened, whatever it returned. A retry goes on with None.
            step.save(result="null", detail=f"It happened, but: {error}", **done)
            raise Halt(replace(failure_of(step.step), reason="error")) from None
        finally:
            self.runtime.acts_ended.pop(self.identity, None)
        step.save(result=text, detail=None, **done)
        return step.result

    def _refuse_if_one_was_skipped(self) -> None:
        """An action under a new name may well be the old one, about to be repeated."""
        run = self.step.run
        if not (skipped := run.skipped_onces(self.step.path)):
            return

        def mark(sql: Sql, now: float) -> None:
            for path in skipped:
                steps.save(sql, now, run.lease, replace(run.stored[path], reason="skipped"))

        run.write(mark)
        self.step.quarantine(
            "code_changed",
            f'The job reached "{self.step.path}" without passing "{skipped[0]}", which it had '
            "begun before. If that is the same action, give it its old name. If not, release.",
        )
